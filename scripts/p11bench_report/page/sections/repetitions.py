"""Repeated cases: the mean and its 95% interval."""

from statistics import fmean, stdev

from ...grouping import group_by
from ...results.labels import level_label, time_heading, work_label
from ...results.model import TIME, Point
from ...results.study import Study
from ..document import Band, Cell, Section, Table, section
from .cells import marked, series_cell, throughput_text, time_text


def _row(point: Point) -> list[Cell]:
    times = point.samples(TIME)
    return [series_cell(point.case.series),
            Cell(level_label(point.case.work.load, point.case.level)), Cell(str(len(times))),
            Cell(marked(time_text(point), point)),
            Cell(f"{stdev(times) / fmean(times):.1%}"),
            Cell("" if point.case.work.is_part else throughput_text(point))]


def repetitions(study: Study) -> Section:
    repeated = [point for sweeps in study.sweeps.values() for sweep in sweeps
                for point in sweep.by_level.values() if len(point.rows) > 1 and point.time_us
                and not (sweep.work.is_part and sweep.work.load == "burst")]
    groups = group_by(repeated, lambda point: (point.case.work.subject,
                                               time_heading(point.case.work)))
    return section(
        "Repetitions", "Each figure is the mean of the repetitions. The deviation is that of "
        "their times, as a share of the mean.",
        [Table(algorithm, ["Source", "Load", "Repetitions", time, "Deviation", "Throughput"],
               [Band(work_label(work), [_row(point) for point in own], (work,))
                for work, own in group_by(points, lambda point: point.case.work).items()],
               text_columns=2)
         for (algorithm, time), points in groups.items()])
