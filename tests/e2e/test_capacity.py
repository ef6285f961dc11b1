"""--slo and --search. Each limit is one that load on this machine cannot move across."""

import pytest

from cases import ONE_TASK, measured, values

USERS = (*ONE_TASK, "--load=users", "--duration=100ms", "--allow_busy_client")
EASY = "p1:10s"


def test_a_sweep_gives_the_best_load_within_each_limit(p11bench):
    outcome = p11bench("null", *USERS, "--concurrency=1,4", "--added_rtt=2ms",
                       f"--slo={EASY},p1:1ms", "--required_rate=1e6", "--per_person_rate=0.5",
                       "--duration=300ms")
    rows = measured(outcome, status=3)
    met, missed = outcome.results["capacity"]
    assert values([met], "met", "max_concurrency", "limited_by", "required_rate_met") == [
        (True, 4, "load-limit", False)]
    assert met["items_per_second"] == max(values(rows, "items_per_second"))
    assert met["people_supported"] == int(met["items_per_second"] * 2 + 1e-6)
    assert values([missed], "met", "limited_by", "items_per_second") == [(False, "latency", None)]
    assert "may carry more" in outcome.stdout and "No load met the limit" in outcome.stdout


def test_failed_requests_count_as_misses(p11bench, fake_hsm):
    hsm = fake_hsm("delay=1ms;fault=C_Encrypt:CKR_DEVICE_ERROR:every=2")
    outcome = p11bench(hsm.uri(), *USERS, "--concurrency=2", "--slo=p90:10s", "--duration=300ms")
    (row,) = measured(outcome, status=1)
    assert row["window_errors"] > 0
    assert values(outcome.results["capacity"], "met", "limited_by") == [(False, "errors")]


def test_overdue_unfinished_requests_count_as_misses(p11bench):
    # About three quarters of the requests that finish are within the limit.
    outcome = p11bench("null", *ONE_TASK, "--load=rate", "--rate=100000", "--concurrency=1",
                       "--added_rtt=10ms", "--duration=400ms", "--warmup=0", "--slo=p50:300ms")
    (row,) = measured(outcome, status=3)
    assert row["unfinished"] > 100 * row["requests"]
    assert values(outcome.results["capacity"], "met") == [False]


def test_a_search_grows_to_its_ceiling_and_confirms(p11bench):
    outcome = p11bench("null", *USERS, "--added_rtt=10ms", "--search", f"--slo={EASY}",
                       "--concurrency=20")
    *steps, confirming = measured(outcome)
    assert values(steps, "search", "concurrency") == [("step", 1), ("step", 8), ("step", 20)]
    assert values([confirming], "search", "concurrency") == [("confirm", 20)]
    assert values(outcome.results["capacity"], "searched", "max_concurrency", "limited_by",
                  "items_per_second") == [(True, 20, "load-limit", confirming["items_per_second"])]


def test_a_search_stops_below_what_the_device_can_serve(p11bench, fake_hsm):
    # One engine at 100 ms a call cannot keep more than three users within 350 ms.
    outcome = p11bench(fake_hsm("engines=1;delay=C_Encrypt:100ms").uri(), *USERS, "--search",
                       "--slo=p50:350ms", "--duration=500ms", "--warmup=400ms")
    rows = measured(outcome)
    (capacity,) = outcome.results["capacity"]
    assert len(rows) <= 15
    assert 1 <= capacity["max_concurrency"] < capacity["failed_level"]
    assert capacity["max_concurrency"] <= 3 and capacity["limited_by"] == "latency"
    assert ("confirm", capacity["max_concurrency"]) in values(rows, "search", "concurrency")


def test_a_search_by_rate_answers_with_a_rate(p11bench):
    outcome = p11bench("null", *ONE_TASK, "--load=rate", "--rate=100", "--search",
                       f"--slo={EASY}", "--duration=300ms")
    rows = measured(outcome)
    (capacity,) = outcome.results["capacity"]
    assert capacity["max_rate"] == rows[-1]["offered_rate"] <= 100
    assert "offered_rate" not in capacity and "max_concurrency" not in capacity


def test_a_search_that_no_load_passes(p11bench):
    outcome = p11bench("null", *USERS, "--added_rtt=5ms", "--search", "--slo=p50:1ms")
    assert set(values(measured(outcome, status=3), "concurrency")) == {1}
    assert values(outcome.results["capacity"], "met", "limited_by") == [(False, "latency")]


def test_only_busy_cores_are_the_capacity_of_a_computing_source(p11bench):
    outcome = p11bench("openssl", *USERS, "--concurrency=4096", "--think=0s,10s", f"--slo={EASY}")
    eager, thinking = measured(outcome)
    assert eager["computes_on_client"] and eager["workers_limited_by"] == "cores"
    assert thinking["cpu_utilization"] < 0.1 < eager["cpu_utilization"]
    # It is measured: other work on this machine can leave the source less than all the cores.
    cores_used = eager["cpu_time"] * eager["items_per_second"] / 1e6
    assert eager["cpu_utilization"] == pytest.approx(min(1, cores_used / eager["workers"]), 0.01)
    assert values(outcome.results["capacity"], "limited_by") == [
        "cpu" if eager["cpu_utilization"] >= 0.85 else "load-limit", "load-limit"]
