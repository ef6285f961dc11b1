"""Sources that take turns, and the intervals that their ratios get."""

import pathlib
import re
import signal

import pytest

from cases import ONE_TASK, measured, refusal, values, warning_codes

TWO = ("a=null", "b=null", *ONE_TASK, "--allow_busy_client")


def pair(fake_hsm, ours, theirs="delay=1ms"):
    """Two fake devices, and the sources that name them."""
    devices = fake_hsm(theirs), fake_hsm(ours)
    return devices, [device.uri(name=name) for name, device in zip("ab", devices)]


@pytest.mark.parametrize("load", ["burst", "users"])
def test_a_slower_device_is_found_slower_in_words_and_fields(p11bench, fake_hsm, load):
    _, sources = pair(fake_hsm, "delay=5ms")
    outcome = p11bench(*sources, *ONE_TASK, f"--load={load}", "--concurrency=1", "--duration=1s",
                       "--repetitions=2", "--allow_busy_client")
    measured(outcome)
    (comparison,) = outcome.results["comparisons"]
    assert (comparison["source"], comparison["baseline"]) == ("b", "a")
    assert comparison["ratio_low"] < comparison["ratio"] < comparison["ratio_high"]
    # A machine that stalls can leave the interval wide, but not on the wrong side.
    assert comparison["ratio"] < 1
    assert comparison["verdict"] == ("slower" if comparison["ratio_high"] < 1 else "unclear")
    assert re.search(r"b against a: (.* slower|no difference found)", outcome.stdout)


def test_turns_make_one_row_that_counts_every_request(p11bench, fake_hsm):
    devices, sources = pair(fake_hsm, "", "")
    flags = (*sources, *ONE_TASK, "--concurrency=3", "--warmup=0")
    rows = measured(p11bench(*flags, "--benchmark_min_time=40x"))
    in_turns = [device.count("C_Encrypt") for device in devices]
    assert values(rows, "requests", "iterations", "checked_outputs") == [(120, 40, 120)] * 2
    assert rows[0]["turn_set"] == rows[1]["turn_set"] and rows[0]["turns"] >= 10
    for row in rows:
        assert sum(batch[0] for batch in row["turn_batches"]) == 120
    assert [device.count("logins_good") for device in devices] == [1, 1]

    measured(p11bench(*flags, "--benchmark_min_time=40x", "--interleave=off"))
    assert [device.count("C_Encrypt") for device in devices] == [2 * each for each in in_turns]


def test_a_waiting_runner_sleeps(p11bench, fake_hsm):
    hung = fake_hsm("fault=C_Encrypt:hang:after=500")
    run = p11bench.start("openssl", hung.uri(), *ONE_TASK, "--concurrency=10", "--duration=1h",
                         "--timeout=5m")
    run.wait_until(lambda: hung.count("faults_fired") > 0)

    def states():
        return [path.read_text().rpartition(")")[2].split()[0] for child in run.children()
                for path in pathlib.Path(f"/proc/{child}/task").glob("*/stat")]

    # A thread that polled would never be seen asleep.
    run.wait_until(lambda: set(states()) == {"S"})
    assert run.results()["benchmarks"] == []


@pytest.mark.parametrize("flags", [
    ["--interleave=off"], ["--slo=p50:10s"], ["--load=users", "--think=1us", "--added_rtt=1ms"],
    ["--load=rate", "--rate=1000000000"]])
def test_unbroken_cases_get_their_interval_from_repetitions(p11bench, flags):
    command = (*TWO, "--concurrency=1", "--duration=30ms", *flags)
    once, thrice = p11bench(*command), p11bench(*command, "--repetitions=3")
    for outcome in (once, thrice):
        assert not any("turns" in row for row in outcome.results["benchmarks"])
    assert values(once.results["comparisons"], "no_interval", "ratio_low", "verdict") == [
        ("measured-apart", None, "unclear")]
    assert "--repetitions=5 to get a 95% interval" in once.stdout
    assert "ratio_low" in thrice.results["comparisons"][0]


def test_a_burst_that_is_too_slow_says_so_in_place_of_an_interval(p11bench, fake_hsm):
    _, sources = pair(fake_hsm, "engines=1;delay=20ms")
    outcome = p11bench(*sources, *ONE_TASK, "--concurrency=20")
    assert values(measured(outcome), "requests")[1] == 20
    assert values(outcome.results["comparisons"], "no_interval", "verdict") == [
        ("too-few-turns", "unclear")]
    assert "(too few turns)" in outcome.stdout


def test_sources_that_compute_here_take_turns_at_their_peaks(p11bench):
    outcome = p11bench(*TWO, "--concurrency=1,8")
    assert len(measured(outcome)) == 4
    held = [run for run in outcome.results["peak_runs"] if run["search"] == "peak"]
    assert values(held, "source", "load") == [("a", "users"), ("b", "users")]
    # Other work on this machine can unsettle the turns. The row then says that it gave them up.
    for run in held:
        gave_up = any("took turns with the others" in each["message"] for each in run["warnings"])
        assert gave_up != ("turn_set" in run)
    assert len({run["turn_set"] for run in held if "turn_set" in run}) <= 1
    peak = outcome.results["peaks"][1]
    assert peak["ratio_low"] < peak["ratio"] < peak["ratio_high"]


def test_several_processes_take_their_turns_together(p11bench):
    rows = measured(p11bench("a=null?processes=2", "b=null", *ONE_TASK, "--concurrency=4",
                             "--added_rtt=1ms", "--warmup=0", "--benchmark_min_time=20x"))
    assert values(rows, "requests", "workers") == [(80, 4)] * 2
    assert rows[0]["turns"] == rows[1]["turns"] > 1


def test_sources_that_compete_for_a_tokens_sessions_are_measured_one_by_one(p11bench, fake_hsm):
    device = fake_hsm("max-sessions=4")
    rows = measured(p11bench(device.uri(name="a"), device.uri(name="b"), *ONE_TASK,
                             "--concurrency=8", "--duration=20ms"))
    assert values(rows, "turns") == [None, None]


@pytest.mark.parametrize("fault, reason", [("crash", "SIGSEGV"), ("corrupt", "wrong bytes")])
def test_a_fault_in_a_later_turn_costs_only_that_source(p11bench, fake_hsm, fault, reason):
    _, sources = pair(fake_hsm, f"fault=C_Encrypt:{fault}:after=100", "")
    outcome = p11bench(*sources, *ONE_TASK, "--concurrency=2", "--warmup=0",
                       "--benchmark_min_time=200x")
    assert values(measured(outcome, status=1), "source", "requests") == [("a", 400)]
    (failure,) = outcome.results["failed"]
    assert failure["source"] == "b" and reason in failure["reason"]
    assert outcome.results["comparisons"] == []


def test_every_failed_request_is_reported_even_outside_a_row(p11bench, fake_hsm):
    (_, device), sources = pair(fake_hsm, "fault=C_Encrypt:CKR_DEVICE_ERROR:after=20:times=1", "")
    outcome = p11bench(*sources, *ONE_TASK, "--load=users", "--concurrency=2", "--duration=200ms")
    assert values(measured(outcome, status=1), "errors") == [0, 1]
    assert device.count("faults_fired") == 1


def test_failed_requests_are_not_shown_as_added_time(p11bench, fake_hsm):
    _, sources = pair(fake_hsm, "delay=1ms;fault=C_Encrypt:CKR_DEVICE_ERROR:after=50:every=2")
    outcome = p11bench(*sources, *ONE_TASK, "--concurrency=10", "--benchmark_min_time=100x",
                       "--repetitions=2", "--allow_busy_client", "--out=r.json")
    (comparison,) = outcome.results["comparisons"]
    assert "ratio_low" in comparison
    assert "added_time_us" not in comparison
    lines = p11bench("compare", "r.json:a", "r.json:b").stdout.splitlines()
    (line,) = [line for line in lines if "items_per_second" in line]
    assert not re.search("adds|saves", line)


def test_an_interrupted_case_is_dropped_on_both_sides_and_resumed_in_turns(p11bench, fake_hsm):
    (_, device), sources = pair(fake_hsm, "delay=1ms")
    command = (*sources, *ONE_TASK, "--concurrency=1", "--benchmark_min_time=1000x", "--out=r.json")
    run = p11bench.start(*command)
    run.wait_until(lambda: device.count("C_Encrypt") > 50)
    run.process.send_signal(signal.SIGINT)
    stopped = run.wait()
    assert (stopped.status, stopped.results["benchmarks"]) == (130, [])
    assert device.count("live_session_objects") == 0
    assert values(measured(p11bench(*command, "--resume")), "requests") == [1000, 1000]


@pytest.mark.parametrize("flags", [[], ["--interleave=off"]])
def test_precision_goes_on_until_the_ratio_is_that_well_known(p11bench, flags):
    outcome = p11bench(*TWO, "--concurrency=1", "--duration=10ms", "--precision=25%", *flags)
    rows = measured(outcome)
    (comparison,) = outcome.results["comparisons"]
    assert comparison["ratio_high"] / comparison["ratio"] <= 1.25
    assert len(rows) >= 8 if flags else rows[0]["turns"] >= 5
    assert "imprecise" not in warning_codes(rows[-1])


def test_precision_with_one_source_is_that_of_its_throughput(p11bench):
    (row,) = measured(p11bench("null", *ONE_TASK, "--concurrency=1", "--precision=20%"))
    assert row["items_per_second_low"] < row["items_per_second"] < row["items_per_second_high"]
    assert row["items_per_second_high"] / row["items_per_second"] <= 1.2


def test_a_precision_that_is_out_of_reach_stops_and_says_so(p11bench):
    outcome = p11bench(*TWO, "--concurrency=1", "--precision=0.01%", "--max_duration=200ms")
    assert ["imprecise" in warning_codes(row) for row in measured(outcome)] == [False, True]
    assert "more time will not reach --precision" in outcome.stdout


def test_precision_says_that_a_rate_which_is_kept_up_with_has_no_ratio(p11bench):
    outcome = p11bench(*TWO, "--load=rate", "--rate=10", "--duration=500ms", "--precision=1%")
    assert "--precision has nothing to narrow" in outcome.stdout


@pytest.mark.parametrize("flag", [
    "--precision=1", "--precision=0%", "--precision=-1%", "--precision=nan%", "--interleave=on",
    "--max_duration=0", "--time_budget=2"])
def test_bad_values_are_refused_by_name(p11bench, flag):
    assert flag.partition("=")[0] in refusal(p11bench(*TWO, flag))
