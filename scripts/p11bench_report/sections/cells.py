"""Table cells and chart lines that several sections use."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from .. import units
from ..charts import Line
from ..document import Cell
from ..intervals import half_width
from ..labels import series_label
from ..matching import row_differences, series_differences
from ..model import THROUGHPUT, TIME, Case, Point, Sweep, distinct
from ..study import Study

ABSENT = Cell("–")
MARK_LEGEND = "† marks a figure with a warning."


def marked(text: str, *points: Point) -> str:
    return f"{text} †" if any(point.warning_codes for point in points) else text


def with_interval(samples: Sequence[float], unit: units.Unit, confidence: float = 0.95) -> str:
    if len(samples) < 2:
        return unit(samples[0], units.significant)
    return units.plus_minus(fmean(samples), half_width(samples, confidence), unit)


def time_text(point: Point) -> str:
    return with_interval(point.samples(TIME), units.duration)


def throughput_text(point: Point) -> str:
    return with_interval(point.samples(THROUGHPUT), units.rate)


def trouble(study: Study, point: Point) -> str:
    """What went wrong in a case that still has figures."""
    if point.case in study.failed:
        return "a repetition failed"
    errors = point.total("errors")
    return units.counted(errors, "error") if errors else ""


def absent(study: Study, case: Case) -> Cell:
    if case in study.failed:
        return Cell("failed", tone="bad")
    return Cell("skipped") if case in study.skipped else ABSENT


def lines_of(sweeps: Iterable[Sweep], height: Callable[[Point], float]) -> list[Line]:
    """Against the load."""
    return [Line(sweep.series, series_label(sweep.series),
                 [(level, height(point)) for level, point in sweep.by_level.items()])
            for sweep in sweeps if sweep.by_level]


def with_differences(subject: str, sweeps: Sequence[Sweep]) -> str:
    """A chart's subtitle, which says what its legend does not: other variants or machines."""
    first = sweeps[0]
    found = []
    for sweep in sweeps[1:]:
        same_setup = sweep.series._replace(setup=first.series.setup)
        found += [f"{sweep.series.source.label}: {difference}" for difference in
                  series_differences(same_setup, first.series)
                  + row_differences(sweep.points, first.points)]
    return ". ".join([subject, *distinct(found)])
