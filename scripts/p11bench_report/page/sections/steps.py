"""Where a short-lived client's time goes: the steps of a session, a login or a visit."""

from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean

from ...charts.specs import Axis, Dot, DotChart, dot_charts
from ...results.findings import Sweep
from ...results.labels import level_label, series_label, work_label
from ...results.limits import percentile_name
from ...results.model import Point
from ...results.study import Study, shared_levels
from ..document import Band, Block, Cell, Gallery, Section, Table, concerning, section
from .cells import marked, percentile_cell, throughput_text, time_text, trouble

_MEAN = "latency_mean_us"
_PERCENTS = (Fraction(50), Fraction(99))


def _steps(study: Study, whole: Point) -> dict[str, Point]:
    return {part.work.operation: point for part, point in study.parts.of(whole)
            if point and point.samples(_MEAN)}


def _times(point: Point) -> list[Cell]:
    return [Cell(marked(time_text(point, _MEAN), point) if point.samples(_MEAN) else ""),
            *(percentile_cell(point, percent) for percent in _PERCENTS)]


def _band(study: Study, whole: Point) -> Band:
    own = _steps(study, whole)
    total = sum(fmean(point.samples(_MEAN)) for point in own.values()) or 1
    rows = [[Cell(name), Cell(f"{fmean(point.samples(_MEAN)) / total:.1%}"), *_times(point)]
            for name, point in own.items()]
    series, work, level = whole.case
    return Band(
        f"{series_label(series)}, {level_label(work.load, level)}: {throughput_text(whole)}",
        [*rows, [Cell("the whole request", caution=trouble(study, whole)), Cell(), *_times(whole)]],
        (series.source,))


def _charts(study: Study, sweeps: Sequence[Sweep]) -> list[DotChart]:
    """At the lightest load that all ran, where queueing adds least."""
    work, shared = sweeps[0].work, shared_levels(sweeps)
    if work.algorithm != "visit" or not shared:
        return []
    return dot_charts(
        "Mean time of each step", f"{work_label(work)}, {level_label(work.load, shared[0])}",
        Axis("Mean time", "time"),
        [Dot(sweep.series, name, fmean(point.samples(_MEAN))) for sweep in sweeps
         for name, point in _steps(study, sweep.by_level[shared[0]]).items()])


def steps(study: Study) -> Section:
    blocks: list[Block] = []
    for work, every in study.sweeps.items():
        sweeps = [sweep for sweep in every if sweep.by_level and work.has_steps]
        if sweeps:
            blocks += concerning(work, [
                Table(work_label(work),
                      ["Step", "Share of the time", "Mean", *map(percentile_name, _PERCENTS)],
                      [_band(study, whole) for sweep in sweeps
                       for whole in sweep.by_level.values()]),
                Gallery(_charts(study, sweeps))])
    return section(
        "Steps of a request", "Each step's time is its own. The whole request's also includes any "
        "wait for its turn, and only the whole is judged against a limit.", blocks)
