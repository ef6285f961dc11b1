"""Sustained load: users or offered rate down; operations, throughput and percentiles across."""

from collections.abc import Sequence
from fractions import Fraction

from ... import units
from ...charts.specs import THROUGHPUT_AXIS, Axis, Chart, Dot, LineChart, dot_charts
from ...grouping import distinct, group_by
from ...results.findings import Sweep
from ...results.identity import Work
from ...results.labels import LEVEL_HEADINGS, level_label, series_label, work_label
from ...results.limits import percentile_name
from ...results.model import THROUGHPUT, Point
from ...results.study import Study, shared_levels
from ..document import Band, Block, Cell, Gallery, Section, Table, concerning, section
from .cells import (ABSENT, byte_rate_notes, lines_of, load_verdict_cell, marked, percentile_cell,
                    throughput_text, time_text, trouble, with_differences)
from .latency import distribution_charts, latency_charts

_MIX_PERCENT = Fraction(95)


def _family(work: Work) -> Work:
    """The operations of the key lifecycle ran together, so they share a table."""
    return work._replace(operation="") if work.algorithm == "key-lifecycle" else work


def _table(study: Study, family: Work, works: Sequence[Work]) -> Table:
    is_mix = not family.operation
    limits = distinct(limit for work in works for limit in study.limits_of(work))
    percents = sorted({Fraction(50), _MIX_PERCENT if is_mix else Fraction(90), Fraction(99),
                       *(limit.percent for limit in limits)})

    def row(point: Point) -> list[Cell]:
        unfinished = point.total("unfinished")
        return [
            Cell(units.exact(point.case.level), "search step" if point.is_step else ""),
            Cell(point.case.work.operation if is_mix else ""),
            Cell(units.exact(point.total("requests")),
                 f"in {len(point.rows)} repetitions" if len(point.rows) > 1 else "",
                 trouble(study, point)),
            Cell(units.exact(unfinished) if unfinished else ""),
            Cell(throughput_text(point) if point.is_step
                 else marked(throughput_text(point), point), "".join(byte_rate_notes(point))),
            Cell(time_text(point)) if point.total("requests") else ABSENT,
            *(percentile_cell(point, percent) for percent in percents),
            *(load_verdict_cell(study, point, limit) for limit in limits),
        ]

    points = [point for work in works for sweep in study.sweeps[work] for point in sweep.points]
    by_series = group_by(sorted(points, key=lambda point: point.case.level),
                         lambda point: point.case.series)
    headings = [LEVEL_HEADINGS[family.load], "Operation", "Requests", "Unfinished",
                "Throughput", "Mean", *map(percentile_name, percents), *map(str, limits)]
    return Table(work_label(family), headings,
                 [Band(series_label(series), [row(point) for point in by_series[series]],
                       (series.source,))
                  for series in study.results.in_order(by_series)],
                 text_columns=2).without_empty_columns()


def _charts(study: Study, sweeps: Sequence[Sweep]) -> list[Chart]:
    work = sweeps[0].work
    charts: list[Chart] = [*latency_charts(study, sweeps)]
    if any(len(sweep.by_level) > 1 and not sweep.searched for sweep in sweeps):
        charts.append(LineChart(
            "Throughput against load", with_differences(study, work_label(work), sweeps),
            Axis(LEVEL_HEADINGS[work.load], "level"), THROUGHPUT_AXIS,
            lines_of(sweeps, THROUGHPUT)))
    return charts + [*distribution_charts(study, sweeps)]


def _mix_charts(study: Study, family: Work, works: Sequence[Work]) -> Sequence[Chart]:
    sweeps = [sweep for work in works if work.is_part for sweep in study.sweeps[work]]
    shared = shared_levels(sweeps) if sweeps else []
    if not shared:
        return []
    name = f"{percentile_name(_MIX_PERCENT)} latency"
    return dot_charts(
        f"{name} by operation", f"{work_label(family)}, {level_label(family.load, shared[-1])}",
        Axis(name, "time"),
        [Dot(sweep.series, sweep.work.operation, latency) for sweep in sweeps
         if (latency := sweep.by_level[shared[-1]].percentile(_MIX_PERCENT)) is not None])


def sustained(study: Study) -> Section:
    blocks: list[Block] = []
    # Other parts, and steps, have sections of their own.
    families = group_by((work for work in study.sweeps if work.load != "burst"
                         and (not work.is_part or work.subject == "key-lifecycle")), _family)
    for family, works in families.items():
        blocks += concerning(family, [
            _table(study, family, works),
            Gallery([chart for work in works
                     if study.is_featured(work) or (study.limits_of(work) and family.operation)
                     for chart in _charts(study, study.sweeps[work])]),
            Gallery(_mix_charts(study, family, works)),
        ])
    return section(
        "Sustained load", "Latency runs from when a request was due until it was done. A "
        "percentile with too few requests behind it is left out. Unfinished requests were still "
        "waiting or running when the measuring ended; > marks a latency that they make a lower "
        "bound.", blocks)
