"""A reference's failures count as misses, and "met" is said only where its file proves it."""

import math
from fractions import Fraction

import pytest
from hypothesis import given, settings, strategies

from p11bench_report.results.limits import Limit, parse_limit
from p11bench_report.references.load_tests import judge_load, load_test_capacity
from p11bench_report.references.reader import read_reference
from p11bench_report.references.model import LoadPoint, LoadTest, Quantile

HEADER = "series,users,throughput_per_s,errors_per_s,latency_ms,percentile\n"


@pytest.fixture
def table(tmp_path):
    def write(*rows):
        (tmp_path / "lab.csv").write_text(HEADER + "".join(f"lab,{row}\n" for row in rows))
        return tmp_path / "lab.csv"
    return write


@pytest.fixture
def capacity(table):
    def judge(*rows):
        (test,) = read_reference(table(*rows)).load_tests
        return load_test_capacity(test, parse_limit("p90:250ms"))
    return judge


@pytest.mark.parametrize("rows, throughput, limited_by, note", [
    (["5,0,100,1,p90"], None, "errors", "every request failed"),
    (["5,0,,1,p90"], None, "errors", "no request succeeded"),
    (["5,80,20,1,p90"], None, "errors", "20% of requests failed"),
    (["5,50,0,9,p90", "9,80,20,9,p90"], 50, "errors", "at 9 users, 20% of requests failed"),
    (["5,50,0,9,p90", "9,99,1,300,p90"], 50, "latency", ""),
    (["5,95,5,9,p95"], 95, "load-limit", ""),
    (["5,0.9,0.1,9,max"], 0.9, "load-limit", ""),
    (["5,95,5,9,p90", "5,95,,20,p99"], 95, "load-limit", ""),
    (["5,100,,9,p99"], 100, "load-limit", ""),
    (["5,100,,300,p50"], None, "latency", ""),
    (["5,100,,250,p90"], 100, "load-limit", ""),
])
def test_failures_and_slow_requests_share_one_allowance(capacity, rows, throughput, limited_by,
                                                        note):
    found = capacity(*rows)
    assert (found.judged, found.throughput, found.limited_by, found.note) == (
        True, throughput, limited_by, note)


@pytest.mark.parametrize("row, note", [
    ("5,95,5,9,p90", "5% of requests failed, and the file cannot show that few enough others"),
    ("5,94,6,9,p95", "its latency is p95, which cannot settle p90"),
    ("5,100,0,300,p99", "its latency is p99, which cannot settle p90"),
])
def test_what_the_file_cannot_tell_is_not_judged(capacity, row, note):
    found = capacity(row)
    assert (found.judged, found.throughput, found.limited_by) == (False, None, "")
    assert found.note.startswith(note)


def test_a_faster_load_that_is_not_judged_makes_a_lower_bound(capacity):
    found = capacity("5,50,0,9,p90", "9,95,5,9,p90", "20,99,0,900,p90")
    assert (found.throughput, found.max_level, found.is_lower_bound) == (50, 5, True)
    assert found.note.startswith("at 9 users, 5% of requests failed")


def test_the_section_shows_the_failures(content, table):
    report = content(references=[table("5,50,0,9,p90", "9,80,20,9,p90")], slo="p90:250ms")
    (row,) = report.rows("Load tests made elsewhere")
    assert (row["Most failed"].text, row["Most failed"].note) == ("20%", "20.0/s at 9 users")
    (line,) = report.charts("p90 latency against throughput")[0].lines
    assert (line.label, line.ringed) == ("lab, with failures", (50, 9000))


@settings(max_examples=400)
@given(strategies.integers(1, 300), strategies.integers(0, 30), strategies.integers(0, 15),
       strategies.integers(0, 15), strategies.integers(0, 15),
       strategies.sets(strategies.tuples(strategies.sampled_from([50, 80, 90, 95, 99, 100]),
                                         strategies.booleans()), min_size=1))
def test_no_verdict_contradicts_the_requests_themselves(quick, slow, quick_failures, slow_failures,
                                                        dropped, given_percentiles):
    successes = [1] * quick + [9] * slow
    timed = {True: successes, False: sorted(successes + [1] * quick_failures + [9] * slow_failures)}
    point = LoadPoint(1, quick + slow, tuple(
        Quantile(Fraction(percent), timed[own][math.ceil(len(timed[own]) * Fraction(percent, 100))
                                               - 1], own)
        for percent, own in given_percentiles), quick_failures + slow_failures, dropped)
    misses = slow + quick_failures + slow_failures + dropped
    outcome = judge_load(LoadTest(None, [point]), point, Limit(Fraction(90), 5)).outcome
    assert outcome == "unknown" or (outcome == "met") == (10 * misses <= misses + quick)
