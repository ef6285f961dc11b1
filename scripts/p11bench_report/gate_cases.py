"""What one side of the gate has for a source: its cases and its capacities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from .capacity import Judge
from .gate_findings import Subject
from .grouping import distinct, group_by
from .identity import Case, Series, Source, Work
from .matching import compatible
from .model import Capacity, Point, Results, Verdict

Family = tuple[str, str, str, float]


class _Pairable(Protocol):
    @property
    def series(self) -> Series: ...

    @property
    def key(self) -> object: ...


Entry = TypeVar("Entry", bound=_Pairable)


def family(work: Work, level: float) -> Family:
    """What a whole has in common with its parts."""
    return work.workload, work.subject, work.load, level


@dataclass(eq=False)
class Outcome:
    """What became of a case on one side. Some repetitions may be measured and others fail."""

    subject: Subject
    point: Point | None = None
    failure: str = ""
    skip: str = ""

    @property
    def series(self) -> Series:
        return self.subject.series

    @property
    def key(self) -> object:
        return self.subject.work, self.subject.level

    @property
    def is_trial(self) -> bool:
        """A search chose this load, so another search is not expected to have it."""
        return bool(self.point and self.point.rows[0].search == "confirm")

    @property
    def is_expected_again(self) -> bool:
        return bool(self.point) and not self.is_trial

    @property
    def mishap(self) -> str:
        return (f"failed: {self.failure}" if self.failure
                else f"skipped: {self.skip}" if self.skip else "")


@dataclass(eq=False)
class Answer:
    """A capacity on one side, from a search or a sweep."""

    subject: Subject
    capacity: Capacity
    point: Point | None  # The run that gave the answer, if the file has it.
    disturbed: bool
    was_capped: bool  # By --max_rate.
    verdicts: dict[float, Verdict]  # By level.

    @property
    def series(self) -> Series:
        return self.subject.series

    @property
    def key(self) -> object:
        return self.subject.work, self.subject.limit


def pair_up(base: Sequence[Entry], new: Sequence[Entry]
            ) -> tuple[list[tuple[Entry, Entry]], list[Entry], list[Entry]]:
    """The pairs, then the entries of `base` and of `new` that have no partner."""
    by_key = group_by(base, lambda entry: entry.key)
    pairs: list[tuple[Entry, Entry]] = []
    lone = []
    for after in new:
        setup = after.series.setup
        alike = [entry for entry in by_key.get(after.key, [])
                 if compatible(entry.series.setup, setup)]
        if not alike:
            lone.append(after)
        same = [entry for entry in alike if entry.series.setup == setup]
        pairs += [(before, after) for before in same or alike]
    paired = {before for before, _ in pairs}
    return pairs, [each for each in base if each not in paired], lone


def worth_listing(lone: list[Outcome]) -> list[Outcome]:
    """A search's capacity stands for its loads, and a whole for its parts."""
    families = {each: family(each.subject.work, each.subject.level) for each in lone}
    wholes = {families[each] for each in lone if not each.subject.work.is_part}
    return [each for each in lone if (each.failure or not each.is_trial)
            and not (each.subject.work.is_part and families[each] in wholes)]


def outcomes(results: Results, source: Source | None) -> list[Outcome]:
    found: dict[Case, Outcome] = {}

    def outcome(case: Case, name: str) -> Outcome:
        return found.setdefault(case, Outcome(Subject(*case, name)))

    for point in results.points + results.peak_runs:
        if point.case.series.source is source and not point.is_step:
            own = outcome(point.case, point.rows[0].name)
            own.point = own.point or point
            if point.total("errors"):
                codes = distinct(code for row in point.rows for code in row.errors_by_code)
                own.failure = ", ".join([f"{point.total('errors'):,.0f} of its requests", *codes])
    for absence in results.failed:
        if absence.case.series.source is source:
            outcome(absence.case, absence.name).failure = absence.reason or "no reason given"
    for absence in results.skipped:
        if absence.case.series.source is source:
            outcome(absence.case, absence.name).skip = absence.reason or "no reason given"
    return list(found.values())


def answers(results: Results, source: Source | None) -> list[Answer]:
    points = group_by(results.points, lambda point: (point.case.series, point.case.work))
    rule = Judge(results)
    found = []
    for capacity in rule.capacities([]):
        if not (capacity.work and capacity.series.source is source):
            continue
        own = points.get((capacity.series, capacity.work), [])
        best = capacity.point_among(own)
        found.append(Answer(
            Subject(capacity.series, capacity.work, name=best.rows[0].name if best else "",
                    limit=capacity.limit),
            capacity, best,
            capacity.limited_by == "client" and any(point.disturbance for point in own),
            capacity.limited_by == "load-limit"
            and any(point.samples("rate_limit") if capacity.searched else point.was_held
                    for point in own),
            capacity.verdicts or {point.case.level: rule.verdict(point, capacity.limit)
                                  for point in own if not point.is_step}))
    return found
