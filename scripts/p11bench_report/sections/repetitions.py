"""Repeated cases: the mean and its Student-t intervals."""

from statistics import fmean, stdev

from .. import units
from ..document import Band, Cell, Section, Table, section
from ..grouping import group_by
from ..labels import level_label, series_label, time_heading, work_label
from ..model import TIME, Point
from ..study import Study
from .cells import marked, throughput_text, time_text, with_interval


def _row(point: Point) -> list[Cell]:
    times = point.samples(TIME)
    return [Cell(series_label(point.case.series)),
            Cell(level_label(point.case.work.load, point.case.level)), Cell(str(len(times))),
            Cell(marked(time_text(point), point)),
            Cell(with_interval(times, units.duration, 0.999)),
            Cell(f"{stdev(times) / fmean(times):.1%}"),
            Cell("" if point.case.work.is_part else throughput_text(point))]


def repetitions(study: Study) -> Section:
    repeated = [point for sweeps in study.sweeps.values() for sweep in sweeps
                for point in sweep.by_level.values() if len(point.rows) > 1 and point.time_us
                and not (sweep.work.is_part and sweep.work.load == "burst")]
    groups = group_by(repeated, lambda point: (point.case.work.subject,
                                               time_heading(point.case.work)))
    return section(
        "Repetitions", "Mean ± half the width of its Student-t interval. The deviation is that of "
        "the repetitions' times, as a share of their mean.",
        [Table(algorithm,
               ["Source", "Load", "Runs", f"{time} (95%)", f"{time} (99.9%)", "Deviation",
                "Throughput (95%)"],
               [Band(work_label(work), [_row(point) for point in own])
                for work, own in group_by(points, lambda point: point.case.work).items()],
               text_columns=2)
         for (algorithm, time), points in groups.items()])
