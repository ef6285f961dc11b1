from fractions import Fraction

import pytest
from hypothesis import given, strategies

from p11bench_report.histogram import Histogram
from p11bench_report.inputs import InputError
from p11bench_report.limits import Limit, parse_limit, parse_limits
from p11bench_report.model import Record, Verdict
from p11bench_report.verdicts import judge_row
from synthetic import absence, capacity, histogram, results, row, warning

FAST, SLOW = 100_000, 400_000
P90 = parse_limit("p90:250ms")


def make_row(latencies, errors=0, unfinished=(), warnings=()):
    figures = {"requests": len(latencies), "window_errors": errors,
               "latency_max_us": max(latencies)}
    return Record("", figures, Histogram(histogram(latencies)), Histogram(histogram(unfinished)),
                  warnings=dict.fromkeys(warnings, ""))


def users(count, rate, latency, **extra):
    return row(rate=rate, latencies=[latency] * 100, load="users", concurrency=count, extra=extra)


@pytest.mark.parametrize("text, percent, latency_us", [
    ("p90:250ms", "90", 250_000), ("P90: 250 ms", "90", 250_000), ("p99.9:1s", "99.9", 1e6),
    (" p50 : 0.5 µs ", "50", 0.5), ("p99:1m30s", "99", 9e7), ("p999:800us", "99.9", 800),
])
def test_limit_spellings(text, percent, latency_us):
    limit = parse_limit(text)
    assert limit == Limit(Fraction(percent), latency_us)
    assert parse_limit(limit.flag) == limit


def test_list_of_limits():
    assert [limit.flag for limit in parse_limits("p90:250ms, P99: 1 s")] == ["p90:250ms", "p99:1s"]


@pytest.mark.parametrize("text, cause", [
    ("p90:250", "its unit"), ("250ms", "a percentile"), ("p100:1s", "below 100"),
    ("p0:1s", "above 0"), ("p90:0ms", "above zero"), ("p90:-1s", "not a limit"),
    ("", "not a limit"),
])
def test_bad_limits(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_limits(text)


@pytest.mark.parametrize("made, verdict", [
    (make_row([FAST] * 90 + [SLOW] * 10), Verdict.MET),
    (make_row([FAST] * 89 + [SLOW] * 11), Verdict.TOO_SLOW),
    (make_row([FAST] * 90, errors=10), Verdict.MET),
    (make_row([FAST] * 89 + [SLOW] * 5, errors=6), Verdict.ERRORS),
    (make_row([FAST] * 89, unfinished=[SLOW] * 11), Verdict.TOO_SLOW),
    (make_row([FAST] * 89 + [SLOW] * 11, unfinished=[FAST] * 500), Verdict.TOO_SLOW),
    (make_row([FAST] * 10, unfinished=[FAST] * 500), Verdict.MET),
    (make_row([FAST] * 9), Verdict.TOO_FEW_SAMPLES),
    (make_row([FAST] * 100, warnings=["client-saturated"]), Verdict.CLIENT_SATURATED),
    (make_row([FAST] * 100, warnings=["drift"]), Verdict.MET),
    # 249,900 lies in a bucket that reaches above the limit.
    (make_row([249_900] * 100), Verdict.MET),
    (make_row([249_900] * 99 + [SLOW]), Verdict.TOO_SLOW),
])
def test_rule(made, verdict):
    assert judge_row(made, P90) is verdict


def test_rule_is_exact_where_floats_are_not():
    assert judge_row(make_row([FAST] * 999 + [SLOW]), parse_limit("p99.9:250ms")) is Verdict.MET


@given(strategies.lists(strategies.floats(1e4, 3e5), min_size=10, max_size=60))
def test_rule_is_never_more_lenient_than_the_raw_samples(latencies):
    met = judge_row(make_row(latencies), P90) is Verdict.MET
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
