"""Wrong bytes fail the case, and it gets no figure."""

import pytest

from quick_runs import cases, measured, reasons, rows


def assert_wrong_bytes(outcome):
    reason, = reasons(outcome, "failed").values()
    assert (outcome.status, rows(outcome)) == (1, {})
    assert "wrong bytes" in reason


@pytest.mark.parametrize("after", [0, 30], ids=["before-timing", "while-timed"])
@pytest.mark.parametrize("action", ["corrupt", "skip"])
@pytest.mark.parametrize("algorithm, operation, call", [
    ("aes-gcm", "encrypt", "C_Encrypt"), ("aes-gcm", "decrypt", "C_Decrypt"),
    ("rsa-oaep", "encrypt", "C_Encrypt"), ("rsa-pkcs1", "decrypt", "C_Decrypt"),
    ("rsa-aes-wrap", "wrap", "C_WrapKey"), ("rsa-aes-wrap", "unwrap", "C_UnwrapKey"),
])
def test_success_with_wrong_output(p11bench, fake_hsm, algorithm, operation, call, action, after):
    # The key is spoilt at its last step, since a module may notice a spoilt transport key.
    only = ":mechanism=0x210A" if algorithm == "rsa-aes-wrap" else ""
    hsm = fake_hsm(f"fault={call}:{action}:after={after}{only}")
    outcome = p11bench(hsm.uri(workers=2), *cases(algorithm, operation, 200), "--oaep_hash=sha1")
    assert_wrong_bytes(outcome)


@pytest.mark.parametrize("algorithm, operation, fault", [
    ("aes-gcm", "decrypt", "C_Decrypt:corrupt"), ("aes-gcm", "decrypt", "C_Decrypt:skip"),
    ("aes-gcm", "encrypt", "C_Encrypt:corrupt"), ("aes-cbc", "encrypt", "C_Encrypt:corrupt"),
    ("aes-ecb", "encrypt", "C_Encrypt:corrupt"), ("aes-kw", "wrap", "C_WrapKey:corrupt"),
    ("hmac-sha256", "sign", "C_Sign:corrupt"), ("rsa-pkcs1-sign", "sign", "C_Sign:corrupt"),
    ("ecdsa", "sign", "C_Sign:corrupt"), ("rsa-pss", "sign", "C_Sign:corrupt"),
    ("ed25519", "sign", "C_Sign:corrupt"), ("rsa-oaep", "encrypt", "C_Encrypt:corrupt")])
def test_one_bad_output_of_any_worker_is_found(p11bench, fake_hsm, algorithm, operation, fault):
    hsm = fake_hsm(f"delay=1ms;fault={fault}:after=30:times=1")
    assert_wrong_bytes(p11bench(hsm.uri(workers=20), "--oaep_hash=sha1",
                                *cases(algorithm, operation, 80, duration="1us")))


@pytest.mark.parametrize("operation, call", [("wrap", "C_WrapKey"), ("unwrap", "C_UnwrapKey")])
def test_native_wrap_is_checked_while_timed(p11bench, fake_hsm, operation, call):
    hsm = fake_hsm(f"rsa-aes-wrap=right;fault={call}:corrupt:after=30")
    assert_wrong_bytes(p11bench(hsm.uri(workers=2), *cases("rsa-aes-wrap", operation, 200)))


@pytest.mark.parametrize("personality", ["luna-fips", "cloudhsm"])
def test_wrong_output_is_not_taken_for_another_iv_style(p11bench, fake_hsm, personality):
    hsm = fake_hsm(f"personality={personality};fault=C_Encrypt:corrupt")
    outcome = p11bench(hsm.uri(), *cases(operations="encrypt"))
    assert_wrong_bytes(outcome)


def test_samples_catch_a_fault_that_passes_before_the_end(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:corrupt:after=30:times=300")
    assert_wrong_bytes(p11bench(hsm.uri(workers=1), *cases(operations="encrypt", concurrency=400,
                                                           duration="1us")))


@pytest.mark.parametrize("after", [0, 30])
def test_round_trip_catches_wrong_output_under_an_unknown_key(p11bench, fake_hsm, token, after):
    token.add_aes_key("mine")
    hsm = fake_hsm(f"fault=C_Encrypt:corrupt:after={after}")
    outcome = p11bench(hsm.uri(key="mine"), *cases(operations="encrypt", concurrency=400))
    assert (outcome.status, rows(outcome), len(outcome.results["failed"])) == (1, {}, 1)
    if after:
        assert_wrong_bytes(outcome)


def test_wrong_bytes_withdraw_earlier_repetitions(p11bench, fake_hsm):
    # One burst a repetition: the first is done before the fault.
    hsm = fake_hsm("fault=C_Decrypt:corrupt:after=60")
    outcome = p11bench(hsm.uri(), *cases(operations="decrypt", concurrency=40, duration="1us"),
                       "--repetitions=3")
    assert_wrong_bytes(outcome)
    assert outcome.results["failed"][0]["repetition_index"] == 1


@pytest.mark.parametrize("algorithm, operation, settings", [
    ("random", "generate", "fault=C_GenerateRandom:replay:every=1000"),
    ("envelope", "encrypt", "fault=C_GenerateRandom:replay:every=1000"),
    ("aes-gcm", "encrypt", "personality=luna-fips;fault=C_Encrypt:replay:every=1000"),
    ("aes-gcm", "decrypt", "fault=C_Decrypt:replay:after=30"),
    ("hmac-sha256", "verify", "fault=C_Verify:skip:after=30")])
def test_repeats_remembered_answers_and_blind_verifiers(p11bench, fake_hsm, algorithm, operation,
                                                        settings):
    assert_wrong_bytes(p11bench(fake_hsm(settings).uri(workers=4),
                                *cases(algorithm, operation, 2100, duration="1us")))


@pytest.mark.parametrize("algorithm, operation, settings", [
    ("rsa-aes-wrap", "wrap", "rsa-aes-wrap=right;fault=C_WrapKey:corrupt:mechanism=0x1054"),
    ("aes-kw", "wrap", "kw=0x2109,0x80000170;fault=C_WrapKey:corrupt:mechanism=0x2109"),
    ("aes-kw", "unwrap", "fault=C_UnwrapKey:corrupt:times=1"),
    ("rsa-pss", "sign", "fault=C_Sign:corrupt:mechanism=0xD")])
def test_a_later_variant_does_not_hide_wrong_bytes(p11bench, fake_hsm, algorithm, operation,
                                                   settings):
    assert_wrong_bytes(p11bench(fake_hsm(settings).uri(), *cases(algorithm, operation)))


def test_wrong_bytes_stay_with_the_source_and_algorithm(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Decrypt:corrupt:after=20:once")
    command = ("openssl", hsm.uri(), *cases("aes-gcm,hmac-sha256", concurrency="1,40"),
               "--slo=p1:10s", "--required_rate=1", "--out=results.json")
    for flags in ((), ("--resume",)):
        outcome = p11bench(*command, *flags)
        results = outcome.results
        assert outcome.status == 1
        assert {(row["source"], row["algorithm"]) for row in results["benchmarks"]} == {
            ("openssl", "aes-gcm"), ("openssl", "hmac-sha256"), ("bench", "hmac-sha256")}
        assert len(results["failed"]) == 4
        assert all("wrong bytes" in entry["reason"] for entry in results["failed"])
        assert [row["operation"] for row in results["withdrawn"]][:2] == ["encrypt"] * 2
        assert [entry["required_rate_verdict"] for entry in results["capacity"]
                if entry["name"].startswith("bench/aes-gcm")] == ["not-met"] * 2
    assert p11bench("compare", "results.json", "results.json").status == 3


def test_rows_say_what_was_checked_and_what_upkeep_cost(p11bench, fake_hsm):
    hsm = fake_hsm()
    outcome = p11bench(hsm.uri(workers=8), *cases("aes-gcm,aes-kw,hmac-sha256", concurrency=1000,
                                                  duration="1us"))
    found = measured(outcome)
    for case in ("aes-gcm/encrypt", "aes-gcm/decrypt", "aes-kw/wrap", "hmac-sha256/sign"):
        assert (found[case]["checked_outputs"], found[case]["upkeep_calls"]) == (1000, 0)
    unwrap = found["aes-kw/unwrap"]
    assert 20 <= unwrap["checked_outputs"] <= 50
    assert unwrap["upkeep_calls"] == pytest.approx(1 + unwrap["checked_outputs"] / 1000)
    assert 0.02 <= found["hmac-sha256/verify"]["upkeep_calls"] <= 0.05
    assert 1020 <= hsm.count("C_Verify") <= 1060
    assert "upkeep:1.0" in outcome.stdout and "bench/aes-kw/unwrap: 1.0" in outcome.stdout


def test_checks_by_the_source_itself_add_at_most_a_twentieth(p11bench, fake_hsm, token):
    token.add_aes_key("mine")
    hsm = fake_hsm()
    (row,) = measured(p11bench(hsm.uri(key="mine", workers=100), *cases(
        operations="encrypt", concurrency=1000, duration="1us"))).values()
    assert 45 <= row["checked_outputs"] <= 50 and row["upkeep_calls"] == 0.05
    assert hsm.count("C_Decrypt") <= 55


def test_a_source_that_often_fails_to_open_its_outputs_is_not_accused(p11bench, fake_hsm, token):
    token.add_aes_key("mine")
    hsm = fake_hsm("delay=C_Decrypt:1ms;fault=C_Decrypt:CKR_DEVICE_ERROR:after=5:every=2")
    (row,) = measured(p11bench(hsm.uri(key="mine", workers=16), *cases(
        operations="encrypt", concurrency=4000, duration="1us"))).values()
    assert row["checked_outputs"] > 100
