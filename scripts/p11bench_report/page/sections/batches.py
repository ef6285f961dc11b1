"""Several items in one request, beside as many requests at once."""

from collections.abc import Sequence
from typing import NamedTuple

from ... import units
from ...charts.specs import Axis, Line, LineChart
from ...grouping import group_by
from ...results.identity import Series, Work
from ...results.labels import series_label, work_label
from ...results.model import Point
from ...results.study import Study
from ..document import Band, Block, Cell, Gallery, Section, Table, concerning, section
from .cells import ABSENT, marked, time_text, trouble

_ITEMS = "Items"


class _Column(NamedTuple):
    series: Series
    is_batched: bool
    by_items: dict[float, Point]

    @property
    def heading(self) -> str:
        way = (", measured elsewhere" if self.series.source.is_reference
               else ", in one request" if self.is_batched else ", a request each")
        return series_label(self.series) + way


def _task(work: Work) -> Work:
    return work._replace(workload="", load="", batch=1)


def _columns(study: Study, points: Sequence[Point]) -> list[_Column]:
    by_series = group_by(points, lambda point: point.case.series)
    columns = []
    for series in study.results.in_order(by_series):
        own = by_series[series]
        batched = {point.case.work._replace(batch=1) for point in own if point.case.work.batch > 1}
        columns += [
            _Column(series, True, {point.case.work.batch: point for point in own
                                   if point.case.work._replace(batch=1) in batched
                                   and point.case.level == 1}),
            _Column(series, False, {point.case.level: point for point in own
                                    if point.case.work.batch == 1
                                    and point.case.work.load == "burst"})]
    return [column for column in columns if max(column.by_items, default=0) > 1]


def _blocks(study: Study, task: Work, columns: Sequence[_Column]) -> list[Block]:
    def cell(column: _Column, items: float) -> Cell:
        point = column.by_items.get(items)
        if point is None:
            return ABSENT
        return Cell(marked(time_text(point), point),
                    units.rate(point.throughput * point.case.work.batch, point.digits),
                    trouble(study, point))

    counts = sorted({items for column in columns for items in column.by_items})
    # A published series of this kind was itself measured in batches.
    lines = [Line(column.series, column.heading,
                  sorted((items, point.time_us) for items, point in column.by_items.items()))
             for column in columns if len(column.by_items) > 1
             and (column.is_batched or column.series.source.is_reference)]
    return [
        Table(work_label(task), [_ITEMS, *(column.heading for column in columns)], [Band("", [
            [Cell(units.exact(items)), *(cell(column, items) for column in columns)]
            for items in counts])], about=tuple(column.series.source for column in columns)),
        Gallery([LineChart("Batch time", work_label(task), Axis(_ITEMS, "level"),
                           Axis("Time for the request", "time"), lines)] if lines else [])]


def batches(study: Study) -> Section:
    points = (point for point in study.results.points if point.case.work.load != "rate"
              and not (point.is_step or point.case.work.is_part))
    blocks = []
    for task, own in group_by(points, lambda point: _task(point.case.work)).items():
        columns = _columns(study, own)
        if any(column.is_batched for column in columns):
            blocks += concerning(task, _blocks(study, task, columns))
    return section("Batches", "One client sends the items in one request, or each in a request of "
                   "its own, all at once. Each cell gives the time until all are done, and then "
                   "the items a second.", blocks)
