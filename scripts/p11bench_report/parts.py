"""Finds the rows that belong to a whole: the parts of a mix, or the steps of a request."""

from collections.abc import Collection

from .identity import Case, Part, Series, Work
from .model import Point, Results
from .units import whole_duration

_LIFECYCLE = ("create", "delete", "get", "list", "rename")
_STEPS = {"session": ("open", "close"), "login": ("login", "logout"),
          "visit": ("initialize", "open", "login", "find", "operate", "close", "finalize")}


def parts_of(whole: Point) -> list[Part]:
    """In the order of their rows. Empty for most cases."""
    series, work, _ = whole.case
    if work.mix or work.operation != "all":
        return whole.rows[0].parts
    if work.algorithm == "key-lifecycle":
        works = [work._replace(operation=operation) for operation in _LIFECYCLE]
        return [Part(series, each, _lifecycle_name(series, each), 1 / len(works)) for each in works]
    return [Part(series, work._replace(operation=step), step, 0)
            for step in _STEPS.get(work.algorithm, ())]


def _lifecycle_name(series: Series, work: Work) -> str:
    """As the program writes it in failed_part."""
    setup = series.setup
    settings = {"bits": work.key_bits, "population": work.population,
                "storage": setup.key_storage == "token" and "token",
                "rtt": setup.added_rtt_us and "".join(whole_duration(setup.added_rtt_us))}
    return "/".join([work.algorithm, work.operation,
                     *(f"{key}:{value}" for key, value in settings.items() if value)])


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
