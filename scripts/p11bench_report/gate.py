"""Decides what changed between two sets of results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from statistics import fmean
from typing import TypeVar

from .capacity import Judge
from .changes import Change, Drift, change_of
from .intervals import Estimate
from .labels import case_label, series_label, work_label
from .matching import compatible, row_differences, series_differences
from .model import (THROUGHPUT, TIME, Capacity, Case, Point, Results, Series, Source, Work,
                    distinct, group_by)
from .pairing import BATCHED, difference_of, has_true_time
from .results_file import RATES

Entry = TypeVar("Entry", "_Outcome", "_Search")

_HELD = "--max_rate held the load back, so its figures are not the source's"


class Finding(Enum):
    REGRESSION = "REGRESSION"
    INCONCLUSIVE = "inconclusive"
    IMPROVED = "improved"
    UNCHANGED = "within threshold"


@dataclass
class Difference:
    """One metric of one case on both sides."""

    series: str
    case: str
    metric: str
    base: float
    new: float
    change: Change
    added_us: Estimate | None  # To the time of a burst or a request.
    lower_bounds: tuple[bool, bool]  # Of BASE's figure, and of NEW's.
    disturbed: tuple[bool, bool]  # The client may have made it worse than it is.
    had_outage: tuple[bool, bool]
    verdict: Finding = Finding.INCONCLUSIVE


@dataclass
class Findings:
    differences: list[Difference] = field(default_factory=list)
    newly_failing: list[str] = field(default_factory=list)
    only_in_base: list[str] = field(default_factory=list)
    only_in_new: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def count(self, verdict: Finding) -> int:
        return sum(difference.verdict is verdict for difference in self.differences)

    @property
    def regressed(self) -> bool:
        return bool(self.newly_failing or self.count(Finding.REGRESSION))


@dataclass(eq=False)
class _Outcome:
    """What became of a case on one side. Some repetitions may be measured and others fail."""

    series: Series
    key: object
    label: str
    work: Work
    point: Point | None = None
    failure: str = ""
    skip: str = ""

    def __str__(self) -> str:
        state = (f" (fails: {self.failure})" if self.failure
                 else f" (skipped: {self.skip})" if self.skip else "")
        return f"{series_label(self.series)}: {self.label}{state}"


@dataclass(eq=False)
class _Search:
    series: Series
    key: object
    label: str
    capacity: Capacity
    point: Point | None  # The run that gave the answer, if the file has it.
    disturbed: bool
    was_capped: bool  # By --max_rate.

    def __str__(self) -> str:
        return f"{series_label(self.series)}: {self.label}"


def judge(change: Change, metric: str, threshold: float, figures: int = 1) -> Finding:
    """A change counts only if its whole interval lies beyond the threshold.

    Among many `figures` some would do so by chance, so that interval is widened for their number.
    """
    def slowdowns(confidence: float) -> list[float]:
        ratio, interval = change.at(confidence)
        sign = -1 if metric in RATES else 1
        # Rounded, so that a change of exactly the threshold is not beyond it.
        return sorted(round(sign * (bound - 1), 12) for bound in interval or (ratio, ratio))

    least, most = slowdowns(1 - 0.05 / figures)
    if least > threshold:
        return Finding.REGRESSION
    if most < -threshold:
        return Finding.IMPROVED
    return Finding.INCONCLUSIVE if slowdowns(0.95)[1] > threshold else Finding.UNCHANGED


def _is_gated(work: Work, metric: str) -> bool:
    """A part or a step has only its latency, which for a mix stands in place of the whole's.

    The whole's percentiles jump between its quick and slow parts as their shares wander.
    """
    is_latency = metric.startswith(("latency_", "service_"))
    if work.is_part:
        return is_latency or (metric == TIME and work.load != "burst")
    return not (work.mix and is_latency)


def _added_time(base: Point, new: Point, metric: str, drift: Drift) -> Estimate | None:
    figure = TIME if metric in RATES else metric
    if figure not in BATCHED or not all(
            any(point.samples(figure)) and has_true_time(point, figure)
            for point in (base, new)):
        return None
    change = change_of(base, new, figure, drift)
    if change.is_paired or not change.log_half_width:
        return difference_of(new, base, figure)
    before, after = fmean(base.samples(figure)), fmean(new.samples(figure))
    half = max(before, after) * change.log_half_width(0.95)
    return Estimate(after - before, (after - before - half, after - before + half))


class Gate:
    """Compares each source of `base` with its partner in `new`, into `findings`."""

    def __init__(self, metrics: Sequence[str], threshold: float, drift: Drift) -> None:
        self.metrics = metrics
        self.threshold = threshold
        self.findings = Findings()
        self._drift = drift
        self._failing: list[_Outcome] = []

    def compare(self, base: Results, base_source: Source | None,
                new: Results, new_source: Source | None) -> None:
        """A source that is None has nothing, so its partner's cases are on one side only."""
        self._failing = []
        for before, after in self._pair(_outcomes(base, base_source), _outcomes(new, new_source)):
            self._compare_case(before, after)
        self.findings.cautions += [f"{source.label} failed outside any case: {reason}"
                                   for source, reason in new.source_failures
                                   if source is new_source]
        self._compare_algorithms(base, base_source, new, new_source)
        if THROUGHPUT in self.metrics:
            for old, fresh in self._pair(_searches(base, base_source), _searches(new, new_source)):
                self._compare_search(old, fresh)

    def conclude(self) -> Findings:
        """Gives the verdicts, once it is known how many figures there are."""
        differences = self.findings.differences
        figures = max(1, sum(each.change.log_half_width is not None for each in differences))
        for each in differences:
            verdict = judge(each.change, each.metric, self.threshold, figures)
            # A verdict stands only if the doubt about either side could not overturn it.
            in_doubt = (each.disturbed[1] or each.lower_bounds[0] if verdict is Finding.REGRESSION
                        else any(each.disturbed) or each.lower_bounds[1])
            each.verdict = Finding.INCONCLUSIVE if in_doubt else verdict
        return self.findings

    def _compare_algorithms(self, base: Results, base_source: Source | None,
                            new: Results, new_source: Source | None) -> None:
        """Finds what NEW has lost where no case of BASE is there to show it, as in a search."""
        before, after = (
            {point.case.work for point in results.points if point.case.series.source is source}
            for results, source in ((base, base_source), (new, new_source)))
        reported = {outcome.work.subject for outcome in self._failing}
        for absence in new.failed + new.skipped:
            series, work, _ = absence.case
            if series.source is new_source and work.subject not in reported and (
                    absence.has_wrong_bytes or work in before - after):
                reported.add(work.subject)
                self.findings.newly_failing.append(
                    f"{series_label(series)}: {work_label(work)} ({absence.reason})")

    def _pair(self, base: list[Entry], new: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
        by_key = group_by(base, lambda entry: entry.key)
        paired = set()
        for after in new:
            setup = after.series.setup
            alike = [entry for entry in by_key.get(after.key, [])
                     if compatible(entry.series.setup, setup)]
            if not alike:
                self.findings.only_in_new.append(str(after))
            for before in [entry for entry in alike if entry.series.setup == setup] or alike:
                paired.add(before)
                yield before, after
        self.findings.only_in_base += [str(entry) for entry in base if entry not in paired]

    def _compare_case(self, before: _Outcome, after: _Outcome) -> None:
        lost = bool(after.skip and not after.point)
        if before.point and not before.failure and (after.failure or lost):
            self._failing.append(after)
            self.findings.newly_failing.append(str(after))
        if before.point and after.point and (before.point.was_held or after.point.was_held):
            self.findings.not_compared.append(f"{after}: {_HELD}")
        elif before.point and after.point:
            series = self._pair_label(before.series, after.series,
                                      row_differences([after.point], [before.point]))
            for metric in self.metrics:
                if _is_gated(after.work, metric):
                    self._add(series, after.label, metric, before.point, after.point)
        elif before.point and (before.failure or not (after.failure or lost)):
            self.findings.only_in_base.append(f"{before}; in NEW, {after.failure or after.skip}")
        elif after.point:
            self.findings.only_in_new.append(f"{after}; in BASE, {before.failure or before.skip}")
        elif after.failure and not before.point:
            self.findings.not_compared.append(f"{after}: measured on neither side")

    def _compare_search(self, before: _Search, after: _Search) -> None:
        old, fresh = before.capacity.throughput, after.capacity.throughput
        if before.was_capped or after.was_capped:
            self.findings.not_compared.append(f"{after}: {_HELD}")
        elif old and fresh:
            bounded = [side.capacity.limited_by for side in (before, after)
                       if side.capacity.is_lower_bound]
            series = self._pair_label(before.series, after.series, [
                f"a capacity limited by {cause} is a lower bound" for cause in distinct(bounded)])
            # The confirming run's repetitions, where there are any, give the interval.
            change = (change_of(before.point, after.point, THROUGHPUT, self._drift)
                      if before.point and after.point else Change(fresh / old))
            self.findings.differences.append(Difference(
                series, after.label, THROUGHPUT, old, fresh, change, None, (False, False),
                (before.disturbed, after.disturbed),
                (bool(before.capacity.outages), bool(after.capacity.outages))))
        elif old and after.disturbed:
            self.findings.not_compared.append(f"{after}: NEW's client was busy or paused")
        elif old:
            self.findings.newly_failing.append(f"{after} (no load meets the limit)")
        elif fresh:
            self.findings.only_in_new.append(f"{after}; in BASE, no load met the limit")
        else:
            self.findings.not_compared.append(f"{after}: met on neither side")

    def _pair_label(self, before: Series, after: Series, cautions: list[str]) -> str:
        label = " -> ".join(distinct([series_label(before), series_label(after)]))
        self.findings.cautions += [f"{label}: {caution}"
                                   for caution in series_differences(after, before) + cautions]
        return label

    def _add(self, series: str, case: str, metric: str, base: Point, new: Point) -> None:
        lacking = [side for side, point in (("BASE", base), ("NEW", new))
                   if not any(point.samples(metric))]
        if lacking:
            self.findings.not_compared.append(
                f"{series}: {case}: no {metric} in {' or '.join(lacking)}")
            return
        self.findings.differences.append(Difference(
            series, case, metric, fmean(base.samples(metric)), fmean(new.samples(metric)),
            change_of(base, new, metric, self._drift), _added_time(base, new, metric, self._drift),
            (base.is_lower_bound(metric), new.is_lower_bound(metric)),
            (bool(base.disturbance), bool(new.disturbance)),
            (bool(base.outages), bool(new.outages))))


def _outcomes(results: Results, source: Source | None) -> list[_Outcome]:
    outcomes: dict[Case, _Outcome] = {}

    def outcome(case: Case) -> _Outcome:
        return outcomes.setdefault(
            case, _Outcome(case.series, (case.work, case.level), case_label(case), case.work))

    for point in results.points + results.peak_runs:
        if point.case.series.source is source and not point.is_step:
            outcome(point.case).point = outcome(point.case).point or point
            if point.total("errors"):
                codes = distinct(code for row in point.rows for code in row.errors_by_code)
                outcome(point.case).failure = ", ".join(
                    [f"{point.total('errors'):,.0f} of its requests", *codes])
    for absence in results.failed:
        if absence.case.series.source is source:
            outcome(absence.case).failure = absence.reason or "no reason given"
    for absence in results.skipped:
        if absence.case.series.source is source:
            outcome(absence.case).skip = absence.reason
    return list(outcomes.values())


def _searches(results: Results, source: Source | None) -> list[_Search]:
    points = group_by(results.points, lambda point: (point.case.series, point.case.work))
    searches = []
    for capacity in Judge(results).capacities([]):
        if not (capacity.searched and capacity.work and capacity.series.source is source):
            continue
        own = points.get((capacity.series, capacity.work), [])
        searches.append(_Search(
            capacity.series, (capacity.work, capacity.limit),
            f"{work_label(capacity.work)}, capacity at {capacity.limit.flag or capacity.limit}",
            capacity, capacity.point_among(own),
            capacity.limited_by == "client" and any(point.disturbance for point in own),
            capacity.limited_by == "load-limit"
            and any(point.samples("rate_limit") for point in own)))
    return searches
