"""What a run does not wait for. These count calls and rows, and time nothing."""

import re

import pytest

from cases import BRIEF, ONE_TASK, measured, values, warning_codes

NOISY = "--allow_busy_client"
TWO_TASKS = ("--algorithms=aes-gcm", "--key_bits=256", "--concurrency=1,100", *BRIEF)


@pytest.mark.parametrize("at_once, patience", [(32, "20s"), (33, "200ms")])
def test_sessions_are_opened_once_and_a_few_dozen_at_a_time(p11bench, fake_hsm, at_once, patience):
    device = fake_hsm(f"rendezvous=C_OpenSession:{at_once}:after=1:give-up={patience}")
    measured(p11bench("openssl", device.uri(), *TWO_TASKS, "--warmup=0"))
    assert device.count("rendezvous_met") == (at_once <= 32)
    assert device.count("peak_sessions") == 100 and device.count("C_OpenSession") < 2 * 99
    assert device.count("open_sessions") == 0


def test_a_capped_source_gives_its_sessions_back(p11bench, fake_hsm):
    device = fake_hsm()
    measured(p11bench("openssl", device.uri(), *TWO_TASKS, "--warmup=0", "--max_rate=2000"))
    assert device.count("C_OpenSession") >= 2 * 99


def test_the_default_sizes_leave_out_a_long_burst_and_say_how_long(p11bench, fake_hsm):
    device = fake_hsm("engines=1;delay=C_Encrypt:35ms")
    outcome = p11bench(device.uri(), *ONE_TASK, NOISY, "--duration=20ms")
    assert values(outcome.results["benchmarks"], "concurrency") == [1, 10, 50, 100]
    assert values(outcome.results["skipped"], "concurrency", "cause") == [(500, "too-long"),
                                                                          (1000, "too-long")]
    assert re.search(r"burst:1000 +skipped: a burst of 1000 would take about [34]\d s",
                     outcome.stdout)
    assert outcome.status == 0 and device.count("peak_inside") <= 100
    assert "2 bursts would have taken too long" in outcome.stdout


def test_a_search_gives_up_on_a_limit_that_one_request_misses(p11bench, fake_hsm):
    outcome = p11bench(fake_hsm("device=slow").uri(), NOISY, "--search", "--slo=p99:50ms",
                       "--mix=9:aes-gcm/encrypt/256,1:rsa-pss/sign/2048", "--required_rate=30")
    (capacity,) = outcome.results["capacity"]
    assert values([capacity], "met", "required_rate_verdict") == [(False, "not-met")]
    assert "even one request at a time misses the limit" in outcome.stdout
    assert {row["search"] for row in outcome.results["benchmarks"]} == {"step"}
    assert set(values(outcome.results["peak_runs"], "concurrency")) == {1}


def test_precision_stops_when_it_cannot_be_reached(p11bench):
    (row,) = measured(p11bench("openssl", *ONE_TASK, "--concurrency=1", "--precision=1%", NOISY))
    assert "imprecise" in warning_codes(row) and row["window_us"] < 2e6


@pytest.mark.parametrize("other, gets_more", [("1ms", True), ("5ms", False)])
def test_spare_time_goes_to_an_unclear_comparison(p11bench, fake_hsm, other, gets_more):
    first, second = (fake_hsm(f"delay={delay};lognormal=1") for delay in ("1ms", other))
    outcome = p11bench(first.uri(name="a"), second.uri(name="b"), *ONE_TASK, "--concurrency=1",
                       NOISY, "--precision=1%", "--max_duration=200ms", "--repetitions=2",
                       "--time_budget=25s")
    rows = [row for row in outcome.results["benchmarks"] if row["source"] == "b"]
    repetitions = [row for row in rows if row["run_type"] == "iteration"]
    (comparison,) = outcome.results["comparisons"]
    assert outcome.status == 0 and len(rows) == len(repetitions) + 5
    assert set(values(rows, "repetitions")) == {len(repetitions)}
    # By chance two equal devices may look different from the start.
    assert len(repetitions) > 2 if gets_more and comparison["verdict"] == "unclear" else (
        gets_more or len(repetitions) == 2)


def test_spare_time_is_spent_in_one_process(p11bench, fake_hsm):
    """Each process gets 1,000 a second, and a second one joins the run to show that."""
    sources = [fake_hsm("pool=2;delay=2ms;lognormal=0.7").uri(name=name) for name in "ab"]
    outcome = p11bench(*sources, *ONE_TASK, NOISY, "--concurrency=1,20", "--precision=0.1%",
                       "--max_duration=500ms", "--time_budget=60s")
    rows = [row for row in outcome.results["benchmarks"] if row["run_type"] == "iteration"]
    assert len(rows) > 4 and max(values(rows, "items_per_second")) < 1250
    assert "two-processes" in values(outcome.results["peak_runs"], "search")


def test_sampled_checks_are_not_taken_for_spent_credit(p11bench, fake_hsm):
    """Forgeries take 3% of the device in a hold, and a short step has none."""
    outcome = p11bench(fake_hsm("device=mid").uri(), NOISY, "--algorithms=ecdsa", "--key_bits=256",
                       "--operations=verify", "--concurrency=1,50")
    holds = [row for row in outcome.results["peak_runs"] if row["search"] == "peak"]
    assert holds and max(values(holds, "warmup_us")) < 20e6
