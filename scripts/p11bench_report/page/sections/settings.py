"""How a figure moves with one setting: the payload, or the added round trip."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import units
from ...charts.specs import THROUGHPUT_AXIS, Axis, Line, LineChart
from ...grouping import group_by
from ...results.findings import Sweep
from ...results.identity import Work
from ...results.labels import case_label, level_label, series_label, time_heading, work_label
from ...results.model import Point
from ...results.study import Study, shared_levels
from ..document import Band, Block, Cell, Gallery, Section, Table, section
from .cells import ABSENT, marked, time_text, trouble, with_differences

_DELAY_AXIS = Axis("Added round trip (simulated)", "delay")


def _payload_cell(study: Study, point: Point | None) -> Cell:
    if point is None:
        return ABSENT
    byte_rates = point.samples("bytes_per_second")
    return Cell(marked(time_text(point), point),
                units.byte_rate(sum(byte_rates) / len(byte_rates), point.digits)
                if byte_rates else "", trouble(study, point))


def _payload_trend(study: Study, family: Work,
                   works: Sequence[Work]) -> tuple[Table, LineChart] | None:
    """At the lightest load that was run with several payloads, where queueing adds least."""
    sweeps = [sweep for work in works for sweep in study.sweeps[work]]
    by_level = group_by((point for sweep in sweeps for point in sweep.by_level.values()
                         if point.time_us), lambda point: point.case.level)
    level = min((level for level, own in by_level.items()
                 if len({point.case.work for point in own}) > 1), default=None)
    if level is None:
        return None
    columns = {series: {point.case.work.payload_bytes: point for point in own} for series, own in
               group_by(by_level[level], lambda point: point.case.series).items()}
    order = study.results.in_order(columns)
    subject = f"{work_label(family)}, {level_label(family.load, level)}"
    rows = [[Cell(units.size(work.payload_bytes)),
             *(_payload_cell(study, columns[series].get(work.payload_bytes)) for series in order)]
            for work in works]
    lines = [Line(series, series_label(series),
                  [(size, point.time_us) for size, point in columns[series].items()])
             for series in order]
    return (Table(subject, ["Payload", *map(series_label, order)], [Band("", rows)],
                  about=(family, *(series.source for series in order))),
            LineChart("Time against payload",
                      with_differences(study, subject, study.sweeps[works[0]]),
                      Axis("Payload", "size"), Axis(time_heading(family), "time"), lines,
                      about=(family,)))


def payloads(study: Study) -> Section:
    trends = [trend for family, works in study.payload_families.items()
              if not family.is_part and (trend := _payload_trend(study, family, works))]
    blocks: list[Block] = [Gallery([chart for _, chart in trends]), *(table for table, _ in trends)]
    return section("Payload", "Where a line is flat, the cost of each request dominates; where it "
                   "rises, the cost of each byte does.", blocks)


def _round_trip_charts(study: Study, sweeps: Sequence[Sweep]) -> list[LineChart]:
    groups = group_by(sweeps, lambda sweep: sweep.series.without_delay())
    varied = {series: own for series, own in groups.items() if len(own) > 1}
    if not varied:
        return []
    shown = [sweep for own in varied.values() for sweep in own]
    shared = shared_levels(shown)
    charts = []
    for level in sorted(set(shared[:1] + shared[-1:])):
        subject = case_label(shown[0].by_level[level].case)
        charts.append(LineChart(
            "Throughput against added round trip", with_differences(study, subject, shown),
            _DELAY_AXIS, THROUGHPUT_AXIS,
            [Line(series, series_label(series),
                  [(sweep.series.setup.added_rtt_us or 0, sweep.by_level[level].throughput)
                   for sweep in own]) for series, own in varied.items()]))
    return charts


def _capacity_charts(study: Study, work: Work) -> list[LineChart]:
    """A search runs other loads at each delay, so its capacities are drawn instead."""
    searched = [capacity for capacity in study.capacities_by_work.get(work, [])
                if capacity.searched and capacity.throughput]
    charts = []
    for limit, capacities in group_by(searched, lambda capacity: capacity.limit).items():
        groups = group_by(capacities, lambda capacity: capacity.series.without_delay())
        lines = [Line(series, series_label(series),
                      sorted((each.series.setup.added_rtt_us or 0, each.throughput or 0)
                             for each in own))
                 for series, own in groups.items() if len(own) > 1]
        if lines:
            charts.append(LineChart("Capacity against added round trip",
                                    f"{work_label(work)}, at {limit}", _DELAY_AXIS,
                                    THROUGHPUT_AXIS, lines))
    return charts


def round_trips(study: Study) -> Section:
    charts = []
    for work in filter(study.is_featured, study.sweeps):
        swept = [sweep for sweep in study.sweeps[work] if not sweep.searched]
        charts += [replace(chart, about=(work,))
                   for chart in _round_trip_charts(study, swept) + _capacity_charts(study, work)]
    return section("Added round trip", "What distance to the HSM would cost. The delay is "
                   "simulated on the client, once for each call that does work.", [Gallery(charts)])
