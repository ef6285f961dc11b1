"""The gate and a trend pass no slower or failing device, whatever else went wrong in its run."""

import json

import pytest

from synthetic import absence, capacity, in_turns, repeated, results, row

NAME = "hsm/aes-gcm/encrypt/bits:256/bytes:64/burst:"
JITTER = [1, 1.01, 0.99, 1.005, 0.995] * 2


def ten(rate, busy=(), wait=0.5, **fields):
    """The repetitions in `busy` waited for a core for that share of their time."""
    rows = repeated([rate * share * (1 - wait * (index in busy))
                     for index, share in enumerate(JITTER)], **fields)
    return [each | {"client_busy": True, "core_wait_share": wait} if index in busy else each
            for index, each in enumerate(rows)]


def stopped(rows, size):
    return results(rows, complete=False, failed=[{
        "name": "hsm/stop_if", "source": "hsm", "cause": "stop-if", "stopped_in": f"{NAME}{size}",
        "reason": "41% of its requests failed"}])


@pytest.fixture
def gate(run, save):
    def judge(base, new):
        sides = save(base, "base.json"), save(new, "new.json")
        done = run("compare", *sides, "--format=json")
        return done.status, json.loads(done.out)
    return judge


@pytest.fixture
def trend(run, save):
    """Of four usual nights, and then the last."""
    def judge(usual, last):
        nights = [results(each) if isinstance(each, list) else each for each in (usual, last)]
        paths = [save(night | {"context": night["context"] | {"date": f"2026-03-0{day}T02:00:00Z"}},
                      f"{day}.json") for day, night in enumerate(nights[:1] * 4 + nights[1:], 1)]
        done = run("summary", "--trend", "--fail_on=creep", *paths)
        return done.status, done.out
    return judge


@pytest.mark.parametrize("rate, status", [(500, 3), (900, 3), (1000, 0)])
def test_a_spoiled_repetition_is_left_out_and_the_rest_decide(gate, trend, rate, status):
    sides = ten(1000), ten(rate, busy=[3], wait=0.9)
    found_status, found = gate(*sides)
    assert (found_status, found["counts"]["inconclusive"]) == (status, 0)
    assert found["figures"][0]["ratio"] == pytest.approx(rate / 1000, rel=0.01)
    assert trend(*sides)[0] == status


@pytest.mark.parametrize("rate, wait, status", [
    (100, 0.5, 3), (100, 0.8, 3), (800, 0.1, 3), (1000, 0.5, 2)])
def test_a_busy_client_excuses_only_its_wait_for_a_core(gate, rate, wait, status):
    assert gate(ten(1000), ten(rate, range(10), wait))[0] == status


def test_ten_times_slower_fails_though_both_runs_were_busy(gate, trend):
    sides = ten(1000, range(10)), ten(100, range(10))
    assert gate(*sides)[0] == trend(*sides)[0] == 3


@pytest.mark.parametrize("new", [
    stopped(ten(1000), 50),
    stopped(ten(1000) + ten(1000, concurrency=50)[:2], 50),
    results(ten(1000), complete=False, failed=[{
        "name": "hsm/stop_if", "source": "hsm",
        "reason": f"in {NAME}50, 41% of the requests failed, and --stop_if allows 1%"}]),
    ten(1000) + ten(1000, concurrency=50, extra={"errors": 70, "window_errors": 70}),
], ids=["stopped", "stopped later", "stopped, in an older file", "failed requests"])
def test_a_case_that_broke_is_now_failing(gate, trend, new):
    base = ten(1000) + ten(1000, concurrency=50)
    status, found = gate(base, new)
    assert (status, [each["name"] for each in found["now_failing"]]) == (3, [f"{NAME}50"])
    status, text = trend(base, new)
    assert status == 3 and "hsm now fails" in text


@pytest.mark.parametrize("errors, status", [(2, 0), (3, 0), (70, 3)])
def test_failures_that_base_had_too_count_only_if_there_are_clearly_more(gate, errors, status):
    assert gate(*(ten(1000, extra={"errors": count}) for count in (2, errors)))[0] == status


@pytest.mark.parametrize("rates, status", [([500, 1100, 800], 2), ([700, 1300, 1000], 0)])
def test_a_gate_that_decides_nothing_does_not_say_pass(run, save, rates, status):
    sides = save(repeated([990, 1000, 1010]), "base.json"), save(repeated(rates), "new.json")
    for form in ("text", "markdown", "junit"):
        done = run("compare", *sides, "--metrics=items_per_second", f"--format={form}")
        assert done.status == status and "UNDECIDED" in done.out and "PASS" not in done.out


@pytest.mark.parametrize("time_us, status", [(1080, 2), (10_000, 3)])
def test_with_too_few_turns_for_an_interval_only_a_gross_change_counts(run, save, time_us, status):
    path = save([in_turns("old", [800, 1200]), in_turns("new", [0.8 * time_us, 1.2 * time_us])])
    done = run("compare", f"{path}:old", f"{path}:new", "--metrics=items_per_second")
    assert done.status == status and "too few turns" in done.out


def test_rare_late_answers_do_not_widen_the_intervals_of_other_figures(gate):
    def with_late(spoiled):
        return [each | {"items_per_second": 300} if index in spoiled else each
                for index, each in enumerate(ten(1000))]

    status, found = gate(with_late([2, 7]), with_late([0, 4, 5]))
    assert (status, [each["verdict"] for each in found["figures"]]) == (
        0, ["inconclusive", "within-threshold"])


def test_a_repetition_too_short_for_a_percentile_loses_its_case_nothing(run, save):
    late = row(rate=990, latencies=[1000] * 5 + [200_000])
    new = ten(1000)[:9] + [late | {"repetition_index": 9, "repetitions": 10}]
    done = run("compare", save(ten(1000), "base.json"), save(new, "new.json"), "--fail_on=missing")
    assert done.status == 0 and "2 within the threshold" in done.out


def test_one_clean_repetition_is_not_taken_for_exact(gate):
    base, new = ([each | {"client_busy": index > 0} for index, each in enumerate(repeated(rates))]
                 for rates in ([1080, 950, 1020, 930, 1020], [930, 1080, 950, 1020, 1020]))
    assert gate(base, new)[0] == 0


@pytest.mark.parametrize("clean", [1, 2])
def test_repetitions_far_slower_than_their_wait_explains_are_not_left_out(gate, clean):
    assert gate(ten(1000), ten(1000)[:clean] + ten(100, range(10), 0.05)[clean:])[0] == 3


def test_a_throughput_that_the_load_set_decides_nothing(gate):
    def offered(*latencies):
        return [row(rate=300, latencies=[each] * 100, load="rate", offered_rate=300)
                | {"repetition_index": index} for index, each in enumerate(latencies)]

    assert gate(offered(5000, 5500, 4500), offered(6000, 7000, 5000))[0] == 2
    assert gate(offered(5000, 5001, 5002), offered(5001, 5000, 5002))[1]["decided"]


@pytest.mark.parametrize("section", ["failed", "skipped"])
def test_a_search_that_ends_at_its_first_step_is_now_failing_in_a_trend(trend, section):
    status, text = trend(results([], capacities=[capacity(4000)]),
                         results([], **{section: [absence("no GCM", load="users")]}))
    assert status == 3 and "hsm now fails" in text
