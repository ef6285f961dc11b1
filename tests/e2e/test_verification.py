"""Wrong bytes fail the case, and it gets no figure."""

import pytest

from quick_runs import cases, reasons, rows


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
    outcome = p11bench(hsm.uri(workers=2), *cases(algorithm, operation, 40), "--oaep_hash=sha1")
    assert_wrong_bytes(outcome)


@pytest.mark.parametrize("algorithm, operation, fault", [
    ("aes-gcm", "decrypt", "C_Decrypt:corrupt"), ("aes-gcm", "decrypt", "C_Decrypt:skip"),
    ("rsa-aes-wrap", "unwrap", "C_UnwrapKey:corrupt:mechanism=0x210A")])
def test_every_timed_decryption_is_compared(p11bench, fake_hsm, algorithm, operation, fault):
    hsm = fake_hsm(f"fault={fault}:after=30:times=1")
    assert_wrong_bytes(p11bench(hsm.uri(workers=2), *cases(algorithm, operation, 40)))


@pytest.mark.parametrize("operation, call", [("wrap", "C_WrapKey"), ("unwrap", "C_UnwrapKey")])
def test_native_wrap_is_checked_while_timed(p11bench, fake_hsm, operation, call):
    hsm = fake_hsm(f"rsa-aes-wrap=right;fault={call}:corrupt:after=30")
    assert_wrong_bytes(p11bench(hsm.uri(workers=2), *cases("rsa-aes-wrap", operation, 40)))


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
    outcome = p11bench(hsm.uri(key="mine"), *cases(operations="encrypt", concurrency=40))
    assert (outcome.status, rows(outcome), len(outcome.results["failed"])) == (1, {}, 1)


def test_wrong_bytes_withdraw_earlier_repetitions(p11bench, fake_hsm):
    # One burst a repetition: the first is done before the fault.
    hsm = fake_hsm("fault=C_Decrypt:corrupt:after=60")
    outcome = p11bench(hsm.uri(), *cases(operations="decrypt", concurrency=40, duration="1us"),
                       "--repetitions=3")
    assert_wrong_bytes(outcome)
    assert outcome.results["failed"][0]["repetition_index"] == 1
