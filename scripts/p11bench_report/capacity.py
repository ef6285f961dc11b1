"""The strict rule of docs/results.md, for limits and files that have no stored verdict.

tests/data/boundary_cases.json holds this to the program's own judge.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from .histogram import enough_samples
from .limits import Limit, percentile_name
from .model import (Capacity, Case, LoadTest, Point, Record, Results, Series, Sweep, Verdict, Work,
                    distinct)

_ALL_CORES_BUSY = 0.85
_UNHURRIED_SLOWDOWN = 1.25


def judge_row(row: Record, limit: Limit) -> Verdict:
    if "client-saturated" in row.warnings:
        return Verdict.CLIENT_SATURATED
    overdue = row.unfinished_ages.reaching_above(limit.latency_us)
    slow = overdue
    if row.figures.get("latency_max_us", float("inf")) > limit.latency_us:
        slow += row.latencies.reaching_above(limit.latency_us)
    requests, errors = int(row.figures["requests"]), int(row.figures.get("window_errors", 0))
    total = requests + errors + overdue
    allowed = total * (100 - limit.percent) / 100
    if slow > allowed:
        return Verdict.TOO_SLOW
    if slow + errors > allowed:
        return Verdict.ERRORS
    # Requests missing from the histogram are not known to have been fast.
    if not enough_samples(total, limit.percent) or row.latencies.total < requests:
        return Verdict.TOO_FEW_SAMPLES
    return Verdict.MET


class Judge:
    """Judges the loads of one set of results."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._stored = {(each.series, each.work, each.limit): each for each in results.capacities}
        self._failed_levels: dict[tuple[Series, Work], set[float]] = {}
        for (series, work, level), _, _ in results.failed:
            self._failed_levels.setdefault((series, work), set()).add(level)

    def verdict(self, point: Point, limit: Limit) -> Verdict:
        stored = self._stored.get((point.case.series, point.case.work, limit))
        if stored and not point.is_step and point.case.level in stored.verdicts:
            return stored.verdicts[point.case.level]
        return max(Verdict.ERRORS if self._has_failed(point.case) else Verdict.MET,
                   *(judge_row(row, limit) for row in point.rows))

    def capacities(self, limits: Sequence[Limit]) -> list[Capacity]:
        """At `limits`; with none, the stored answers, and the references at the stored limits."""
        stored = self._results.capacities
        found = self._afresh(distinct(limits)) if limits else list(stored)
        return found + [load_test_capacity(test, limit)
                        for limit in distinct(limits or [each.limit for each in stored])
                        for test in self._results.load_tests]

    def _has_failed(self, case: Case) -> bool:
        return case.level in self._failed_levels.get((case.series, case.work), ())

    def _afresh(self, limits: Sequence[Limit]) -> list[Capacity]:
        goals = {key[:2]: each for key, each in self._stored.items()}
        found = []
        for work, sweeps in self._results.sweeps_by_work().items():
            for sweep in sweeps:
                if sweep.series.source.is_reference or not sweep.by_level:
                    continue
                for limit in limits:
                    capacity = (self._stored.get((sweep.series, work, limit))
                                or self._best_of(sweep, limit))
                    if goal := goals.get((sweep.series, work)):
                        capacity = replace(capacity, required_rate=goal.required_rate,
                                           per_person_rate=goal.per_person_rate)
                    found.append(capacity)
        return found

    def _best_of(self, sweep: Sweep, limit: Limit) -> Capacity:
        verdicts = dict.fromkeys(self._failed_levels.get((sweep.series, sweep.work), ()),
                                 Verdict.ERRORS)
        verdicts |= {level: self.verdict(point, limit) for level, point in sweep.by_level.items()}
        met = [level for level, verdict in verdicts.items() if verdict is Verdict.MET]
        top = max(met, default=0)
        above = {level: verdicts[level] for level in sorted(verdicts) if level > top}
        notes = []
        if sweep.searched:
            notes.append("the loads were not searched for this limit")
        if Verdict.TOO_FEW_SAMPLES in above.values():
            notes.append("a load had too few requests for this percentile; raise --duration")
        return Capacity(
            sweep.series, sweep.work, limit,
            throughput=max((sweep.by_level[level].throughput for level in met), default=None),
            max_level=top or None, limited_by=_limited_by(sweep, top, above),
            note="; ".join(notes), verdicts=verdicts)


def _uses_all_cores(point: Point | None) -> bool:
    return point is not None and any(
        row.computes_on_client and row.figures.get("cpu_utilization", 0) >= _ALL_CORES_BUSY
        for row in point.rows)


def _queued_for_workers(point: Point, lightest: Point) -> bool:
    """Requests waited for a worker while the source itself had not slowed down."""
    service, unloaded = (fmean(each.samples("service_mean_us") or [0])
                         for each in (point, lightest))
    return service < _UNHURRIED_SLOWDOWN * unloaded and any(
        (row.workers_limited_by in ("option", "default")
         or (not row.workers_limited_by and point.case.work.load == "rate"))
        and row.figures.get("peak_in_flight", 0) >= row.figures.get("workers", 1)
        for row in point.rows)


def _limited_by(sweep: Sweep, top: float, above: dict[float, Verdict]) -> str:
    """What stopped the next load above `top`, the largest that met the limit."""
    level = next((level for level in above if above[level] > Verdict.TOO_FEW_SAMPLES), None)
    if level is not None and above[level] is Verdict.ERRORS:
        return "errors"
    if _uses_all_cores(sweep.by_level.get(top)):
        return "cpu"
    if level is None:
        return "load-limit"
    if above[level] is Verdict.CLIENT_SATURATED:
        return "client"
    if top and _uses_all_cores(sweep.by_level[level]):
        return "cpu"
    lightest = sweep.by_level[min(sweep.by_level)]
    if top and _queued_for_workers(sweep.by_level[level], lightest):
        return "load-limit"
    return "latency"


def load_test_capacity(test: LoadTest, limit: Limit) -> Capacity:
    """The best throughput among the rows whose latency is within the limit."""
    capacity = Capacity(Series(test.source), None, limit)
    if test.percent is not None and test.percent != limit.percent:
        return replace(capacity, judged=False,
                       note=f"its latency is {percentile_name(test.percent)}")
    met = [point for point in test.points if point.latency_us <= limit.latency_us]
    return replace(
        capacity,
        throughput=max((point.throughput for point in met), default=None),
        max_level=max((point.users for point in met), default=None),
        limited_by="load-limit" if test.points[-1] in met else "latency",
        note="" if test.percent else f"latency taken to be {percentile_name(limit.percent)}")
