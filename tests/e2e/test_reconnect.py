"""--reconnect: a lost source is an outage within the case."""

import signal

import pytest

from cases import ONE_TASK
from live import LIVE, LiveSteps, sums

FAILOVER = ("--suite=failover", "--warmup=0", "--interval=100ms", LIVE)


def interrupted(run):
    run.process.send_signal(signal.SIGINT)
    return run.wait()


def unplug(p11bench, run, hsm):
    steps = LiveSteps(p11bench)
    steps.wait(run, served=True)
    hsm.set("cable", 1)
    steps.wait(run, served=False, count=3)
    return steps


@pytest.mark.parametrize("task", [
    ("--algorithms=aes-gcm",), ("--algorithms=ecdsa",),
    ("--algorithms=rsa-oaep", "--operations=encrypt", "--oaep_hash=sha1")],
    ids=["secret", "pair", "public"])
def test_token_keys_are_found_again_and_then_removed(p11bench, fake_hsm, task):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(), *FAILOVER, *task)
    steps = unplug(p11bench, run, hsm)
    made = hsm.count("objects_made")
    hsm.set("cable", 2)
    steps.wait(run, served=True, count=3)
    outcome = interrupted(run)
    partial, = outcome.results["partial"]
    outage, = (each for each in partial["outages"] if "cause" in each)
    assert "CKR_DEVICE_REMOVED" in outage["cause"]
    assert partial["reconnects"] == 1 and partial["lost_requests"] == partial["window_errors"] > 0
    assert hsm.count("objects_made") == made
    assert hsm.token.objects() == [] and "left_on_token" not in outcome.results


def test_the_outages_of_several_runners_are_listed_as_one(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(processes=2), *FAILOVER, "--key_storage=session")
    steps = unplug(p11bench, run, hsm)
    hsm.set("cable", 2)
    run.wait_until(lambda: hsm.count("logins_good") == 4)
    steps.wait(run, served=True, count=10)
    partial, = interrupted(run).results["partial"]
    assert [(each["runners"], each["reconnects"]) for each in partial["outages"]
            if "cause" in each] == [(2, 2)]


@pytest.mark.parametrize("fault", ["crash", "CKR_SESSION_HANDLE_INVALID", "CKR_USER_NOT_LOGGED_IN"])
def test_every_request_that_was_due_is_accounted_for(p11bench, fake_hsm, fault):
    outcome = p11bench(fake_hsm(f"fault=C_Encrypt:{fault}:after=60:once").uri(), *ONE_TASK,
                       "--rate=200", "--concurrency=1", "--warmup=0", "--duration=1s",
                       "--reconnect")
    row, = outcome.results["benchmarks"]
    assert (outcome.status, outcome.results["failed"]) == (1, [])
    assert sums(row) == (row["requests"], row["window_errors"]) and row["errors"] == 1
    # A crash is counted as a failure even if its request is sent again.
    assert row["requests"] + row["errors"] + row["unfinished"] in (
        (200, 201) if fault == "crash" else (200,))


def test_a_stall_longer_than_the_timeout_is_an_outage(p11bench, fake_hsm):
    hsm, steps = fake_hsm(), LiveSteps(p11bench)
    run = p11bench.start(hsm.uri(), *FAILOVER, "--load=users", "--concurrency=3", "--timeout=1s")
    steps.wait(run, served=True)
    hsm.set("frozen", 1)
    run.wait_until(lambda: hsm.count("logins_good") > 1)
    hsm.set("frozen", 0)
    steps.wait(run, served=True, count=2)
    partial, = interrupted(run).results["partial"]
    outage, = (each for each in partial["outages"] if "cause" in each)
    assert "hung in C_Decrypt" in outage["cause"] and outage["failed_requests"] == 3


def test_a_source_that_never_returns_still_gets_its_row(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--rate=200", "--concurrency=1", "--warmup=0",
                         "--duration=1500ms", "--reconnect")
    run.wait_until(lambda: hsm.count("C_Encrypt") > 20)
    hsm.set("cable", 1)
    outcome = run.wait()
    row, = outcome.results["benchmarks"]
    assert (outcome.status, row["reconnects"], row["outages"][-1]["ongoing"]) == (1, 0, True)
    assert "recovery_us" not in row and row["steadiness"] != "steady"
    assert row["requests"] + row["window_errors"] + row["unfinished"] == 300


@pytest.mark.parametrize("change, logins", [
    ("fault=C_Login:CKR_PIN_INCORRECT", 1), ("fault=C_Login:CKR_DEVICE_ERROR", 1),
    ("fault=C_Login:crash", 1), ("fault=C_Login:CKR_SESSION_CLOSED", 3),
    ("pin-flags=final-try", 0), ("serial=2", 0)])
def test_a_pin_is_not_sent_after_a_refusal_or_to_another_token(p11bench, fake_hsm, change, logins):
    hsm = fake_hsm("serial=1")
    run = p11bench.start(hsm.uri(processes=2), *FAILOVER, "--key_storage=session")
    unplug(p11bench, run, hsm)
    hsm.configure(f"serial=1;{change}")
    # Runners that began with the old settings are gone.
    started = hsm.count("C_Initialize")
    run.wait_until(lambda: hsm.count("C_Initialize") > started + 6)
    hsm.set("cable", 2)
    if logins == 0:
        run.wait_until(lambda: hsm.count("C_Initialize") > started + 12)
    outcome = run.wait() if logins else interrupted(run)
    assert hsm.count("C_Login") == 2 + logins
    outage = outcome.results["partial"][0]["outages"][-1]
    assert outage["ongoing"] and outage["delayed_requests"] > 0
    if logins == 0:
        assert ("another token" if "serial" in change else "final PIN try") in outage["cause"]


def test_a_pin_that_another_source_had_refused_is_not_sent(p11bench, fake_hsm):
    first, second = fake_hsm(), fake_hsm("fault=C_Decrypt:CKR_SESSION_CLOSED:after=20")
    run = p11bench.start(first.uri(name="a"), second.uri(name="b"), *FAILOVER,
                         "--key_storage=session")
    LiveSteps(p11bench).wait(run, served=True)
    first.configure("fault=C_Login:CKR_PIN_INCORRECT")
    first.set("cable", 2)
    assert len(run.wait().results["failed"]) == 2
    assert (first.count("C_Login"), second.count("C_Login")) == (2, 1)


@pytest.mark.parametrize("limit", ["p99:300ms", "errors:0%"])
def test_stop_if_holds_while_the_source_is_lost(p11bench, fake_hsm, limit):
    hsm = fake_hsm("fault=C_Decrypt:crash:after=20")
    run = p11bench.start(hsm.uri(), *FAILOVER, "--key_storage=session", f"--stop_if={limit}")
    run.wait_until(lambda: hsm.count("C_Decrypt"))
    hsm.configure("fault=C_OpenSession:CKR_DEVICE_REMOVED")
    outcome = run.wait()
    assert outcome.status == 1 and "breaks --stop_if" in outcome.stderr


def test_tries_that_crash_do_not_fill_the_token(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(), *FAILOVER)
    LiveSteps(p11bench).wait(run, served=True)
    hsm.configure("fault=C_Decrypt:crash")
    hsm.set("cable", 2)
    run.wait_until(lambda: hsm.count("logins_good") > 8)
    assert hsm.count("objects_made") > 3 and hsm.count("live_token_objects") <= 2
    interrupted(run)
    assert hsm.token.objects() == []
