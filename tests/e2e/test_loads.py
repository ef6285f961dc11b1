"""Users, rates, added delay, repetitions and warnings. Only bounds that load cannot break."""

import math
import statistics

import pytest

from cases import BRIEF, ONE_TASK, measured, values, warning_codes


def test_users_pause_between_requests(p11bench):
    (row,) = measured(p11bench("null", *ONE_TASK, "--load=users", "--concurrency=5",
                               "--think=20ms", "--ramp=20ms", "--duration=200ms"))
    assert row["name"].endswith("/think:20ms/users:5") and row["think_us"] == 20_000
    assert row["requests"] <= 5 * (row["window_us"] / 20_000 + 1)
    assert row["items_per_second"] == pytest.approx(row["requests"] / row["window_us"] * 1e6)
    assert row["real_time"] == row["latency_mean_us"]


def test_a_million_users_share_a_few_threads(p11bench):
    (row,) = measured(p11bench("openssl?workers=2", *ONE_TASK, "--load=users",
                               "--concurrency=1000000", "--think=10s", "--duration=100ms"))
    assert (row["concurrency"], row["workers"]) == (1_000_000, 2)


@pytest.mark.parametrize("arrivals", ["uniform", "poisson"])
def test_a_rate_offers_no_more_than_asked(p11bench, arrivals):
    (row,) = measured(p11bench("null", *ONE_TASK, "--load=rate", "--rate=2000", "--warmup=0",
                               f"--arrivals={arrivals}", "--duration=200ms"))
    assert (row["offered_rate"], row["arrivals"]) == (2000, arrivals)
    due = 2000 * row["window_us"] / 1e6
    assert row["requests"] + row["unfinished"] == pytest.approx(
        due, abs=2 if arrivals == "uniform" else 7 * math.sqrt(due))


def test_a_rate_beyond_the_source_leaves_requests_unfinished(p11bench):
    (row,) = measured(p11bench("null", *ONE_TASK, "--load=rate", "--rate=1e8", "--concurrency=2",
                               "--added_rtt=5ms", "--duration=200ms", "--warmup=0"))
    assert row["unfinished"] > 10_000_000
    assert sum(count for _, _, count in row["unfinished_histogram"]) == row["unfinished"]
    # Latency runs from when a request was due, so it includes the queue.
    assert row["latency_mean_us"] >= row["service_mean_us"] >= 4999


def test_added_delay_is_marked_and_spares_openssl(p11bench):
    outcome = p11bench("openssl", "softhsm", *ONE_TASK, *BRIEF, "--concurrency=1",
                       "--added_rtt=0,5ms")
    rows = measured(outcome)
    assert values(rows, "source", "added_rtt_us") == [
        ("openssl", None), ("softhsm", None), ("softhsm", 5000)]
    assert rows[2]["latency_min_us"] >= 5000 * rows[2]["round_trips"] > 0
    assert rows[2]["variant"]["added_rtt"] == "simulated" and "simulated" in outcome.stdout


def test_repetitions_are_interleaved_and_aggregated(p11bench):
    outcome = p11bench("openssl", "null", *ONE_TASK, *BRIEF, "--concurrency=1", "--repetitions=3")
    rows = measured(outcome)
    assert values(rows, "source", "repetition_index") == [
        (source, index) for index in range(3) for source in ("openssl", "null")]
    times = values(rows[::2], "real_time")
    error = statistics.stdev(times) / math.sqrt(3)
    assert {row["aggregate_name"]: row["real_time"] for row in outcome.results["benchmarks"]
            if row["run_type"] == "aggregate" and row["source"] == "openssl"} == pytest.approx(
        {"mean": statistics.mean(times), "median": statistics.median(times),
         "stddev": statistics.stdev(times), "ci95": 4.303 * error, "ci999": 31.6 * error},
        rel=1e-3)
    assert "its 95% interval" in outcome.stdout
    assert "99.9%" not in outcome.stdout and "_ci999" not in outcome.stdout


def test_too_few_samples_leave_the_percentile_out(p11bench):
    (row,) = measured(p11bench("null", *ONE_TASK, *BRIEF, "--concurrency=1", "--added_rtt=5ms"))
    assert "few-samples" in warning_codes(row) and "latency_p99_us" not in row


def test_a_window_shorter_than_a_request_is_extended(p11bench):
    (row,) = measured(p11bench("null", *ONE_TASK, *BRIEF, "--load=users", "--concurrency=1",
                               "--added_rtt=40ms"))
    assert "window-extended" in warning_codes(row) and row["window_us"] >= 40_000


def test_the_harness_floor_is_warned_of(p11bench):
    (row,) = measured(p11bench("null", *ONE_TASK, *BRIEF, "--concurrency=1000"))
    assert row["verified"] == "none" and "harness-floor" in warning_codes(row)


def test_fewer_workers_than_users_is_warned_of(p11bench):
    (row,) = measured(p11bench("null?workers=1", *ONE_TASK, "--load=users", "--concurrency=8",
                               "--added_rtt=5ms", "--duration=100ms"))
    assert values([row], "workers", "workers_limited_by") == [(1, "option")]
    assert "fewer-workers" in warning_codes(row)
