"""Every classical algorithm, on both sources and under every load."""

import pytest

from cases import BRIEF, LOADS, measured, values

CIPHER, WRAP, SIGNATURE = ("encrypt", "decrypt"), ("wrap", "unwrap"), ("sign", "verify")
OPERATIONS = {
    **dict.fromkeys(("aes-gcm", "aes-cbc", "aes-ecb", "3des-cbc", "rsa-oaep", "rsa-pkcs1",
                     "aes-ctr", "envelope", "envelope-leased"), CIPHER),
    **dict.fromkeys(("aes-kw", "aes-kwp", "rsa-aes-wrap", "rsa-oaep-wrap"), WRAP),
    **dict.fromkeys(("hmac-sha256", "hmac-sha512", "rsa-pkcs1-sign", "rsa-pss", "ecdsa",
                     "ed25519", "aes-cmac"), SIGNATURE),
    **dict.fromkeys(("sha224", "sha256", "sha384", "sha512"), ("digest",)),
    **dict.fromkeys(("random", "aes-keygen", "rsa-keygen", "ec-keygen"), ("generate",)),
    "ecdh": ("derive",),
}
TESTED_ELSEWHERE = {"ml-kem", "ml-dsa", "key-lifecycle", "session", "login", "visit"}
SMALL_KEYS = "--key_bits=256,2048"


def test_no_algorithm_is_left_untested(p11bench):
    lines = p11bench("--list_algorithms").stdout.splitlines()[1:]
    assert {line.split()[0] for line in lines} == set(OPERATIONS) | TESTED_ELSEWHERE


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize("source", ["openssl", "softhsm"])
def test_every_algorithm_is_measured_and_verified(p11bench, source, load):
    rows = measured(p11bench(source, f"--algorithms={','.join(OPERATIONS)}", SMALL_KEYS,
                             *LOADS[load], "--concurrency=2", *BRIEF))
    assert values(rows, "algorithm", "operation") == [
        (algorithm, operation) for algorithm in OPERATIONS for operation in OPERATIONS[algorithm]]
    against = "known-answer" if source == "openssl" else "openssl"
    for row in rows:
        assert row["verified"] == ("checked" if row["operation"] == "generate" else against), row
    assert set(values(rows, "load", "errors")) == {(load, 0)}


def test_the_other_key_sizes(p11bench):
    rows = measured(p11bench("--algorithms=aes-gcm,aes-kw,aes-keygen,ecdsa,ecdh,ec-keygen",
                             "--key_bits=128,192,384,521", "--concurrency=1", *BRIEF))
    assert len(rows) == 2 * 2 * 9
    assert set(values(rows, "parameter_set")) == {None, "P-384", "P-521"}


def test_a_payload_that_an_algorithm_cannot_take_is_skipped(p11bench):
    outcome = p11bench("--algorithms=aes-gcm,aes-cbc,rsa-pkcs1", SMALL_KEYS, "--payload=0,1001",
                       "--operations=decrypt", "--concurrency=1", *BRIEF)
    rows, skipped = measured(outcome), outcome.results["skipped"]
    assert len(rows) + len(skipped) == 12
    assert {("aes-cbc", 1001), ("rsa-pkcs1", 1001)} <= set(
        values(skipped, "algorithm", "payload_bytes"))
    assert values(rows, "algorithm", "payload_bytes").count(("aes-gcm", 1001)) == 2


# SoftHSM 2.6.1 has a race in making token objects.
@pytest.mark.parametrize("storage, users", [("session", 2), ("token", 1)])
def test_requests_leave_no_object(p11bench, fake_hsm, storage, users):
    hsm = fake_hsm()
    rows = measured(p11bench(
        hsm.uri(), SMALL_KEYS, "--load=users", f"--concurrency={users}", "--duration=60ms",
        "--algorithms=aes-kw,aes-kwp,rsa-aes-wrap,rsa-oaep-wrap,ecdh,aes-keygen,ec-keygen",
        f"--key_storage={storage}"))
    assert hsm.count("objects_made") >= sum(
        row["requests"] for row in rows if row["operation"] != "wrap")
    # The cases' own keys, and a few objects for each worker.
    assert hsm.count("peak_objects") <= 20
    assert hsm.count("live_token_objects") == 0 and hsm.token.objects() == []


@pytest.mark.parametrize("algorithm, operation, fault", [
    ("ecdsa", "sign", "C_Sign:corrupt"),
    ("hmac-sha256", "sign", "C_Sign:corrupt:after=20"),
    ("ed25519", "verify", "C_Verify:skip"),
    ("ecdh", "derive", "C_DeriveKey:corrupt"),
    ("aes-kw", "unwrap", "C_UnwrapKey:corrupt"),
    ("envelope", "decrypt", "C_Decrypt:corrupt"),
    ("random", "generate", "C_GenerateRandom:skip"),
])
def test_wrong_output_gets_no_figure(p11bench, fake_hsm, algorithm, operation, fault):
    outcome = p11bench(fake_hsm(f"fault={fault}").uri(), f"--algorithms={algorithm}",
                       f"--operations={operation}", SMALL_KEYS, "--concurrency=30", *BRIEF)
    assert measured(outcome, status=1) == []
    assert values(outcome.results["failed"], "algorithm") == [algorithm]
