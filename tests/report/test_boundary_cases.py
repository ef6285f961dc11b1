"""The cases in tests/data/boundary_cases.json, which the C++ judge is held to as well."""

import json
from pathlib import Path

import pytest

from p11bench_report.limits import parse_limit
from p11bench_report.matching import nearest_baseline
from p11bench_report.ratios import peak_ratio
from synthetic import absence, capacity, results, row

CASES = json.loads((Path(__file__).parents[1] / "data" / "boundary_cases.json").read_text())
IDENTITY = ("source", "load", "concurrency", "offered_rate", "key_storage", "added_rtt_us",
            "processes", "algorithm", "operation", "api")


def named(changes):
    made = CASES["row"] | changes
    return made | {"name": "/".join(str(made.get(key)) for key in IDENTITY)}


def each(kind):
    return pytest.mark.parametrize("case", CASES[kind], ids=lambda case: case["why"])


@each("capacities")
def test_capacity(case, study):
    failed = [named({"concurrency": level, "reason": "hung"}) for level in case.get("failed", [])]
    # Its goal is taken from a stored answer at another limit.
    goal = named(case["rows"][0]) | {"slo": "p1:1ns", "met": False,
                                     "required_rate": case.get("required_rate", 1),
                                     "headroom": case.get("headroom", 0),
                                     "spares": case.get("spares", 0)}
    found = study(results(list(map(named, case["rows"])), failed=failed, capacities=[goal]),
                  slo=case["slo"])
    (answer,) = found.capacities
    assert [answer.verdicts[level].word for level in sorted(answer.verdicts)] == case["verdicts"]
    assert (answer.throughput, answer.limited_by) == (case["best"], case["limited_by"])
    if "required_rate" in case:
        assert answer.required_rate_verdict == case["required_rate_verdict"]
    for key in case.keys() & {"units_needed", "sizing", "failed_part"}:
        assert getattr(answer, key) == case[key]


@each("ratios")
def test_ratio(case, study):
    found = study(results(list(map(named, case["rows"]))))
    (sweeps,) = found.sweeps.values()
    last = next(sweep for sweep in sweeps if any(
        point.rows[0].name == named(case["rows"][-1])["name"] for point in sweep.points))
    nearest = nearest_baseline(last.series, [sweep.series for sweep in sweeps])
    ratio = peak_ratio(found.results, last, next(s for s in sweeps if s.series == nearest))
    assert (ratio.withheld or ratio.value) == case["ratio"]


def test_stored_verdicts_are_drawn_and_not_judged_again(study):
    stored = capacity(None, extra={"searched": False, "required_rate": 5,
                                   "required_rate_verdict": "unknown",
                                   "loads": [{"level": 1, "verdict": "too-slow"}]})
    found = study(results([row(load="users")], capacities=[stored]), slo="p90:250ms")
    assert found.judge.verdict(found.results.points[0], parse_limit("p90:250ms")).word == "too-slow"
    assert found.judge.verdict(found.results.points[0], parse_limit("p90:1s")).word == "met"
    assert [(each.throughput, each.required_rate_verdict) for each in found.capacities] == [
        (None, "unknown")]


def test_a_stored_ratio_is_drawn_and_not_worked_out_again(study):
    theirs, ours = row("openssl", rate=100), row(rate=50)
    peak = absence("") | {"baseline_name": theirs["name"], "ratio": 0.25}
    found = study(results([theirs, ours]) | {"peaks": [peak]})
    ((baseline, sweep),) = found.sweeps.values()
    assert peak_ratio(found.results, sweep, baseline).value == 0.25
