"""Decides what changed between two sets of results."""

from collections.abc import Sequence
from statistics import fmean

from . import units
from .changes import Change, Drift, added_time, change_of
from .gate_cases import Answer, Outcome, answers, outcomes, pair_up, worth_listing
from .gate_conditions import causes, source_pair
from .gate_findings import (SIDES, Difference, Doubt, FailOn, Finding, Findings, Note, Subject,
                            pair_label)
from .grouping import distinct
from .identity import Series, Source, Work
from .labels import mix_definitions
from .matching import series_differences
from .model import THROUGHPUT, TIME, Capacity, Point, Results, Verdict
from .results_file import RATES

_HELD = "--max_rate held the load back, so its figures are not the source's"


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


def _doubt(difference: Difference, verdict: Finding) -> Doubt | None:
    """A verdict stands only if the doubt about either side could not overturn it."""
    regressed = verdict is Finding.REGRESSION
    if difference.disturbed[1] or (difference.disturbed[0] and not regressed):
        return Doubt.CLIENT
    if difference.lower_bounds[0 if regressed else 1]:
        return Doubt.LOWER_BOUND
    return Doubt.NOISE if verdict is Finding.INCONCLUSIVE else None


class Gate:
    """Compares each source of `base` with its partner in `new`, into `findings`."""

    def __init__(self, base: Results, new: Results, metrics: Sequence[str], threshold: float,
                 fail_on: frozenset[FailOn]) -> None:
        self.findings = Findings((base.runs[0], new.runs[0]), list(metrics), fail_on)
        self._base, self._new = base, new
        self._threshold = threshold
        self._drift = Drift(base, new)

    def compare(self, before: Source | None, after: Source | None) -> None:
        """A source that is None has nothing, so its partner's cases are on one side only."""
        if before and after:
            self.findings.pairs.append(source_pair(self._base, before, self._new, after))
        self.findings.cautions += [f"In NEW, {source.label} failed outside any case: {reason}"
                                   for source, reason, _ in self._new.source_failures
                                   if source is after]
        self._compare_cases(before, after)
        self._compare_algorithms(before, after)
        self._compare_capacities(before, after)

    def conclude(self) -> Findings:
        """Gives the verdicts, once it is known how many figures there are."""
        findings = self.findings
        figures = sum(each.change.log_half_width is not None for each in findings.differences)
        for each in findings.differences:
            verdict = judge(each.change, each.metric, self._threshold, max(1, figures))
            each.doubt = _doubt(each, verdict)
            each.verdict = Finding.INCONCLUSIVE if each.doubt else verdict
        findings.warnings = (causes("BASE", self._base, [pair.base for pair in findings.pairs])
                             + causes("NEW", self._new, [pair.new for pair in findings.pairs]))
        findings.cautions = distinct(findings.cautions) + [
            f"{side} is partial: its run was interrupted or is still going"
            for side, run in zip(SIDES, findings.runs) if not run.complete]
        findings.mixes = distinct(findings.mixes)
        # A case of NEW can pair with several of BASE, and is told once.
        for notes in (findings.newly_failing, findings.only_in_base, findings.only_in_new,
                      findings.not_compared, findings.capacity_changes):
            notes[:] = distinct(notes)
        return findings

    def _compare_cases(self, before: Source | None, after: Source | None) -> None:
        old, fresh = outcomes(self._base, before), outcomes(self._new, after)
        self.findings.mixes += mix_definitions(each.subject.work for each in old + fresh)
        pairs, only_old, only_fresh = pair_up(old, fresh)
        for pair in pairs:
            self._compare_case(*pair)
        cut_short = {(point.case.work, point.case.level) for point in self._new.partial
                     if point.case.series.source is after}
        self.findings.only_in_base += [
            Note(each.subject, "cut short in NEW" if each.key in cut_short else each.mishap,
                 is_missing=each.is_expected_again) for each in worth_listing(only_old)]
        self.findings.only_in_new += [Note(each.subject, each.mishap)
                                      for each in worth_listing(only_fresh)]

    def _compare_algorithms(self, before: Source | None, after: Source | None) -> None:
        """Finds what NEW has lost where no case of BASE is there to show it, as in a search."""
        old, fresh = (
            {point.case.work for point in results.points if point.case.series.source is source}
            for results, source in ((self._base, before), (self._new, after)))
        lost = old - fresh
        reported = {note.subject.work.subject for note in self.findings.newly_failing
                    if note.subject.series.source is after}
        for absence in self._new.failed + self._new.skipped:
            series, work, _ = absence.case
            if series.source is after and work.subject not in reported and (
                    absence.has_wrong_bytes or work in lost):
                reported.add(work.subject)
                self.findings.newly_failing.append(
                    Note(Subject(series, work, name=absence.name), absence.reason))

    def _compare_capacities(self, before: Source | None, after: Source | None) -> None:
        pairs, only_old, only_fresh = pair_up(answers(self._base, before),
                                              answers(self._new, after))
        if THROUGHPUT in self.findings.metrics:
            for pair in pairs:
                self._compare_capacity(*pair)
            self.findings.only_in_new += [Note(each.subject) for each in only_fresh]
        else:
            # A search's loads are never listed, so only its capacity can show that it is gone.
            only_old = [each for each in only_old if each.capacity.searched]
        self.findings.only_in_base += [
            Note(each.subject, is_missing=bool(each.capacity.throughput)) for each in only_old]

    def _compare_case(self, before: Outcome, after: Outcome) -> None:
        findings = self.findings
        now_fails = before.point and not before.failure and (after.failure or not after.point)
        if now_fails:
            findings.newly_failing.append(Note(after.subject, after.mishap))
        if before.point and after.point and (before.point.was_held or after.point.was_held):
            findings.not_compared.append(
                Note(after.subject, _HELD, is_missing=before.is_expected_again))
        elif before.point and after.point:
            self._caution(before.series, after.series)
            for metric in findings.metrics:
                if _is_gated(after.subject.work, metric):
                    self._compare_figure(before, after, metric, before.point, after.point)
        elif before.point and not now_fails:
            findings.only_in_base.append(Note(
                before.subject, f"in BASE, {before.mishap}; in NEW, {after.mishap}",
                is_missing=before.is_expected_again))
        elif after.point:
            findings.only_in_new.append(Note(after.subject, f"in BASE, {before.mishap}"))
        elif after.failure and not before.point:
            findings.not_compared.append(
                Note(after.subject, f"measured on neither side; in NEW, {after.mishap}"))

    def _compare_figure(self, before: Outcome, after: Outcome, metric: str,
                        base: Point, new: Point) -> None:
        lacking = [side for side, point in zip(SIDES, (base, new))
                   if not any(point.samples(metric))]
        if lacking:
            self.findings.not_compared.append(Note(
                after.subject, f"no {metric} in {' or '.join(lacking)}", metric,
                is_missing=before.is_expected_again and "BASE" not in lacking))
            return
        self.findings.differences.append(Difference(
            (before.subject, after.subject), metric,
            fmean(base.samples(metric)), fmean(new.samples(metric)),
            change_of(base, new, metric, self._drift), added_time(base, new, metric, self._drift),
            (base.is_lower_bound(metric), new.is_lower_bound(metric)),
            (bool(base.disturbance), bool(new.disturbance)),
            (bool(base.outages), bool(new.outages))))

    def _compare_capacity(self, before: Answer, after: Answer) -> None:
        findings = self.findings
        old, fresh = before.capacity.throughput, after.capacity.throughput
        searched = before.capacity.searched and after.capacity.searched
        if before.was_capped or after.was_capped:
            findings.not_compared.append(Note(after.subject, _HELD, is_missing=bool(old)))
            return
        if changes := _capacity_changes(before.capacity, after.capacity, searched):
            findings.capacity_changes.append(Note(after.subject, changes))
        if old and fresh:
            # A sweep's capacity jumps from load to load, and each load is gated already.
            if searched:
                self._compare_searches(before, after, old, fresh)
        elif old and (excuse := _why_untested(before.capacity, after)):
            findings.not_compared.append(Note(after.subject, excuse, is_missing=True))
        elif old:
            needed = before.capacity.units_needed
            findings.newly_failing.append(Note(
                after.subject, f"no load meets the limit; BASE carried {units.rate(old)}"
                + (f" and needed {_units_needed(before.capacity)}" if needed else "")))
        elif fresh:
            findings.only_in_new.append(Note(after.subject, "in BASE, no load met the limit"))
        else:
            findings.not_compared.append(Note(after.subject, "the limit was met on neither side"))

    def _compare_searches(self, before: Answer, after: Answer, old: float, fresh: float) -> None:
        self._caution(before.series, after.series)
        self.findings.cautions += [
            f"{pair_label(before.series, after.series)}: a capacity in {side} is only a lower "
            "bound, since the search reached "
            + ("the client's limit" if each.capacity.limited_by == "client" else "its largest load")
            for side, each in zip(SIDES, (before, after)) if each.capacity.is_lower_bound]
        # The confirming run's repetitions, where there are any, give the interval.
        change = (change_of(before.point, after.point, THROUGHPUT, self._drift)
                  if before.point and after.point else Change(fresh / old))
        self.findings.differences.append(Difference(
            (before.subject, after.subject), THROUGHPUT, old, fresh, change, None, (False, False),
            (before.disturbed, after.disturbed),
            (bool(before.capacity.outages), bool(after.capacity.outages))))

    def _caution(self, before: Series, after: Series) -> None:
        self.findings.cautions += [
            f"{pair_label(before, after)}: NEW and BASE are not like for like ({difference})"
            for difference in series_differences(after, before)]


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


def _why_untested(old: Capacity, after: Answer) -> str:
    """Why NEW, which met the limit nowhere, may still have the capacity that BASE had."""
    if after.disturbed:
        return "NEW's client was busy or paused"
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
