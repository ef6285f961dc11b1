"""Decides what changed between two sets of results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from statistics import fmean
from typing import TypeVar

from . import units
from .capacity import Judge
from .changes import Change, Drift, added_time, change_of
from .grouping import distinct, group_by
from .identity import Case, Series, Source, Work
from .intervals import Estimate
from .labels import case_label, mix_definitions, series_label, work_label
from .matching import compatible, row_differences, series_differences
from .model import THROUGHPUT, TIME, Capacity, Point, Results, Verdict
from .results_file import RATES

Entry = TypeVar("Entry", "_Outcome", "_Answer")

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
    capacity_changes: list[str] = field(default_factory=list)  # These do not gate.
    mixes: list[str] = field(default_factory=list)  # What each is made of.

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
    level: float
    point: Point | None = None
    failure: str = ""
    skip: str = ""

    @property
    def family(self) -> tuple[str, str, str, float]:
        """What a whole has in common with its parts."""
        return self.work.workload, self.work.subject, self.work.load, self.level

    @property
    def is_clean_trial(self) -> bool:
        """A search chose this load, so another search is not expected to have it."""
        return bool(self.point and self.point.rows[0].search == "confirm" and not self.failure)

    def __str__(self) -> str:
        state = (f" (fails: {self.failure})" if self.failure
                 else f" (skipped: {self.skip})" if self.skip else "")
        return f"{series_label(self.series)}: {self.label}{state}"


@dataclass(eq=False)
class _Answer:
    """A capacity on one side, from a search or a sweep."""

    series: Series
    key: object
    label: str
    capacity: Capacity
    point: Point | None  # The run that gave the answer, if the file has it.
    disturbed: bool
    was_capped: bool  # By --max_rate.
    verdicts: dict[float, Verdict]  # By level.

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
        outcomes = _outcomes(base, base_source), _outcomes(new, new_source)
        self.findings.mixes += mix_definitions(each.work for side in outcomes for each in side)
        for before, after in self._pair(*outcomes, _worth_listing):
            self._compare_case(before, after)
        self.findings.cautions += [f"{source.label} failed outside any case: {reason}"
                                   for source, reason in new.source_failures
                                   if source is new_source]
        self._compare_algorithms(base, base_source, new, new_source)
        if THROUGHPUT in self.metrics:
            for old, fresh in self._pair(_answers(base, base_source), _answers(new, new_source)):
                self._compare_capacity(old, fresh)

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

    def _pair(self, base: list[Entry], new: list[Entry],
              listed: Callable[[list[Entry]], list[Entry]] = list) -> Iterator[tuple[Entry, Entry]]:
        """`listed` picks which of the entries without a partner are named."""
        by_key = group_by(base, lambda entry: entry.key)
        paired = set()
        lone = []
        for after in new:
            setup = after.series.setup
            alike = [entry for entry in by_key.get(after.key, [])
                     if compatible(entry.series.setup, setup)]
            if not alike:
                lone.append(after)
            for before in [entry for entry in alike if entry.series.setup == setup] or alike:
                paired.add(before)
                yield before, after
        self.findings.only_in_new += map(str, listed(lone))
        self.findings.only_in_base += map(str, listed([each for each in base
                                                       if each not in paired]))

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

    def _compare_capacity(self, before: _Answer, after: _Answer) -> None:
        old, fresh = before.capacity.throughput, after.capacity.throughput
        searched = before.capacity.searched and after.capacity.searched
        if before.was_capped or after.was_capped:
            self.findings.not_compared.append(f"{after}: {_HELD}")
            return
        if changes := _capacity_changes(before.capacity, after.capacity, searched):
            self.findings.capacity_changes.append(f"{after}: {changes}")
        if old and fresh:
            # A sweep's capacity jumps from load to load, and each load is gated already.
            if not searched:
                return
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
        elif old and (excuse := _why_untested(before.capacity, after)):
            self.findings.not_compared.append(f"{after}: {excuse}")
        elif old:
            needed = before.capacity.units_needed
            self.findings.newly_failing.append(
                f"{after} (no load meets the limit; BASE carried {units.rate(old)}"
                + (f" and needed {_units_needed(before.capacity)})" if needed else ")"))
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
            change_of(base, new, metric, self._drift), added_time(base, new, metric, self._drift),
            (base.is_lower_bound(metric), new.is_lower_bound(metric)),
            (bool(base.disturbance), bool(new.disturbance)),
            (bool(base.outages), bool(new.outages))))


def _units_needed(capacity: Capacity) -> str:
    return (("at most " if capacity.fewer_units_may_do else "")
            + units.counted(capacity.units_needed or 0, "unit"))


def _capacity_changes(old: Capacity, fresh: Capacity, is_in_table: bool) -> str:
    if not (old.throughput and fresh.throughput):
        return ""
    changes = []
    if not is_in_table and old.max_level != fresh.max_level:
        changes.append(f"went from {units.rate(old.throughput)} to {units.rate(fresh.throughput)}")
    if old.units_needed and fresh.units_needed and old.units_needed != fresh.units_needed:
        same_goals = len({(each.required_rate, each.headroom, each.spares)
                          for each in (old, fresh)}) == 1
        changes.append(f"needed {_units_needed(old)} and now needs {_units_needed(fresh)}"
                       + ("" if same_goals else ", for another required rate, headroom or spares"))
    return "; ".join(changes)


def _why_untested(old: Capacity, after: _Answer) -> str:
    """Why a sweep that met the limit nowhere may still have the capacity that BASE had."""
    if after.capacity.searched or not after.verdicts:
        return ""
    within = {verdict for level, verdict in after.verdicts.items()
              if old.max_level is None or level <= old.max_level}
    if not within:
        return "NEW ran only loads above BASE's capacity"
    if all(verdict.blames_client for verdict in within):
        return "NEW's client could not keep up"
    if all(verdict.blames_client or verdict is Verdict.TOO_FEW_SAMPLES for verdict in within):
        return "NEW had too few requests for this percentile"
    return ""


def _worth_listing(lone: list[_Outcome]) -> list[_Outcome]:
    """A search's capacity stands for its loads, and a whole for its parts."""
    wholes = {outcome.family for outcome in lone if not outcome.work.is_part}
    return [outcome for outcome in lone if not outcome.is_clean_trial
            and not (outcome.work.is_part and outcome.family in wholes)]


def _outcomes(results: Results, source: Source | None) -> list[_Outcome]:
    outcomes: dict[Case, _Outcome] = {}

    def outcome(case: Case) -> _Outcome:
        return outcomes.setdefault(case, _Outcome(
            case.series, (case.work, case.level), case_label(case), case.work, case.level))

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


def _answers(results: Results, source: Source | None) -> list[_Answer]:
    points = group_by(results.points, lambda point: (point.case.series, point.case.work))
    rule = Judge(results)
    answers = []
    for capacity in rule.capacities([]):
        if not (capacity.work and capacity.series.source is source):
            continue
        own = points.get((capacity.series, capacity.work), [])
        answers.append(_Answer(
            capacity.series, (capacity.work, capacity.limit),
            f"{work_label(capacity.work)}, capacity at {capacity.limit.flag or capacity.limit}",
            capacity, capacity.point_among(own),
            capacity.limited_by == "client" and any(point.disturbance for point in own),
            capacity.limited_by == "load-limit"
            and any(point.samples("rate_limit") if capacity.searched else point.was_held
                    for point in own),
            capacity.verdicts or {point.case.level: rule.verdict(point, capacity.limit)
                                  for point in own if not point.is_step}))
    return answers
