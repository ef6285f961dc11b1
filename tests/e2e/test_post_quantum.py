"""ML-KEM and ML-DSA. P11BENCH_PQC_PREFIX names a prefix with OpenSSL 3.5 or later and NSS."""

import os
import pathlib

import pytest

from cases import BRIEF, LOADS, measured, values

KEM = [(name, operation) for name in ("ML-KEM-768", "ML-KEM-1024")
       for operation in ("encapsulate", "decapsulate")]
DSA = [(f"ML-DSA-{size}", operation) for size in (44, 65, 87) for operation in ("sign", "verify")]
PQC = ("--suite=pqc", *BRIEF)


@pytest.fixture
def new_libraries(module_environment, monkeypatch):
    """Must come before the `nss` fixture."""
    if not os.environ.get("P11BENCH_PQC_PREFIX"):
        pytest.skip("P11BENCH_PQC_PREFIX does not name a prefix with post-quantum libraries")
    folder = pathlib.Path(os.environ["P11BENCH_PQC_PREFIX"], "lib")
    module_environment["LD_LIBRARY_PATH"] = str(folder)
    monkeypatch.setenv("P11BENCH_NSS", str(folder / "libsoftokn3.so"))


def test_a_source_without_them_is_skipped_with_a_reason(p11bench):
    outcome = p11bench(*PQC, "--concurrency=1")
    version = outcome.results["context"]["sources"][0]["library_version"]
    is_old = tuple(map(int, version.split(".")[:2])) < (3, 5)
    assert len(measured(outcome, status=1 if is_old else 0)) == (0 if is_old else 10)
    assert len(outcome.results["skipped"]) == (20 if is_old else 10)
    for entry in outcome.results["skipped"]:
        assert any(cause in entry["reason"] for cause in ("OpenSSL 3.5", "PKCS#11 3.2", "CKR_"))


@pytest.mark.parametrize("load", LOADS)
def test_openssl(p11bench, new_libraries, load):
    rows = measured(p11bench("openssl", *PQC, *LOADS[load]))
    assert values(rows, "parameter_set", "operation") == KEM + DSA
    assert set(values(rows, "verified")) == {"known-answer"}


@pytest.mark.parametrize("load", LOADS)
def test_nss_has_ml_kem(p11bench, new_libraries, nss, load):
    rows = measured(p11bench(nss.uri(), *PQC, *LOADS[load], "--algorithms=ml-kem"))
    assert values(rows, "parameter_set", "operation") == KEM
    assert set(values(rows, "verified")) == {"openssl"}


@pytest.mark.parametrize("load", LOADS)
def test_the_fake_has_both(p11bench, new_libraries, fake_hsm, load):
    hsm = fake_hsm("post-quantum")
    rows = measured(p11bench(hsm.uri(), *PQC, *LOADS[load]))
    assert values(rows, "parameter_set", "operation") == KEM + DSA
    # The fake imports no private key, so only it can open what it encapsulates.
    assert values(rows, "verified") == [
        "round-trip" if operation == "encapsulate" else "openssl" for _, operation in KEM + DSA]
    assert hsm.count("peak_objects") <= 20


@pytest.mark.parametrize("name, operation, fault", [
    ("ML-KEM-768", "encapsulate", "C_EncapsulateKey:corrupt"),
    ("ML-KEM-768", "decapsulate", "C_DecapsulateKey:corrupt"),
    ("ML-DSA-44", "sign", "C_Sign:corrupt"),
    ("ML-DSA-44", "verify", "C_Verify:skip"),
])
def test_wrong_output_gets_no_figure(p11bench, new_libraries, fake_hsm, name, operation, fault):
    outcome = p11bench(fake_hsm(f"post-quantum;fault={fault}").uri(), *PQC, "--concurrency=1",
                       f"--parameter_sets={name}", f"--operations={operation}")
    assert measured(outcome, status=1) == []
    assert values(outcome.results["failed"], "parameter_set") == [name]
