"""Judges one load against one limit, by the strict rule of docs/results.md.

tests/data/boundary_cases.json holds this to the program's own judge.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from .grouping import distinct
from .histogram import enough_samples
from .identity import Part
from .limits import Limit
from .model import Point, Record, Verdict

_OWN_FIGURES = ("requests", "window_errors", "latency_max_us", "service_mean_us")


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
    verdict = Verdict.MET
    if slow > allowed or row.steadiness == "falling-behind":
        verdict = Verdict.TOO_SLOW
    elif slow + errors > allowed:
        verdict = Verdict.ERRORS
    elif row.steadiness == "unsettled":
        verdict = Verdict.NOT_STEADY
    # Requests missing from the histogram are not known to have been fast.
    elif not enough_samples(total, limit.percent) or row.latencies.total < requests:
        verdict = Verdict.TOO_FEW_SAMPLES
    # A client can only make a source look slower. So a pass stands, and so do its errors.
    excused = verdict in (Verdict.TOO_SLOW, Verdict.NOT_STEADY)
    if "client-paused" in row.warnings and (
            excused or (row.was_much_paused and verdict is not Verdict.ERRORS)):
        return Verdict.CLIENT_PAUSED
    return Verdict.CLIENT_BUSY if excused and "client-busy" in row.warnings else verdict


class Requirement(NamedTuple):
    """A limit, and the rows that must keep within it. `part` is None for the whole."""

    part: Part | None
    rows: list[Record]
    limit: Limit

    @property
    def verdict(self) -> Verdict:
        return max(judge_row(row, self.limit) for row in self.rows)

    @property
    def is_all_too_slow(self) -> bool:
        return all(row.latencies.reaching_above(self.limit.latency_us) == row.latencies.total
                   for row in self.rows)

    @property
    def service_is_within(self) -> bool:
        return self.limit.latency_us >= fmean(row.figures.get("service_mean_us", 0)
                                              for row in self.rows)


def requirements_of(whole: Point, parts: Sequence[tuple[Part, Point | None]],
                    limit: Limit) -> list[Requirement]:
    """The whole's first. Each part is held to `limit` or its own, and the whole to the loosest."""
    # A step is quicker than its request, so it is not judged.
    parts = [(part, point) for part, point in parts if part.share]
    repetitions = [evidence for row in whole.rows
                   if (evidence := _evidence(row, [point for _, point in parts]))]
    if not repetitions:
        return [Requirement(None, whole.rows, limit)]
    own = [Requirement(part, list(rows), each) for (part, _), rows in zip(parts, zip(*repetitions))
           for each in part.limits or [limit]]
    loosest = Limit(min(each.limit.percent for each in own),
                    max(each.limit.latency_us for each in own))
    return [Requirement(None, whole.rows, loosest), *(each for each in own if each.limit.is_set)]


def _evidence(whole: Record, parts: Sequence[Point | None]) -> list[Record]:
    """A row for each part in that repetition; empty if the file has none of them.

    Whether the load was steady, or the client busy, is the same for all, so the whole says it.
    """
    index = whole.figures.get("repetition_index")
    rows = [next((row for row in point.rows if row.figures.get("repetition_index") == index), None)
            if point else None for point in parts]
    if not any(rows):
        return []
    # A part that never succeeded has no row to hold its errors.
    unclaimed = whole.figures.get("window_errors", 0) - sum(
        row.figures.get("window_errors", 0) for row in rows if row)
    missing = Record("", {"requests": 0, "window_errors": unclaimed})
    shared = {key: value for key, value in whole.figures.items() if key not in _OWN_FIGURES}
    return [replace(whole, latencies=own.latencies, unfinished_ages=own.unfinished_ages,
                    figures=shared | {key: own.figures[key] for key in _OWN_FIGURES
                                      if key in own.figures})
            for own in (row or missing for row in rows)]


def failed_part(requirements: Sequence[Requirement], part_count: int) -> str:
    """Names the parts that missed their limits, unless all did."""
    names = sorted(distinct(each.part.name for each in requirements
                            if each.part and each.verdict.blames_source))
    return " and ".join(names) if len(names) < part_count else ""
