"""A sweep's capacity by the strict rule, for limits and files that have no stored answer.

tests/data/boundary_cases.json holds this to the program's own judge.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from . import units
from .grouping import distinct
from .identity import Case, Series, Work
from .limits import Limit
from .load_tests import load_test_capacity
from .model import Capacity, Point, Results, Sweep, Verdict
from .parts import PartPoints, parts_of
from .sizing import sized
from .verdicts import Requirement, failed_part, requirements_of
from .wrong_bytes import WrongBytes

_ALL_CORES_BUSY = 0.85
_UNHURRIED_SLOWDOWN = 1.25


class Judge:
    """Judges the loads of one set of results."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._parts = PartPoints(results)
        self._wrong_bytes = WrongBytes(results)
        self._failed_levels: dict[tuple[Series, Work], set[float]] = {}
        for (series, work, level), *_ in results.failed:
            self._failed_levels.setdefault((series, work), set()).add(level)
        self._stored: dict[tuple[Series, Work | None, Limit], Capacity] = {}
        sweeps = {(sweep.series, work): sweep
                  for work, own in results.sweeps_by_work().items() for sweep in own}
        for each in results.capacities:
            sweep = sweeps.get((each.series, each.work)) if each.work else None
            self._stored[each.series, each.work, each.limit] = self._brought_up_to_date(each, sweep)

    def verdict(self, point: Point, limit: Limit) -> Verdict:
        stored = self._stored.get((point.case.series, point.case.work, limit))
        if stored and not point.is_step and point.case.level in stored.verdicts:
            return stored.verdicts[point.case.level]
        return max(Verdict.ERRORS if self._has_failed(point.case) else Verdict.MET,
                   *(each.verdict for each in self.requirements(point, limit)))

    def requirements(self, point: Point, limit: Limit) -> list[Requirement]:
        return requirements_of(point, self._parts.of(point), limit)

    def capacities(self, limits: Sequence[Limit]) -> list[Capacity]:
        """At `limits`; with none, the stored answers, and the references at the stored limits."""
        stored = list(self._stored.values())
        found = self._afresh(distinct(limits)) if limits else stored
        return found + [load_test_capacity(test, limit)
                        for limit in distinct(limits or [each.limit for each in stored])
                        if limit.is_set
                        for test in self._results.load_tests]

    def _brought_up_to_date(self, stored: Capacity, sweep: Sweep | None) -> Capacity:
        """Version 0.1.0 passed loads that were not steady, and answered beside wrong bytes."""
        if stored.work and self._wrong_bytes.spoil(stored.series.source, stored.work):
            return _voided(stored)
        if sweep and any("not-steady" in point.warning_codes and level <= (stored.max_level or 0)
                         and not point.samples("checked_outputs")
                         for level, point in sweep.by_level.items()):
            return replace(self._best_of(sweep, stored.limit), searched=stored.searched,
                           required_rate=stored.required_rate,
                           per_person_rate=stored.per_person_rate)
        if sweep and stored.max_level in sweep.by_level:
            stored = replace(stored, rate_carried=_rate_carried(sweep.by_level[stored.max_level]))
        if stored.throughput_high is None and not stored.is_lower_bound:
            return replace(stored, throughput_high=stored.throughput or 0)
        return stored

    def _has_failed(self, case: Case) -> bool:
        return case.level in self._failed_levels.get((case.series, case.work), ())

    def _afresh(self, limits: Sequence[Limit]) -> list[Capacity]:
        goals = {key[:2]: each for key, each in self._stored.items()}
        found = []
        for work, sweeps in self._results.sweeps_by_work().items():
            for sweep in sweeps:
                if sweep.series.source.is_reference or work.is_part or not sweep.by_level:
                    continue
                for limit in limits:
                    capacity = (self._stored.get((sweep.series, work, limit))
                                or self._best_of(sweep, limit))
                    if goal := goals.get((sweep.series, work)):
                        capacity = replace(capacity, required_rate=goal.required_rate,
                                           per_person_rate=goal.per_person_rate,
                                           headroom=goal.headroom, spares=goal.spares)
                    found.append(capacity if capacity.sizing
                                 else sized(capacity, parts_of(sweep.points[0])))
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
        elif Verdict.NOT_STEADY in above.values():
            notes.append("a load was not steady; raise --warmup and --duration")
        if outages := sum(point.outages for point in sweep.by_level.values()):
            notes.append(f"its runs held {units.counted(outages, 'outage')}")
        blocker = next((level for level in above if above[level] >= Verdict.TOO_SLOW), None)
        blocking = sweep.by_level.get(blocker or 0)
        requirements = self.requirements(blocking, limit) if blocking else []
        users_were_held = sweep.work.load == "users" and _was_held(sweep.by_level.get(top))
        capacity = Capacity(
            sweep.series, sweep.work, limit,
            throughput=max((sweep.by_level[level].throughput for level in met), default=None),
            max_level=None if users_were_held else top or None,
            limited_by=_limited_by(sweep, top, blocker, verdicts, requirements),
            note="; ".join(notes), verdicts=verdicts, outages=outages, run=sweep.points[0].run,
            rate_carried=max((_rate_carried(sweep.by_level[level]) for level in met), default=0))
        if self._wrong_bytes.spoil(sweep.series.source, sweep.work):
            return _voided(capacity)
        if capacity.is_lower_bound:
            return capacity
        if blocker is None or verdicts[blocker].blames_client:
            return replace(capacity, throughput_high=capacity.throughput or 0)
        return replace(
            capacity, failed_level=blocker,
            failed_part=failed_part(requirements, len(parts_of(sweep.points[0]))),
            throughput_high=_throughput_below(sweep, blocker, capacity, requirements))


def _rate_carried(point: Point) -> float:
    if point.case.work.load != "rate":
        return 0
    requests = point.total("requests")
    return point.case.level * (requests / (requests + point.total("window_errors")))


def _voided(capacity: Capacity) -> Capacity:
    what = "an algorithm of this mix" if capacity.work and capacity.work.mix else "this algorithm"
    void = replace(capacity, throughput=None, max_level=None, limited_by="errors", certainty="",
                   throughput_high=0, failed_level=None, failed_part="", stored_rate_verdict="",
                   verdicts=dict.fromkeys(capacity.verdicts, Verdict.ERRORS),
                   note=f"the source gave wrong bytes for {what}")
    return sized(void) if capacity.sizing else void


def _throughput_below(sweep: Sweep, level: float, capacity: Capacity,
                      requirements: Sequence[Requirement]) -> float:
    """What the source served at a load that it failed, no lighter load will beat."""
    point = sweep.by_level.get(level)
    served, best = point.throughput if point else 0, capacity.throughput
    all_too_slow = any(each.is_all_too_slow for each in requirements
                       if each.part is None or each.verdict.blames_source)
    # If nothing queued, a lighter load would be no quicker.
    if best is None and (not point or (sweep.work.load != "rate" and level == 1) or (
            all_too_slow and served * _mean(point, "latency_mean_us") <= 1.5e6
            and all(row.steadiness != "falling-behind" for row in point.rows))):
        return 0
    if sweep.work.load != "rate":
        return max(best or 0, served)
    # A source that collapses under overload tells nothing by what it served.
    return level if served < (best or 0) else min(level, served)


def _uses_all_cores(point: Point | None) -> bool:
    return point is not None and any(
        row.computes_on_client and row.figures.get("cpu_utilization", 0) >= _ALL_CORES_BUSY
        and "client-busy" not in row.warnings for row in point.rows)


def _mean(point: Point, figure: str) -> float:
    return fmean(point.samples(figure) or [0])


def _workers_full(point: Point) -> bool:
    """All were busy, and the user could ask for more."""
    return any((row.workers_limited_by in ("option", "default", "login")
                or (not row.workers_limited_by and point.case.work.load == "rate"))
               and row.figures.get("peak_in_flight", 0) >= row.figures.get("workers", 1)
               for row in point.rows)


def _was_held(point: Point | None) -> bool:
    return point is not None and point.was_held


def _limited_by(sweep: Sweep, top: float, level: float | None,
                verdicts: dict[float, Verdict], requirements: Sequence[Requirement]) -> str:
    """What stopped `level`, the next load that failed above `top`, the largest that passed."""
    # A rate that was served was served, whatever else the client was doing.
    if top and sweep.by_level[top].disturbance and sweep.work.load != "rate":
        return "client"
    if _was_held(sweep.by_level.get(top)):
        return "load-limit"
    if level is not None and verdicts[level] is Verdict.ERRORS:
        return "errors"
    if level is not None and _was_held(sweep.by_level.get(level)):
        return "load-limit"
    if _uses_all_cores(sweep.by_level.get(top)):
        return "cpu"
    if level is None:
        return "load-limit"
    if verdicts[level].blames_client:
        return "client"
    blocker = sweep.by_level[level]
    if top and _uses_all_cores(blocker):
        return "cpu"
    service = _mean(blocker, "service_mean_us")
    if top:
        unhurried = service < _UNHURRIED_SLOWDOWN * _mean(sweep.by_level[min(sweep.by_level)],
                                                          "service_mean_us")
    else:
        # With no lighter load to go by, only the wait for a worker may be to blame.
        unhurried = (all(each.service_is_within for each in requirements)
                     and _mean(blocker, "latency_mean_us") > _UNHURRIED_SLOWDOWN * service)
    return "load-limit" if unhurried and _workers_full(blocker) else "latency"
