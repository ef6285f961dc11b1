"""The token is left as it was found."""

import os
import signal

import pytest

from processes import has_ended, wait_until
from quick_runs import cases, measured, reasons, variants

ON_TOKEN = "--key_storage=token"


@pytest.fixture
def found(token):
    """The token's objects before the run: a user's keys, one with a label much like the tool's."""
    token.add_aes_key("mine")
    token.add_aes_key("p11bench-key")
    return token.objects()


def start_endless_run(p11bench, hsm):
    run = p11bench.start(hsm.uri(), *cases(duration="1h"), ON_TOKEN)
    run.wait_until(lambda: hsm.count("C_Encrypt") > 20)
    return run


@pytest.mark.parametrize("storage", ["session", "token"])
def test_run_leaves_nothing(p11bench, fake_hsm, token, found, storage):
    hsm = fake_hsm("personality=luna")
    rows = measured(p11bench(hsm.uri(), *cases("aes-gcm,rsa-aes-wrap"), f"--key_storage={storage}",
                             "--key_lookup=per-request"))
    assert [row["key_storage"] for row in rows.values()] == [storage] * 4
    assert token.objects() == found
    assert [hsm.count(call) for call in ("C_InitToken", "C_InitPIN", "C_SetPIN")] == [0] * 3


def test_session_keys_are_destroyed_and_not_left_to_the_module(p11bench, fake_hsm):
    # tpm2-pkcs11 keeps an imported session key for good.
    hsm = fake_hsm()
    assert measured(p11bench(hsm.uri(), *cases("aes-gcm,rsa-oaep")))
    assert hsm.count("C_DestroyObject") == hsm.count("objects_made") == 4


@pytest.mark.parametrize("fault", [
    "C_Encrypt:crash:after=20:once",
    "C_Decrypt:crash",  # In the last case, so that only the clean-up needs a runner.
    "C_Decrypt:CKR_USER_NOT_LOGGED_IN",
    "C_DestroyObject:crash:once",
    "C_DestroyObject:CKR_DEVICE_ERROR:times=3",
])
def test_token_keys_go_after_a_fault(p11bench, fake_hsm, token, found, fault):
    hsm = fake_hsm(f"fault={fault}")
    p11bench(hsm.uri(), *cases(concurrency=30), ON_TOKEN)
    assert hsm.count("faults_fired") > 0
    assert token.objects() == found


def test_keys_that_will_not_go_are_reported(p11bench, fake_hsm, token, found):
    outcome = p11bench(fake_hsm("fault=C_DestroyObject:CKR_DEVICE_ERROR").uri(), *cases(), ON_TOKEN)
    assert outcome.status == 1
    assert "p11bench clean" in outcome.stdout + outcome.stderr
    assert "removed 1 " in p11bench("clean", token.uri()).stdout
    assert token.objects() == found


@pytest.mark.parametrize("settings", ["", "fault=C_Encrypt:hang:after=20"])
def test_token_keys_go_on_ctrl_c(p11bench, fake_hsm, token, found, settings):
    run = start_endless_run(p11bench, fake_hsm(settings))
    ours, = (entry for entry in token.objects() if entry not in found)
    assert ours["label"].startswith("p11bench-")
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.wait().status == 130
    assert token.objects() == found


def test_runner_cleans_up_for_a_killed_supervisor(p11bench, fake_hsm, token, found):
    run = start_endless_run(p11bench, fake_hsm())
    runner, = run.children()
    run.process.kill()
    wait_until(lambda: has_ended(runner))
    assert token.objects() == found


def test_clean_spares_a_live_run_and_removes_a_killed_one(p11bench, fake_hsm, token, found):
    run = start_endless_run(p11bench, fake_hsm("delay=C_Encrypt:5ms"))
    spared = p11bench("clean", token.uri())
    assert "removed 0 " in spared.stdout and "Kept 1 " in spared.stdout
    runner, = run.children()
    run.process.send_signal(signal.SIGSTOP)
    os.kill(runner, signal.SIGKILL)
    run.process.kill()
    run.wait()
    assert len(token.objects()) == len(found) + 1
    cleaned = p11bench("clean", token.uri())
    assert cleaned.status == 0 and "removed 1 " in cleaned.stdout
    assert token.objects() == found


def test_clean_spares_other_machines_unless_told(p11bench, token, found):
    token.add_aes_key("p11bench-000000-4321-abcd-1")
    assert "--all_hosts" in p11bench("clean", token.uri()).stdout
    assert len(token.objects()) == len(found) + 1
    assert "removed 1 " in p11bench("clean", token.uri(), "--all_hosts").stdout
    assert token.objects() == found


def test_existing_secret_key_is_used_and_unchanged(p11bench, fake_hsm, token, found):
    hsm = fake_hsm()
    outcome = p11bench(hsm.uri(key="mine"), *cases("aes-gcm,rsa-pkcs1", key_bits="128,256,2048"))
    assert variants(outcome, "key") == {"existing"}
    assert [(row["key_bits"], row["verified"]) for row in measured(outcome).values()] == [
        (256, "round-trip")] * 2
    assert len(outcome.results["skipped"]) == 4
    assert hsm.count("objects_made") + hsm.count("C_SetAttributeValue") == 0
    assert token.objects() == found


def test_existing_pair_is_used_and_unchanged(p11bench, token):
    token.add_rsa_key("pair")
    before = token.objects()
    outcome = p11bench(token.uri(key="pair"),
                       *cases("aes-gcm,rsa-oaep,rsa-aes-wrap,aes-keygen,key-lifecycle"))
    assert {row["algorithm"] for row in measured(outcome).values()} == {"rsa-oaep", "rsa-aes-wrap"}
    assert token.objects() == before


def test_key_that_wants_the_pin_each_time_is_skipped(p11bench, fake_hsm, token):
    token.add_rsa_key("guarded", always_authenticate=True)
    hsm = fake_hsm()
    outcome = p11bench(hsm.uri(key="guarded"), *cases("rsa-pkcs1", "decrypt"))
    assert "CKA_ALWAYS_AUTHENTICATE" in reasons(outcome, "skipped")["rsa-pkcs1/decrypt"]
    assert hsm.count("C_Login") == 1


def test_key_must_be_there_and_be_one(p11bench, token):
    for _ in range(2):
        token.add_aes_key("twin")
    for label, complaint in (("absent", "no key matches"), ("twin", "matches 2 keys")):
        outcome = p11bench(token.uri(key=label), *cases())
        assert outcome.status == 1
        assert complaint in outcome.stderr


def test_throwaway_token_leaves_the_users_softhsm_alone(p11bench, token, found, tmp_path):
    def files():
        return {path: path.read_bytes() for path in (tmp_path / "softhsm").rglob("*")
                if path.is_file()}

    before = files()
    assert measured(p11bench("softhsm", *cases(), ON_TOKEN))
    assert files() == before
    assert list(p11bench.temporary_folder.iterdir()) == []


def test_gcm_ivs_never_repeat_across_workers_and_runs(p11bench, fake_hsm, token, found):
    hsm = fake_hsm("log-ivs")
    for _ in range(3):
        assert p11bench(hsm.uri(key="mine"), *cases(concurrency="1,16")).status == 0
    ivs = hsm.gcm_ivs()
    assert len(set(ivs)) == len(ivs) > 3 * 17


def test_cleaning_up_after_one_source_spares_another_on_the_same_token(p11bench, fake_hsm, token):
    crashing, sound = fake_hsm("fault=C_Encrypt:crash:after=20:once"), fake_hsm()
    outcome = p11bench(sound.uri(name="b"), crashing.uri(name="a"), ON_TOKEN,
                       "--key_lookup=per-request",
                       *cases(operations="encrypt", concurrency="60,61,62"))
    assert [failure["source"] for failure in outcome.results["failed"]] == ["a"]
    assert sound.count("objects_made") == sound.count("C_DestroyObject") == 1
    assert not token.objects()
