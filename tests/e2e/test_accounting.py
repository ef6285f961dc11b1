"""Tokens that do not keep their templates, and the account of what a run leaves on one."""

import os
import pathlib
import shlex
import signal

import pytest

import cases as schema
from quick_runs import cases, measured, reasons

ON_TOKEN = "--key_storage=token"
LIFECYCLE = ("--algorithms=key-lifecycle", "--population=3", "--concurrency=1", "--duration=20ms",
             "--warmup=0s")
EC = "--parameter_sets=P-256"


@pytest.fixture
def found(token):
    token.add_aes_key("mine")
    return token.objects()


def left_by(outcome):
    (left,) = outcome.results["left_on_token"]
    assert left["reason"] in outcome.stdout + outcome.stderr
    return left


def test_each_key_has_its_own_mark_as_label_and_id(p11bench, fake_hsm, token):
    hsm = fake_hsm("fault=C_DestroyObject:CKR_DEVICE_ERROR")
    left = left_by(p11bench(hsm.uri(), *cases("aes-gcm,aes-cbc,ecdsa"), EC, ON_TOKEN))
    marks = [entry["label"] for entry in token.objects()]
    assert [entry["id"].decode() for entry in token.objects()] == marks
    assert all(mark.startswith(left["label_prefixes"][0]) and len(mark) <= 40 for mark in marks)
    assert len(set(marks)) == len(marks) - 1 == left["at_most"] == left["keys_made"]


def test_command_that_is_named_removes_what_is_left(p11bench, fake_hsm, token, found):
    hsm = fake_hsm("fault=C_DestroyObject:CKR_DEVICE_ERROR")
    pin = {"P11BENCH_PIN": token.pin}
    outcome = p11bench(hsm.uri(name="hsm", transport="it's"), *cases(), ON_TOKEN)
    schema.measured(outcome, status=1)
    left = left_by(outcome)
    assert left["source"] == "hsm" and "CKR_DEVICE_ERROR" in left["reason"]
    assert token.pin not in left["command"] and left["command"] in outcome.stdout
    hsm.configure("")
    assert p11bench(*shlex.split(left["command"])[1:], env=pin).status == 0
    assert token.objects() == found


@pytest.mark.parametrize("settings", ["personality=nethsm", "store-all;own-names"])
def test_probe_leaves_nothing_where_every_key_is_stored(p11bench, fake_hsm, token, found, settings):
    hsm = fake_hsm(settings)
    outcome = p11bench("probe", hsm.uri(), "--key_bits=256,2048", EC, "--out=probe.json")
    assert outcome.status == 0 and "left_on_token" not in outcome.results, outcome
    assert hsm.count("objects_made") > 10
    assert token.objects() == found


def test_clean_finds_keys_that_kept_only_their_id(p11bench, token, found):
    token.add_aes_key("", id=b"p11bench-000000-4321-abcd-1")
    assert "removed 1 " in p11bench("clean", token.uri(), "--all_hosts").stdout
    assert token.objects() == found


def test_row_states_the_storage_that_the_token_gave(p11bench, fake_hsm, token, found):
    outcome = p11bench(fake_hsm("personality=opensc").uri(), *cases("aes-cbc,ecdsa"), EC)
    assert {(row["algorithm"], row["key_storage"], row.get("key_storage_asked"))
            for row in schema.measured(outcome)} == {
        ("aes-cbc", "session", None), ("ecdsa", "token", "session")}
    assert "none is left" in outcome.stdout and "left_on_token" not in outcome.results
    assert token.objects() == found


def test_session_key_that_was_stored_is_swept_after_sigterm(p11bench, fake_hsm, token, found):
    hsm = fake_hsm("personality=opensc;fault=C_GenerateKeyPair:hang:effect")
    run = p11bench.start(hsm.uri(), *cases("ecdsa"), EC)
    run.wait_until(lambda: hsm.count("objects_made") == 2)
    run.process.terminate()
    outcome = run.wait()
    assert outcome.status == 143 and "left_on_token" not in outcome.results
    assert token.objects() == found


def test_key_that_the_device_may_yet_finish_is_reported(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_GenerateKeyPair:hang")
    run = p11bench.start(hsm.uri(), *cases("ecdsa"), EC, ON_TOKEN)
    run.wait_until(lambda: hsm.count("faults_fired"))
    os.killpg(run.process.pid, signal.SIGINT)
    left = left_by(run.wait())
    assert left["at_most"] == 1 and "may still make it" in left["reason"]


def test_half_made_key_is_reported_and_never_destroyed(p11bench, fake_hsm, token, found):
    hsm = fake_hsm("fault=C_GenerateKey:half-made:after=5:once")
    outcome = p11bench(hsm.uri(), *cases("aes-keygen", concurrency=20), ON_TOKEN)
    assert outcome.status == 1 and left_by(outcome)["unmarked"] == 1
    assert "p11bench clean" not in outcome.stdout
    assert [entry["label"] for entry in token.objects() if entry not in found] == [""]


def test_softhsm_s_own_half_made_keys_are_all_reported(p11bench, token):
    """It leaves one whenever a search races a key's creation, and cannot read some of them."""
    def stored():
        folder = pathlib.Path(token.environment["SOFTHSM2_CONF"]).parent
        return len(list(folder.glob("tokens/*/*-*.object")))

    for _ in range(2):
        before = stored()
        outcome = p11bench(token.uri(), "--algorithms=key-lifecycle", "--population=10", ON_TOKEN,
                           "--load=users", "--concurrency=10", "--duration=1s", "--warmup=0s")
        left = outcome.results.get("left_on_token", [])
        assert stored() - before <= sum(entry["at_most"] for entry in left), outcome
    assert "left_on_token" not in p11bench(token.uri(), *cases(), ON_TOKEN).results


def test_key_from_a_call_that_reported_an_error_is_removed(p11bench, fake_hsm, token, found):
    hsm = fake_hsm("personality=luna;fault=C_GenerateKey:0x80000024:effect:after=5:every=3")
    outcome = p11bench(hsm.uri(), *cases("aes-keygen", concurrency=20), ON_TOKEN)
    assert hsm.count("faults_fired") > 1 and "left_on_token" not in outcome.results
    assert token.objects() == found


@pytest.mark.parametrize("fault", [
    "C_DestroyObject:0x80000024:effect:every=2",
    "C_DestroyObject:CKR_SESSION_HANDLE_INVALID:effect:after=1:once",
    "C_DestroyObject:CKR_DEVICE_REMOVED:effect:after=3",
    "C_SetAttributeValue:CKR_DEVICE_ERROR:effect:every=2",
])
def test_handle_that_went_to_another_client_is_left_alone(p11bench, fake_hsm, token, found, fault):
    hsm = fake_hsm(f"personality=luna;reuse-handles;other-client;fault={fault}")
    p11bench(hsm.uri(), *LIFECYCLE, ON_TOKEN)
    assert hsm.count("faults_fired") > 0 == hsm.count("foreign_touched")
    assert token.destroy("theirs") > 0
    assert token.objects() == found


def test_public_half_that_once_outlived_its_pair_is_no_rule(p11bench, fake_hsm):
    hsm = fake_hsm("personality=nethsm;reuse-handles;other-client;fault=C_DestroyObject:skip:once")
    p11bench(hsm.uri(), *cases("ec-keygen", concurrency=5), EC)
    assert hsm.count("faults_fired") == 1 and hsm.count("foreign_touched") == 0


def test_key_that_reads_as_gone_is_checked_before_it_is_destroyed(p11bench, fake_hsm):
    def reads(settings):
        hsm = fake_hsm(settings)
        p11bench(hsm.uri(), *cases("aes-keygen", concurrency=1), ON_TOKEN)
        return hsm.count("C_GetAttributeValue"), hsm.count("faults_fired")

    usual, _ = reads("fault=C_Encrypt:CKR_KEY_SIZE_RANGE:times=1")
    doubting, fired = reads("fault=C_Encrypt:CKR_KEY_HANDLE_INVALID:times=1")
    assert fired == 1 and doubting > usual


def test_users_own_nameless_key_raises_no_alarm(p11bench, fake_hsm, token):
    token.add_aes_key("")
    outcome = p11bench(fake_hsm("fault=C_CreateObject:CKR_FUNCTION_FAILED").uri(), *cases())
    assert outcome.results["benchmarks"] or outcome.results["failed"]
    assert "left_on_token" not in outcome.results


def test_late_key_with_no_mark_stays_listed_after_resuming(p11bench, fake_hsm, token):
    hsm = fake_hsm("own-names;fault=C_CreateObject:crash:effect:once")
    arguments = (hsm.uri(), *cases(), ON_TOKEN, "--out=run.json")
    assert left_by(p11bench(*arguments))["unmarked"] == len(token.objects()) == 1
    assert left_by(p11bench(*arguments, "--resume"))["unmarked"] == 1


@pytest.mark.parametrize("fault", ["", "fault=C_Sign:crash:after=20:once"])
def test_a_public_half_that_lost_its_mark_is_reported(p11bench, fake_hsm, token, fault):
    outcome = p11bench(fake_hsm(f"nameless-public;{fault}").uri(), "--suite=failover",
                       "--algorithms=ecdsa", "--warmup=0", "--duration=500ms")
    assert left_by(outcome)["unmarked"] == len(token.objects()) > 0


def test_probe_names_what_it_left(p11bench, fake_hsm):
    hsm = fake_hsm("personality=nethsm;fault=C_DestroyObject:CKR_DEVICE_ERROR")
    outcome = p11bench("probe", hsm.uri(), "--algorithms=ecdsa", EC, "--out=probe.json")
    assert outcome.status == 1 and f"    {left_by(outcome)['command']}\n" in outcome.stderr


@pytest.mark.parametrize("command", ["probe", "clean"])
@pytest.mark.parametrize("flag", ["--dry_run", "--max_rate=1", "--stop_if=errors:1%"])
def test_flag_that_would_spare_the_token_is_never_ignored(p11bench, fake_hsm, command, flag):
    hsm = fake_hsm()
    assert flag.partition("=")[0] in schema.refusal(p11bench(command, hsm.uri(), flag))
    assert hsm.count("C_Initialize") == 0


def test_other_clients_new_keys_raise_no_alarm(p11bench, fake_hsm, token):
    outcome = p11bench(fake_hsm("reuse-handles;other-client").uri(), *LIFECYCLE, ON_TOKEN)
    assert measured(outcome) and "left_on_token" not in outcome.results
    assert [entry["label"] for entry in token.objects()] == ["theirs"] * 2


def test_token_that_only_pretends_to_destroy_is_found_out(p11bench, fake_hsm, token):
    outcome = p11bench(fake_hsm("fault=C_DestroyObject:skip").uri(), *cases(), ON_TOKEN)
    assert outcome.status == 1 and left_by(outcome)["at_most"] == len(token.objects()) == 1
    assert left_by(outcome)["keys_made"] == 1


@pytest.mark.parametrize("settings, flags", [("", [ON_TOKEN]), ("store-all", [])])
def test_killed_run_says_so_and_resuming_cleans(p11bench, fake_hsm, token, found, settings, flags):
    hsm = fake_hsm(f"{settings};fault=C_Encrypt:hang:after=15:once")
    arguments = (hsm.uri(), *cases(concurrency=20), *flags, "--out=run.json")
    run = p11bench.start(*arguments)
    run.wait_until(lambda: hsm.count("faults_fired"))
    runner, = run.children()
    run.process.send_signal(signal.SIGSTOP)
    os.kill(runner, signal.SIGKILL)
    run.process.kill()
    (left,) = run.wait().results["left_on_token"]
    (ours,) = (entry for entry in token.objects() if entry not in found)
    assert ours["label"].startswith(left["label_prefixes"][0])
    resumed = p11bench(*arguments, "--resume")
    assert len(measured(resumed)) == 2 and "left_on_token" not in resumed.results
    assert token.objects() == found


def test_key_with_an_allowance_is_not_used(p11bench, fake_hsm, token, found):
    token.add_ec_key("pair")
    hsm = fake_hsm("personality=luna;usage-limit=1000")
    for key, algorithm in (("mine", "aes-gcm"), ("pair", "ecdsa")):
        skipped = reasons(p11bench(hsm.uri(key=key), *cases(algorithm), EC), "skipped")
        assert len(skipped) == 2 and all("CKA_USAGE_LIMIT" in why for why in skipped.values())
    assert [hsm.count(call) for call in ("C_Encrypt", "C_Decrypt", "C_Sign")] == [0] * 3


def test_provider_makes_keys_only_when_allowed(p11bench, tmp_path):
    log = tmp_path / "keys"
    environment = {"OPENSSL_MODULES": os.path.dirname(os.environ["P11BENCH_FAKE_HSM"]),
                   "FAKE_PROVIDER_KEY_LOG": str(log)}
    source = "openssl?provider=fake_provider&properties=?provider=fake_provider"
    outcome = p11bench(source, *cases("ec-keygen,ecdsa,hmac-sha256"), EC, env=environment)
    assert [row["algorithm"] for row in schema.measured(outcome)] == ["hmac-sha256"] * 2
    assert all("make-keys=yes" in why for why in reasons(outcome, "skipped").values())
    assert not log.exists() and "left_on_token" not in outcome.results
    left = left_by(p11bench(source + "&make-keys=yes", *cases("ec-keygen"), EC, env=environment))
    assert left["at_most"] == len(log.read_text()) > 0 and "command" not in left
    assert left["label_prefixes"] == []
