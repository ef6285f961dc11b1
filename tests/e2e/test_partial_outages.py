"""Outages that hit only some requests, and slow answers that are none."""

import re
import signal
import time

import pytest

from cases import ONE_TASK, measured
from live import LIVE, LiveSteps
from quick_runs import warnings_of

DEAD_S = 4
ENDLESS = ("--duration=1h", "--warmup=0", "--interval=100ms", LIVE)
WAITS, FAILS = 1, 2


def answer_of(outcome):
    answer, = (each for each in outcome.results["answers"] if each["kind"] == "outage")
    return answer


def with_fault(p11bench, run, hsm, record, value, seconds):
    """Returns how long the fault truly lasted."""
    steps = LiveSteps(p11bench)
    steps.wait(run, served=True, count=15)
    began = time.monotonic()
    hsm.set(record, value)
    time.sleep(seconds)
    hsm.set(record, 0)
    lasted = time.monotonic() - began
    steps.wait(run, served=True, count=25)
    return lasted


@pytest.mark.parametrize("fault, in_flight", [(WAITS, 50), (WAITS, 400), (FAILS, 50)],
                         ids=["capped", "waiting", "failing"])
def test_a_dead_member_is_an_outage_of_half_the_requests(p11bench, fake_hsm, fault, in_flight):
    hsm = fake_hsm("device=mid")
    run = p11bench.start(hsm.uri(), "--suite=failover", f"--concurrency={in_flight}", *ENDLESS)
    lasted = with_fault(p11bench, run, hsm, "dead_member", fault, DEAD_S)
    run.process.send_signal(signal.SIGINT)
    outcome = run.wait()
    outage, = outcome.results["partial"][0]["outages"]
    assert outage["affected_share"] == pytest.approx(0.5, abs=0.1)
    assert outage["length_us"] / 1e6 == pytest.approx(lasted, abs=0.7)
    assert "ongoing" not in outage
    assert (outage["failed_requests"] > 100) == (fault == FAILS)

    is_capped = (fault, in_flight) == (WAITS, 50)
    share = f"about {outage['affected_share']:.0%} of the requests"
    answer = answer_of(outcome)
    assert re.search(rf"had one outage, of [\d.]+ s, which hit {share}\.$", answer["text"])
    assert f"{share} failed or were held up" in answer["details"][0]
    assert ("could send no more" in answer["details"][0]) == is_capped == ("blocked_us" in outage)
    assert f"hitting {share}" in outcome.stdout and "no request succeeded" not in outcome.stdout
    assert outcome.stderr.count("is serving all requests again") == 1
    assert "answering again" not in outcome.stderr


def test_a_member_that_stays_dead_is_in_the_rows_warning(p11bench, fake_hsm):
    hsm = fake_hsm("device=mid")
    run = p11bench.start(hsm.uri(), "--suite=failover", "--warmup=0", "--duration=6s",
                         "--interval=100ms", LIVE)
    LiveSteps(p11bench).wait(run, served=True, count=15)
    hsm.set("dead_member", FAILS)
    run.wait_until(lambda: len(LiveSteps(p11bench).all()) >= 59)
    hsm.set("dead_member", 0)
    outcome = run.wait()
    row, = outcome.results["benchmarks"]
    warning, = (each["message"] for each in row["warnings"] if each["code"] == "outage")
    assert re.match(r"an outage hit about (4|5)\d% of the requests for ", warning)
    assert "stopped answering" not in answer_of(outcome)["text"]


def test_late_answers_to_one_user_are_no_outage(p11bench, fake_hsm):
    hsm = fake_hsm("delay=C_Encrypt:250us;round-trip=250us;late=0.2/300ms")
    outcome = p11bench(hsm.uri(), *ONE_TASK, "--load=users", "--concurrency=1", "--warmup=0",
                       "--duration=8s", "--reconnect")
    row, = measured(outcome)
    assert row["latency_max_us"] > 300_000
    assert row["outages"] == [] and "outage" not in warnings_of(row)
    assert "had no outage" in answer_of(outcome)["text"]


@pytest.mark.parametrize("record", ["frozen", "cable"])
def test_one_user_still_sees_a_real_outage(p11bench, fake_hsm, record):
    hsm, steps = fake_hsm("delay=C_Encrypt:1ms"), LiveSteps(p11bench)
    run = p11bench.start(hsm.uri(), *ONE_TASK, "--load=users", "--concurrency=1", "--reconnect",
                         *ENDLESS)
    steps.wait(run, served=True, count=5)
    hsm.set(record, 1)
    steps.wait(run, served=False, count=20 if record == "frozen" else 5)
    hsm.set(record, 0 if record == "frozen" else 2)
    steps.wait(run, served=True, count=3)
    run.process.send_signal(signal.SIGINT)
    outcome = run.wait()
    outage, = outcome.results["partial"][0]["outages"]
    assert outage["affected_share"] == 1
    assert "no request succeeded for" in answer_of(outcome)["details"][0]
