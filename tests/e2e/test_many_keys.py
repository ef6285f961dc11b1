"""--keys: requests that are spread over many keys."""

import signal

import pytest

from cases import BRIEF, ONE_TASK, measured, values
from live import LIVE, LiveSteps

ONE_BY_ONE = ("--concurrency=1", "--warmup=0")


def test_every_kind_of_key_can_be_many(p11bench, fake_hsm):
    hsm = fake_hsm("personality=luna")
    algorithms = "aes-gcm,aes-cbc,aes-kw,aes-cmac,hmac-sha256,ecdsa,ed25519,ecdh,envelope"
    rows = measured(p11bench("openssl", hsm.uri(), f"--algorithms={algorithms}", "--key_bits=256",
                             "--keys=3", "--key_lookup=per-request", *ONE_BY_ONE,
                             "--benchmark_min_time=70x", "--interleave=off"))
    assert len(rows) == 2 * 17
    assert set(values(rows, "keys", "keys_used", "verified")) == {
        (3, 3, "known-answer"), (3, 3, "openssl")}
    assert hsm.count("live_session_objects") == 0


@pytest.mark.parametrize("choice, busiest", [("uniform", 1 / 50), ("zipf", 1 / 4.499)])
def test_requests_follow_the_choice(p11bench, fake_hsm, choice, busiest):
    hsm = fake_hsm("count-keys")
    row, = measured(p11bench(hsm.uri(), *ONE_TASK, "--keys=50", f"--key_choice={choice}",
                             *ONE_BY_ONE, "--benchmark_min_time=4500x"))
    assert row["keys_used"] == hsm.count("distinct_keys_used") == hsm.count("peak_objects") == 50
    assert hsm.count("busiest_key_uses") == pytest.approx(4500 * busiest, abs=25)


def test_runners_share_the_keys_and_later_cases_are_rid_of_them(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(processes=2), *ONE_TASK, "--keys=40,1", "--concurrency=2",
                         "--load=users", "--interval=100ms", "--duration=300ms", LIVE)
    run.wait_until(lambda: any("/keys:" not in step["name"] for step in LiveSteps(p11bench).all()))
    assert hsm.count("live_session_objects") <= 2
    assert values(measured(run.wait()), "keys", "keys_used") == [(40, 40), (None, None)]
    assert (hsm.count("peak_objects"), hsm.count("objects_made")) == (20, 40)


@pytest.mark.parametrize("operation", ["encrypt", "decrypt"])
def test_a_device_that_uses_one_key_for_all_gets_no_figure(p11bench, fake_hsm, operation):
    outcome = p11bench(fake_hsm("one-key").uri(), "--algorithms=aes-cbc", "--key_bits=256",
                       f"--operations={operation}", "--keys=5", "--concurrency=1", *BRIEF)
    assert measured(outcome, status=1) == []
    assert "with key 2: wrong bytes" in outcome.results["failed"][0]["reason"]


@pytest.mark.parametrize("settings, words, most", [
    ("max-objects=50", "room for about 45 of the 60 keys", 45),
    ("max-objects=50;hide-memory", "took only 50 of the 60 keys", 50)])
def test_more_keys_than_fit_are_refused_before_any_measuring(p11bench, fake_hsm, settings, words,
                                                             most):
    hsm = fake_hsm(settings)
    outcome = p11bench("null", hsm.uri(), *ONE_TASK, "--keys=1,60", "--key_storage=token",
                       "--concurrency=1")
    assert (outcome.status, outcome.results) == (2, None) and words in outcome.stderr
    assert hsm.count("peak_objects") <= most and hsm.token.objects() == []


def test_making_keys_shows_progress_and_can_be_interrupted(p11bench, fake_hsm):
    hsm = fake_hsm("delay=C_CreateObject:20ms")
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--keys=5000", "--concurrency=1")
    run.wait_until(lambda: " of 5000, for aes-gcm/encrypt" in run.stderr())
    run.process.send_signal(signal.SIGINT)
    outcome = run.wait()
    assert outcome.status == 130 and " min " in outcome.stdout.partition("Estimated length:")[2]
    assert hsm.count("live_session_objects") == 0


def test_an_existing_key_is_not_passed_off_as_many(p11bench, token):
    token.add_aes_key("payroll")
    outcome = p11bench("null", token.uri(key="payroll"), *ONE_TASK, "--keys=2",
                       "--concurrency=1", *BRIEF)
    assert values(measured(outcome), "source") == ["null"]
    assert "names an existing one" in outcome.results["skipped"][0]["reason"]


def test_a_mix_finds_its_stored_keys_again_after_an_outage(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Decrypt:CKR_DEVICE_REMOVED:after=60:once")
    outcome = p11bench(hsm.uri(), "--suite=failover", "--mix=1:aes-gcm/decrypt,1:aes-gcm/encrypt",
                       "--keys=20", "--rate=500", "--warmup=0", "--duration=1500ms")
    *parts, whole = measured(outcome, status=1)
    assert whole["reconnects"] == 1 and all(part["timeline"] for part in parts)
    assert hsm.count("objects_made") == 20 and hsm.token.objects() == []


def test_idle_runners_hold_no_keys(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(processes=4), *ONE_TASK, "--keys=40", "--concurrency=1",
                         "--load=users", "--interval=100ms", "--duration=1m", LIVE)
    run.wait_until(LiveSteps(p11bench).all)
    assert hsm.count("live_session_objects") <= 40 + 3  # Each runner keeps its first key.
    run.process.send_signal(signal.SIGINT)
    assert run.wait().status == 130


def test_too_few_keys_to_share_out_are_not_rounded_up(p11bench):
    outcome = p11bench("null", "openssl?processes=2", *ONE_TASK, "--keys=3", "--concurrency=2",
                       *BRIEF)
    assert values(measured(outcome), "source") == ["null"]
    assert "each needs at least 2" in outcome.results["skipped"][0]["reason"]


def test_keys_that_parts_share_do_not_hide_a_larger_set(p11bench, fake_hsm):
    (p11bench.folder / "plan.toml").write_text("""
        [[workload]]
        name = "shared"
        keys = 60
        mix = [{weight = 1, algorithm = "aes-gcm", operation = "encrypt"},
               {weight = 1, algorithm = "aes-gcm", operation = "decrypt"}]
        [[workload]]
        name = "larger"
        keys = 110
        algorithms = ["aes-cbc"]
        """)
    outcome = p11bench(fake_hsm("max-objects=100;hide-memory").uri(), "--plan=plan.toml")
    assert (outcome.status, outcome.results) == (2, None) and "of the 110 keys" in outcome.stderr


def test_a_device_error_is_not_taken_for_a_full_token(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_CreateObject:CKR_DEVICE_ERROR:after=20")
    outcome = p11bench("null", hsm.uri(), *ONE_TASK, "--keys=30", "--concurrency=1", *BRIEF)
    assert values(measured(outcome, status=1), "source") == ["null"]
    assert "took only 20 of the 30 keys" in outcome.results["failed"][0]["reason"]


def test_checking_keys_does_not_look_each_one_up(p11bench, fake_hsm):
    hsm = fake_hsm()
    measured(p11bench(hsm.uri(), *ONE_TASK, "--keys=300", "--key_lookup=per-request", *ONE_BY_ONE,
                      "--benchmark_min_time=20x"))
    assert 20 <= hsm.count("C_FindObjectsInit") < 150


def test_removing_keys_shows_progress(p11bench, fake_hsm):
    run = p11bench.start(fake_hsm("delay=C_DestroyObject:20ms").uri(), *ONE_TASK, "--keys=150",
                         *ONE_BY_ONE, *BRIEF)
    outcome = run.wait()
    assert outcome.status == 0 and "removing keys, " in outcome.stderr
