"""Devices and clients that used to earn false figures, on the real clock.

Each is so far from its limit that load on this machine cannot move it across.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from cases import ONE_TASK, measured, refusal, values, warning_codes

JUDGED = (*ONE_TASK, "--allow_busy_client")
HUNDRED_A_SECOND = "engines=1;delay=C_Encrypt:10ms"


def test_users_who_wait_longer_than_the_window_meet_no_limit(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm(HUNDRED_A_SECOND).uri(workers=2), *JUDGED, "--load=users",
                       "--concurrency=500", "--duration=500ms", "--slo=p90:2s")
    (row,) = measured(outcome, status=3)
    assert {"not-steady", "overdue"} <= set(warning_codes(row))
    assert "mean" in row["latency_lower_bounds"] and " >" in outcome.stdout


def test_with_no_duration_set_it_runs_on_until_it_is_steady(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm(HUNDRED_A_SECOND).uri(workers=4), *JUDGED, "--load=users",
                       "--concurrency=400", "--slo=p90:3s")
    (row,) = measured(outcome, status=3)
    assert row["steadiness"] == "steady" and "window-extended" in warning_codes(row)
    assert row["latency_mean_us"] > 3.5e6 and row["warmup_us"] > 4e6


def test_a_rate_that_the_device_cannot_keep_up_with_is_not_met(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm(HUNDRED_A_SECOND).uri(workers=4), *JUDGED, "--load=rate",
                       "--rate=200", "--duration=1s", "--slo=p90:10s", "--required_rate=200",
                       "--out=results.json")
    (row,) = measured(outcome, status=3)
    assert "not-steady" in warning_codes(row) and "/s were offered and " in outcome.stdout
    assert outcome.results["capacity"][0]["required_rate_met"] is False
    assert p11bench("report", "results.json", "--slo=p50:20s", "--out=report").status == 0
    assert ",p50:20s,false," in (p11bench.folder / "report" / "capacity.csv").read_text()


def test_a_device_that_freezes_shows_it_in_the_percentiles(p11bench, fake_hsm):
    # The freeze is counted from the first call, so the window may begin inside it.
    outcome = p11bench(fake_hsm("freeze=3s/4500ms").uri(workers=8), *ONE_TASK, "--load=rate",
                       "--rate=500", "--duration=2500ms", "--warmup=0")
    (row,) = measured(outcome)
    assert "overdue" in warning_codes(row) and {"p99", "max"} <= set(row["latency_lower_bounds"])
    assert row["latency_max_us"] >= row["latency_p99_us"] > 500_000


@pytest.mark.parametrize("rate, verdict, status", [(50, "met", 0), (5000, "unknown", 3)])
def test_fail_on_gates_on_the_required_rate(p11bench, rate, verdict, status):
    flags = ("null", *JUDGED, "--load=rate", "--rate=50", "--duration=1s", "--slo=p50:10s",
             f"--required_rate={rate}")
    outcome = p11bench(*flags, "--fail_on=required-rate")
    measured(outcome, status)
    assert values(outcome.results["capacity"], "required_rate_verdict") == [verdict]
    words = "is met" if verdict == "met" else "has no verdict"
    assert f"The required {rate:,}/s {words}" in outcome.stdout
    assert p11bench(*flags).status == 0


def test_fail_on_needs_a_verdict_for_every_source(p11bench, fake_hsm):
    flags = (*JUDGED, "--concurrency=1", "--slo=p50:10s", "--fail_on=required-rate")
    assert "needs --required_rate" in refusal(p11bench("null", *flags))
    outcome = p11bench("null", fake_hsm("absent=CKM_AES_GCM").uri(), *flags, "--required_rate=1")
    assert outcome.status == 3 and "1 of 2 answers" in outcome.stderr


def test_a_search_with_no_limit_finds_the_highest_throughput(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("engines=2;delay=C_Encrypt:20ms").uri(), *JUDGED, "--search",
                       "--duration=500ms", "--concurrency=16")
    measured(outcome)
    (capacity,) = outcome.results["capacity"]
    assert "slo" not in capacity and capacity["max_concurrency"] >= 2
    assert 55 < capacity["items_per_second"] < 110


def test_a_paused_client_gives_no_verdict(p11bench, fake_hsm):
    hsm = fake_hsm("delay=C_Encrypt:2ms")
    run = p11bench.start(hsm.uri(), *JUDGED, "--load=users", "--concurrency=1", "--duration=3s",
                         "--warmup=0", "--slo=p90:1s", "--required_rate=400")
    run.wait_until(lambda: hsm.count("C_Encrypt") > 50)
    (runner,) = run.children()
    os.kill(runner, signal.SIGSTOP)
    time.sleep(1.5)
    os.kill(runner, signal.SIGCONT)
    outcome = run.wait()
    (row,) = measured(outcome, status=3)
    assert "client-paused" in warning_codes(row) and row["client_paused_us"] > 1e6
    assert values(outcome.results["capacity"], "limited_by", "required_rate_verdict") == [
        ("client", "unknown")]
    assert "no verdict" in outcome.stdout


@contextlib.contextmanager
def crowding(core):
    spinners = [subprocess.Popen(["taskset", "-c", core, sys.executable, "-c", "while True: pass"])
                for _ in range(3)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def test_a_busy_client_gives_no_verdict_unless_that_is_allowed(p11bench):
    core = str(min(os.sched_getaffinity(0)))
    flags = ("openssl", *ONE_TASK, "--load=users", "--concurrency=1", "--duration=1s",
             "--slo=p50:1ns", "--required_rate=1e9")
    with crowding(core):
        busy, allowed = (p11bench(*flags, *more, launcher=("taskset", "-c", core))
                         for more in ((), ("--allow_busy_client",)))
    (row,) = measured(busy, status=3)
    assert "client-busy" in warning_codes(row)
    assert values(busy.results["capacity"], "limited_by", "required_rate_verdict") == [
        ("client", "unknown")]
    assert "client-busy" not in warning_codes(measured(allowed, status=3)[0])


def test_only_requests_that_queued_draw_fewer_workers(p11bench, fake_hsm):
    hsm = fake_hsm("max-sessions=4;delay=C_Encrypt:10ms")
    light, heavy = measured(p11bench(hsm.uri(), *ONE_TASK, "--load=rate", "--rate=5,2000",
                                     "--duration=600ms"))
    assert "fewer-workers" not in warning_codes(light)
    assert {"fewer-workers", "not-steady"} <= set(warning_codes(heavy))


def test_public_key_work_in_the_client_library_is_not_the_devices(p11bench, fake_hsm):
    hsm = fake_hsm("hardware-slot;delay=C_Sign:2ms")
    outcome = p11bench(hsm.uri(), "--algorithms=ecdsa", "--key_bits=256", "--concurrency=1")
    assert values(measured(outcome), "operation", "computes_on_client") == [
        ("sign", False), ("verify", True)]
    assert "not by the source itself:\n  bench/ecdsa/verify" in outcome.stdout


@pytest.fixture
def provider(p11bench):
    modules = os.path.dirname(os.path.realpath(os.environ["P11BENCH_FAKE_HSM"]))

    def run(*flags, delay_ms=None):
        delay = {"FAKE_PROVIDER_DELAY_MS": str(delay_ms)} if delay_ms else {}
        return p11bench("openssl?provider=fake_provider", "--algorithms=hmac-sha256",
                        "--operations=sign", "--concurrency=64", *flags,
                        env={"OPENSSL_MODULES": modules, **delay})
    return run


def test_a_provider_that_waits_is_found_out(provider):
    assert values(measured(provider(delay_ms=5)), "computes_on_client", "workers") == [(False, 64)]
    (row,) = measured(provider())
    assert row["computes_on_client"] and row["workers"] <= len(os.sched_getaffinity(0))


def test_a_provider_that_hangs_times_out(provider):
    outcome = provider("--timeout=1s", delay_ms=3_600_000)
    assert outcome.status == 1
    assert "hung in an OpenSSL provider" in outcome.results["failed"][0]["reason"]
