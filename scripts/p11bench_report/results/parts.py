"""Finds the rows that belong to a whole: the parts of a mix, or the steps of a request."""

from __future__ import annotations

from collections.abc import Collection

from .findings import Results
from .identity import Case, Part
from .model import Point

_OPERATIONS = {
    "key-lifecycle": ("create", "delete", "get", "list", "rename"),
    "session": ("open", "close"), "login": ("login", "logout"),
    "visit": ("initialize", "open", "login", "find", "operate", "close", "finalize")}


def parts_of(whole: Point) -> list[Part]:
    """In the order of their rows. Empty for most cases."""
    series, work, _ = whole.case
    if work.mix or work.operation != "all":
        return whole.rows[0].parts
    operations = _OPERATIONS.get(work.algorithm, ())
    return [Part(series, work._replace(operation=operation), f"{work.algorithm}/{operation}",
                 0 if work.has_steps else 1 / len(operations)) for operation in operations]


class PartPoints:
    def __init__(self, results: Results) -> None:
        self._points = {(point.case, point.is_step): point for point in results.points
                        if point.case.work.is_part}
        self._wholes = {Case(part.series, part.work, whole.case.level): whole.case
                        for whole in results.points for part in parts_of(whole)}

    def count_cases(self, cases: Collection[Case]) -> int:
        """A part counts as its whole, as it does among the cases measured."""
        def family(case: Case) -> tuple[object, ...]:
            return case.series.source, case.work.subject, case.work.load, case.level

        found = {self._wholes.get(case, case) for case in cases}
        # A whole that was never measured has no row to name its parts.
        wholes = [family(case) for case in found if not case.work.is_part]
        return len(wholes) + len(set(map(family, found)) - set(wholes))

    def of(self, whole: Point) -> list[tuple[Part, Point | None]]:
        """A part that never succeeded has no point."""
        return [(part, self._points.get((Case(part.series, part.work, whole.case.level),
                                         whole.is_step)))
                for part in parts_of(whole)]
