"""What stands behind the figures of the two sides: their set-ups, variants and warnings."""

from collections.abc import Sequence
from dataclasses import dataclass

from .gate_cases import family, pair_up
from .gate_findings import Cause, SourcePair, VariantChange
from .grouping import distinct, group_by
from .identity import Series, Source, Work
from .matching import variants
from .model import Point, Results
from .setups import setup_changes


@dataclass(eq=False)
class _Way:
    """How a series did a work, at whatever loads. Two searches may have no load in common."""

    series: Series
    key: Work
    variant: dict[str, str]


def _points(results: Results, source: Source) -> list[Point]:
    return [point for point in results.points if point.case.series.source is source]


def _ways(results: Results, source: Source) -> list[_Way]:
    sweeps = group_by(_points(results, source), lambda point: (point.case.series, point.case.work))
    return [_Way(series, work, variants(points)) for (series, work), points in sweeps.items()]


def source_pair(base: Results, before: Source, new: Results, after: Source) -> SourcePair:
    algorithms: dict[tuple[str, str, str], list[str]] = {}
    for old, fresh in pair_up(_ways(base, before), _ways(new, after))[0]:
        for key in old.variant | fresh.variant:
            was, now = old.variant.get(key, ""), fresh.variant.get(key, "")
            if was != now:
                algorithms.setdefault((key, was, now), []).append(fresh.key.algorithm)
    return SourcePair(before, after, setup_changes(before, after), [
        VariantChange(*change, distinct(names)) for change, names in algorithms.items()])


def causes(side: str, results: Results, sources: Sequence[Source]) -> list[Cause]:
    """Without the steps of a search, on which no figure rests."""
    warned = [(code, message, point) for source in sources for point in _points(results, source)
              if not point.is_step for row in point.rows for code, message in row.warnings.items()]
    found = []
    for code, own in group_by(warned, lambda each: each[0]).items():
        messages = distinct(message for _, message, _ in own)
        points = group_by(distinct(point for _, _, point in own),
                          lambda point: point.case.series.source.name)
        found.append(Cause(side, list(points), code, sum(map(_count_cases, points.values())),
                           messages[0], len(messages) > 1))
    return found


def _count_cases(points: list[Point]) -> int:
    """A whole and its parts are one case."""
    wholes = [family(each.case.work, each.case.level) for each in points
              if not each.case.work.is_part]
    families = {family(each.case.work, each.case.level) for each in points}
    return len(wholes) + len(families.difference(wholes))
