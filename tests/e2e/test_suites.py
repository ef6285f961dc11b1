"""The built-in suites, shortened by flags."""

import pytest

from cases import BRIEF, listed, measured, values

CASES_A_SOURCE = {"batch": 112, "drive": 2, "envelope": 20, "failover": 1, "key-service": 1,
                  "keygen": 30, "lifecycle": 3, "matrix": 96, "pqc": 60, "signing": 138,
                  "symmetric": 309, "xks": 4}


def test_the_suites_are_listed(p11bench):
    lines = p11bench("--list_suites").stdout.splitlines()
    assert {line.split()[0] for line in lines} == set(CASES_A_SOURCE)


@pytest.mark.parametrize("suite", CASES_A_SOURCE)
def test_a_printed_suite_is_a_plan_for_the_same_cases(p11bench, suite):
    (p11bench.folder / "mine.toml").write_text(p11bench(f"--print_suite={suite}").stdout)
    names = listed(p11bench, "softhsm", f"--suite={suite}")
    assert len(set(names)) == CASES_A_SOURCE[suite]
    assert listed(p11bench, "softhsm", "--plan=mine.toml") == names


@pytest.mark.parametrize("suite", ["xks", "drive"])
def test_a_service_suite_searches_unless_given_loads(p11bench, suite):
    def endings(*flags):
        names = listed(p11bench, "null", f"--suite={suite}", *flags)
        return {name.rpartition("/")[2] for name in names}

    assert endings() == {"users:search"}
    assert endings("--concurrency=5,10") == {"users:5", "users:10"}


def test_xks_finds_the_key_once_and_for_each_request(p11bench, fake_hsm):
    hsm = fake_hsm("delay=2ms")
    outcome = p11bench(hsm.uri(), "--suite=xks", "--concurrency=2", "--ramp=0",
                       "--duration=200ms", "--slo=p1:10s")
    rows = measured(outcome)
    assert values(rows, "payload_bytes", "aad_bytes", "key_lookup") == [
        (12, 33, "once"), (12, 33, "per-request"), (4300, None, "once"),
        (4300, None, "per-request")]
    assert rows[1]["round_trips"] > rows[0]["round_trips"]
    assert hsm.count("C_FindObjectsInit") >= rows[1]["requests"] + rows[3]["requests"]
    assert outcome.stdout.count("The required 1,800/s has no verdict") == 4


def test_drive_gives_the_people_supported(p11bench):
    outcome = p11bench("openssl", "--suite=drive", "--concurrency=1000", "--ramp=0",
                       "--duration=200ms", "--slo=p1:10s")
    assert values(measured(outcome), "operation", "payload_bytes", "think_us") == [
        ("encrypt", 32, 500_000), ("decrypt", 32, 500_000)]
    for capacity in outcome.results["capacity"]:
        assert capacity["people_supported"] == pytest.approx(capacity["items_per_second"] * 10,
                                                             abs=1)
        people = capacity["people_supported"]
        rounded_down = people - people % 10 ** max(0, len(str(people)) - 3)
        assert f"supports {rounded_down:,} people" in outcome.stdout


def test_envelope_leasing_keeps_the_source_out_of_the_request(p11bench):
    outcome = p11bench("softhsm", "--suite=envelope", *BRIEF)
    rows = measured(outcome)
    assert len(rows) == 5 * CASES_A_SOURCE["envelope"]
    assert set(values(rows, "algorithm", "operation", "documents", "round_trips")) == {
        ("envelope", "encrypt", 1, 2), ("envelope", "decrypt", 1, 1),
        ("envelope", "encrypt", 10, 11), ("envelope", "decrypt", 10, 10),
        *(("envelope-leased", operation, documents, 0)
          for operation in ("encrypt", "decrypt") for documents in (1, 10))}
    assert set(values(rows, "payload_bytes")) == {1, 10, 100, 10_000, 1_000_000}
    assert outcome.stdout.count(" +- ") == CASES_A_SOURCE["envelope"]


def test_key_service_has_many_aes_keys_and_one_pair_for_each_rsa_part(p11bench):
    outcome = p11bench("null", "--suite=key-service", "--rate=5000", "--duration=200ms",
                       "--slo=p1:10s")
    assert values(measured(outcome), "weight", "key_bits", "keys") == [
        (70, 256, 5000), (20, 256, 5000), (8, 2048, None), (2, 4096, None), (None, 0, 5000)]
    assert values(outcome.results["capacity"], "headroom", "spares") == [(0.3, 1)]
    assert "5,000 tenants" in outcome.results["context"]["description"]
