"""A run takes no more of a shared device than it must: sessions, and --stop_if."""

import os
import signal
import time

import pytest

from cases import ONE_TASK, listed, measured, refusal, values, warning_codes

BRIEF = ("--duration=300ms", "--warmup=0")


def test_light_rate_takes_a_handful_of_sessions(p11bench, fake_hsm):
    hsm = fake_hsm("max-sessions=200")
    (row,) = measured(p11bench(hsm.uri(), *ONE_TASK, "--load=rate", "--rate=10", *BRIEF))
    assert row["sessions"] <= hsm.count("peak_sessions") < 10
    assert "fewer-workers" not in warning_codes(row)


def test_sessions_that_were_opened_under_load_are_announced(p11bench, fake_hsm):
    # The device is quick until the load has begun, and then holds calls until 20 are inside.
    hsm = fake_hsm("delay=C_OpenSession:20ms;delay=C_Encrypt:100us;"
                   "rendezvous=C_Encrypt:20:after=30")
    (row,) = measured(p11bench(hsm.uri(), *ONE_TASK, "--rate=200", "--duration=1500ms",
                               "--warmup=0"))
    assert hsm.count("rendezvous_met") == 1 and hsm.count("session_clashes") == 0
    assert row["sessions"] >= 20 and row["session_wait_us"] > 0
    assert "sessions-opened" in warning_codes(row)


def test_device_that_is_lost_while_sessions_are_opened_fails_the_case(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_OpenSession:CKR_DEVICE_REMOVED:after=15;"
                   "rendezvous=C_Encrypt:20:after=30:give-up=300ms")
    outcome = p11bench(hsm.uri(), *ONE_TASK, "--rate=200", "--duration=1s", "--warmup=0")
    assert outcome.status == 1 and "CKR_DEVICE_REMOVED" in outcome.results["failed"][0]["reason"]


def test_source_that_waits_gives_its_sessions_back(p11bench, fake_hsm):
    first, second = fake_hsm(), fake_hsm("fault=C_Encrypt:hang:after=10")
    run = p11bench.start(first.uri(name="a"), second.uri(name="b"), *ONE_TASK, "--concurrency=50",
                         "--interleave=off", *BRIEF)
    run.wait_until(lambda: second.count("faults_fired"))
    assert first.count("peak_sessions") >= 50 > 3 > first.count("open_sessions")


def test_refused_session_is_shown_with_its_code(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_OpenSession:CKR_ARGUMENTS_BAD:after=10")
    outcome = p11bench(hsm.uri(), *ONE_TASK, "--concurrency=30", *BRIEF)
    (row,) = measured(outcome)
    assert row["workers"] == 10
    assert list(row["fallbacks"].values()) == ["C_OpenSession: CKR_ARGUMENTS_BAD"]
    assert "C_OpenSession: CKR_ARGUMENTS_BAD" in outcome.stdout


def test_source_that_fails_every_call_is_not_hammered(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Encrypt:CKR_DEVICE_ERROR:after=50")
    outcome = p11bench(hsm.uri(), *ONE_TASK, "--load=users", "--concurrency=10", "--duration=1h",
                       "--timeout=1s")
    assert outcome.status == 1 and "CKR_DEVICE_ERROR" in outcome.results["failed"][0]["reason"]
    assert hsm.count("faults_fired") < 2000


def test_rate_alone_chooses_the_rate_load(p11bench):
    assert listed(p11bench, "null", *ONE_TASK, "--rate=50") == listed(
        p11bench, "null", *ONE_TASK, "--rate=50", "--load=rate")


def test_rate_alone_in_a_plan_does_so_too(p11bench, tmp_path):
    (tmp_path / "plan.toml").write_text("rate = 20\n")
    assert listed(p11bench, "null", *ONE_TASK, f"--plan={tmp_path}/plan.toml") == listed(
        p11bench, "null", *ONE_TASK, "--rate=20")


def test_bursts_that_were_measured_with_a_rate_alone_can_be_resumed(p11bench):
    arguments = ("null", *ONE_TASK, "--rate=50", "--concurrency=1", *BRIEF, "--out=run.json")
    assert measured(p11bench(*arguments, "--load=burst"))
    assert "add --load=burst" in refusal(p11bench(*arguments, "--resume"))


@pytest.mark.parametrize("load", [("--concurrency=4",), ("--load=users", "--concurrency=4"),
                                  ("--rate=500",), ("--search", "--slo=p50:1s")])
@pytest.mark.parametrize("fault, limit", [("CKR_DEVICE_ERROR:every=2", "errors:1%"),
                                          ("hang", "p99:100ms")])
def test_stop_if_ends_the_run(p11bench, fake_hsm, token, load, fault, limit):
    hsm = fake_hsm(f"fault=C_Encrypt:{fault}:after=60")
    outcome = p11bench(hsm.uri(name="hsm"), *ONE_TASK, *load, "--duration=1h", "--timeout=1h",
                       "--key_storage=token", "--payload=64,128", f"--stop_if={limit}")
    (failure,) = outcome.results["failed"]
    assert (outcome.status, failure["name"]) == (1, "hsm/stop_if")
    assert f"--stop_if={limit}" in failure["reason"] and failure["reason"] in outcome.stdout
    assert not outcome.results["context"]["complete"] and not token.objects()


@pytest.mark.parametrize("fault, limit", [("CKR_DEVICE_ERROR", "errors:0%"), ("hang", "p99:1s")])
def test_case_that_cannot_start_breaks_stop_if(p11bench, fake_hsm, fault, limit):
    outcome = p11bench(fake_hsm(f"fault=C_Encrypt:{fault}").uri(name="hsm"), *ONE_TASK,
                       "--payload=64,128", "--concurrency=1,2", "--timeout=200ms",
                       f"--stop_if={limit}")
    assert outcome.status == 1
    assert values(outcome.results["failed"], "name")[1:] == ["hsm/stop_if"]


def test_stop_if_keeps_what_was_measured_and_the_rest_can_be_resumed(p11bench, fake_hsm):
    hsm = fake_hsm("fault=C_Decrypt:CKR_DEVICE_ERROR:after=20:every=2")
    arguments = ("null", hsm.uri(), "--algorithms=aes-gcm", "--key_bits=256", "--out=run.json",
                 "--concurrency=30,31", "--duration=50ms", "--stop_if=errors:1%,p99:1m")
    stopped = p11bench(*arguments)
    assert stopped.status == 1
    assert values(stopped.results["benchmarks"], "operation")[:4] == ["encrypt"] * 4
    assert ("decrypt", 31) not in values(stopped.results["benchmarks"], "operation", "concurrency")
    hsm.configure("")
    resumed = p11bench(*arguments, "--resume")
    assert len(resumed.results["benchmarks"]) == 8 and not resumed.results["failed"]


@pytest.mark.parametrize("flag", ["--stop_if=errors", "--stop_if=errors:200%", "--stop_if=slow:1s",
                                  "--stop_if=errors:100%", "--stop_if=p99:1", "--max_rate=0",
                                  "--max_rate=fast"])
def test_bad_bound_is_refused(p11bench, flag):
    assert flag.partition("=")[0] in refusal(p11bench("null", flag))


def test_max_rate_is_no_option_of_a_source(p11bench, token):
    assert "max" in refusal(p11bench(token.uri(pin_value=None) + "&max_rate=5"))


def test_a_pause_of_the_client_is_named(p11bench, fake_hsm):
    hsm = fake_hsm()
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--rate=100", "--duration=1h", "--stop_if=p99:1s")
    run.wait_until(lambda: hsm.count("C_Encrypt") > 50)
    (runner,) = run.children()
    os.kill(runner, signal.SIGSTOP)
    time.sleep(2)
    os.kill(runner, signal.SIGCONT)
    outcome = run.wait()
    assert "had just been paused" in outcome.results["failed"][0]["reason"]
    assert "lower the load" in outcome.stdout and "--resume" not in outcome.stdout


def test_loads_that_passed_keep_their_capacity(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("engines=1;delay=C_Encrypt:5ms").uri(), *ONE_TASK, "--load=users",
                       "--concurrency=1,2,900", "--slo=p50:1s", "--stop_if=p50:2s",
                       "--duration=3s", "--warmup=0")
    assert values(outcome.results["failed"], "cause") == ["stop-if"]
    assert values(outcome.results["capacity"], "max_concurrency") == [2]
