"""The rule by which a load meets a latency limit, and the capacity that follows from it."""

from fractions import Fraction

import pytest
from hypothesis import given, strategies

from p11bench_report.results.histogram import Histogram
from program import judged, study_of
from synthetic import absence, capacity, histogram, results, row, save, warning

FAST, SLOW = 100_000, 400_000


@pytest.fixture(scope="module")
def verdict(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdict")

    def of(latencies, errors=0, unfinished=(), code=None, slo="p90:250ms"):
        made = row(latencies=latencies, extra=(warning(code) if code else {}) | {
            "window_errors": errors, "unfinished_histogram": histogram(unfinished)})
        path = judged(folder, save(folder / "row.json", results([made])), f"--slo={slo}")
        (point,) = study_of(path).results.points
        (judgement,) = point.judgements.values()
        return judgement.verdict
    return of


def users(count, rate, latency, **extra):
    return row(rate=rate, latencies=[latency] * 100, load="users", concurrency=count, extra=extra)


@pytest.mark.parametrize("text, flags", [
    ("P90: 250 ms", ["p90:250ms"]), (" p50 : 0.5 µs ", ["p50:500ns"]), ("p99:1m30s", ["p99:90s"]),
    ("p999:800us", ["p99.9:800us"]), ("p90:250ms, P99: 1 s", ["p90:250ms", "p99:1s"]),
])
def test_limit_spellings(study, text, flags):
    assert [limit.flag for limit in study([row()], slo=text).results.limits] == flags


@pytest.mark.parametrize("text", ["p90:250", "250ms", "p100:1s", "p0:1s", "p90:0ms", "p90:-1s", ""])
def test_bad_limits(run, save, text):
    done = run("summary", save([row()]), f"--slo={text}")
    assert done.status == 2 and "--slo" in done.err


@pytest.mark.parametrize("latencies, others, expected", [
    ([FAST] * 90 + [SLOW] * 10, {}, "met"),
    ([FAST] * 89 + [SLOW] * 11, {}, "too-slow"),
    ([FAST] * 90, {"errors": 10}, "met"),
    ([FAST] * 89 + [SLOW] * 5, {"errors": 6}, "errors"),
    ([FAST] * 89, {"unfinished": [SLOW] * 11}, "too-slow"),
    ([FAST] * 89 + [SLOW] * 11, {"unfinished": [FAST] * 500}, "too-slow"),
    ([FAST] * 10, {"unfinished": [FAST] * 500}, "met"),
    ([FAST] * 9, {}, "too-few-samples"),
    ([FAST] * 100, {"code": "client-saturated"}, "client-saturated"),
    ([FAST] * 100, {"code": "drift"}, "met"),
    # 249,900 lies in a bucket that reaches above the limit.
    ([249_900] * 100, {}, "met"),
    ([249_900] * 99 + [SLOW], {}, "too-slow"),
    # One in a thousand is exact here, though not in floating point.
    ([FAST] * 999 + [SLOW], {"slo": "p99.9:250ms"}, "met"),
])
def test_rule(verdict, latencies, others, expected):
    assert verdict(latencies, **others) == expected


@given(strategies.lists(strategies.floats(1e4, 3e5), min_size=10, max_size=60))
def test_rule_is_never_more_lenient_than_the_raw_samples(verdict, latencies):
    met = verdict(latencies) == "met"
    assert not met or sum(each > 250_000 for each in latencies) * 10 <= len(latencies)
    assert met or sum(each > 250_000 * 63 / 64 for each in latencies) * 10 > len(latencies)


@given(strategies.lists(strategies.floats(0.1, 1e7), min_size=10, max_size=60),
       strategies.integers(0, 60))
def test_merged_histograms_give_the_percentile_of_all_samples(latencies, cut):
    merged = Histogram(histogram(latencies[:cut]) + histogram(latencies[cut:]))
    truth = sorted(latencies)[-(-len(latencies) * 9 // 10) - 1]
    assert merged.percentile(Fraction(90)) == pytest.approx(truth, rel=0.01)


def test_capacity_is_the_best_passing_load_and_not_the_last(study):
    rows = [users(10, 800, FAST), users(20, 700, FAST), users(30, 900, SLOW)]
    (found,) = study(rows, slo="p90:250ms").capacities
    assert (found.throughput, found.max_level, found.limited_by) == (800, 20, "latency")


@pytest.mark.parametrize("heavier, cause", [
    (users(20, 900, FAST), "load-limit"),
    (users(20, 900, FAST, window_errors=50), "errors"),
    (users(20, 900, FAST, **warning("client-saturated")), "client"),
    (users(20, 900, SLOW, computes_on_client=True, cpu_utilization=0.99), "cpu"),
    (users(20, 900, SLOW, service_mean_us=10, workers_limited_by="option"), "load-limit"),
    (users(20, 900, SLOW, service_mean_us=20, workers_limited_by="option"), "latency"),
])
def test_what_limited_it(study, heavier, cause):
    (found,) = study([users(10, 800, FAST, service_mean_us=10), heavier],
                     slo="p90:250ms").capacities
    assert found.limited_by == cause


def test_every_repetition_must_meet_the_limit(study):
    rows = [users(10, 100, FAST), users(10, 200, FAST), users(20, 900, FAST), users(20, 900, SLOW),
            users(30, 950, FAST)]
    failed = [absence("hung", load="users", concurrency=30)]
    (found,) = study(results(rows, failed=failed), slo="p90:250ms").capacities
    assert (found.throughput, found.max_level) == (150, 10)


def test_search_steps_do_not_count_and_the_searched_answer_stands(study):
    rows = [users(90, 999, FAST, search="step"), users(48, 200, FAST, search="confirm")]
    document = results(rows, capacities=[capacity(200, extra={"per_person_rate": 0.1})])
    same, looser, tighter = study(document, slo="p90:250ms,p90:1s,p90:1ms").capacities
    assert (same.throughput, same.limited_by, same.searched) == (200, "latency", True)
    assert (looser.throughput, looser.is_lower_bound, looser.people_supported) == (200, True, 2000)
    assert tighter.throughput is None
