"""The two latency charts: by percentile, and against throughput."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from ... import units
from ...charts.specs import THROUGHPUT_AXIS, Axis, Line, LineChart, Position
from ...grouping import distinct
from ...results.findings import Sweep
from ...results.identity import Part
from ...results.labels import level_label, part_names, series_label, work_label
from ...results.limits import Limit, percentile_name
from ...results.model import Point
from ...results.parts import parts_of
from ...results.study import Study, shared_levels
from .cells import with_differences

DEFAULT_PERCENT = Fraction(90)
_ONE_IN = [2, 4] + [step * 10 ** power for power in range(1, 7) for step in (1, 2, 5)]


def distribution(point: Point) -> list[Position]:
    """The latency that one request in so many exceeds, as far as there are requests enough."""
    return [(one_in, latency) for one_in in _ONE_IN
            if (latency := point.percentile(100 - Fraction(100, one_in))) is not None]


def _levels_to_draw(study: Study, sweeps: Sequence[Sweep]) -> list[float]:
    """The largest load that all ran, within their capacities; failing that, each one's own."""
    met = [study.largest_load_met(sweep) for sweep in sweeps]
    shared = shared_levels(sweeps)
    if not shared or any(sweep.searched for sweep in sweeps):
        return [top or max(sweep.by_level) for sweep, top in zip(sweeps, met)]
    within = [level for level in shared if all(level <= top for top in met if top)]
    return [max(within or shared)] * len(sweeps)


def distribution_charts(study: Study, sweeps: Sequence[Sweep]) -> list[LineChart]:
    sweeps = [sweep for sweep in sweeps if sweep.by_level and not sweep.series.source.is_reference]
    if not sweeps:
        return []
    work, levels = sweeps[0].work, _levels_to_draw(study, sweeps)
    is_shared = len(set(levels)) == 1
    drawn = [Sweep(sweep.series, work, [sweep.by_level[level]])
             for sweep, level in zip(sweeps, levels)]
    lines = []
    for sweep, level in zip(drawn, levels):
        points = distribution(sweep.points[0])
        label = series_label(sweep.series)
        if not is_shared:
            label += f", {level_label(work.load, level)}"
        if len(points) > 1:
            digits = sweep.points[0].digits
            lines.append(Line(sweep.series, label, points,
                              values=[units.duration(latency, digits) for _, latency in points]))
    subject = work_label(work) + (f", {level_label(work.load, levels[0])}" if is_shared else "")
    if levels == [study.largest_load_met(sweep) for sweep in sweeps]:
        subject += ". At the largest load that met the limit"
    if work.mix:
        subject += ". All parts together"
    return [LineChart("Latency by percentile", with_differences(study, subject, drawn),
                      Axis("Percentile", "percentile"), Axis("Latency", "time"), lines)
            ] if lines else []


def _line(study: Study, sweep: Sweep, label: str, latencies: dict[Point, float],
          limit: Limit | None) -> Line:
    """With a ring at the capacity for `limit`."""
    places = {point: (point.throughput, latency) for point, latency in latencies.items()}
    answers = [capacity.point for capacity in study.capacities_of(sweep)
               if capacity.limit == limit and capacity.point in places]
    return Line(sweep.series, label,
                points=[place for point, place in places.items() if not point.is_step],
                faint=[place for point, place in places.items() if point.is_step],
                ringed=next((places[point] for point in answers if point), None))


def sweep_lines(study: Study, sweeps: Sequence[Sweep], percent: Fraction,
                limit: Limit | None) -> list[Line]:
    lines = []
    for sweep in sweeps:
        if latencies := {point: latency for point in sweep.points
                         if (latency := point.percentile(percent)) is not None}:
            lines.append(_line(study, sweep, series_label(sweep.series), latencies, limit))
    return lines


def _judged_parts(sweep: Sweep) -> list[Part]:
    """Without steps, which have no share and no limit."""
    return [part for part in parts_of(sweep.points[0]) if part.share]


def _slowest_part_line(study: Study, sweep: Sweep, limit: Limit, held_to: Limit) -> Line | None:
    """Of the parts that are held to `held_to` when their mix is judged at `limit`."""
    slowest: dict[Point, tuple[float, Part]] = {}
    for whole in sweep.points:
        held = [(point.percentile(held_to.percent) if point else None, part)
                for part, point in study.parts.of(whole) if held_to in (part.limits or [limit])]
        known = [(latency, part) for latency, part in held if latency is not None]
        # A short step has no percentile for a rare part, and would look quick without it.
        if known and (len(known) == len(held) or not whole.is_step):
            slowest[whole] = max(known, key=lambda each: each[0])
    if not slowest:
        return None
    names = part_names(_judged_parts(sweep), sweep.series)
    quoted = [whole for whole in slowest if not whole.is_step] or list(slowest)
    name = names[slowest[quoted[0]][1]]
    if len({slowest[whole][1] for whole in quoted}) > 1:
        first = next((whole for whole in quoted if slowest[whole][0] > held_to.latency_us),
                     quoted[-1])
        name = (f"slowest part ({names[slowest[first][1]]} at "
                f"{level_label(sweep.work.load, first.case.level)})")
    return _line(study, sweep, f"{series_label(sweep.series)}: {name}",
                 {whole: latency for whole, (latency, _) in slowest.items()}, limit)


def _part_charts(study: Study, sweeps: Sequence[Sweep], limit: Limit) -> list[LineChart]:
    """One for each limit that parts are held to, since the whole can hide a part that misses."""
    subject = with_differences(study, f"{work_label(sweeps[0].work)}. At each load, the slowest "
                               "part that is held to this limit", sweeps)
    charts = []
    for held_to in distinct(each for sweep in sweeps for part in _judged_parts(sweep)
                            for each in part.limits or [limit] if each.is_set):
        if lines := [line for sweep in sweeps
                     if (line := _slowest_part_line(study, sweep, limit, held_to))]:
            charts.append(latency_chart(subject, lines, held_to.percent, held_to))
    return charts


def latency_chart(subtitle: str, lines: Sequence[Line], percent: Fraction | None,
                  limit: Limit | None) -> LineChart:
    name = f"{percentile_name(percent)} latency" if percent else "Latency"
    return LineChart(f"{name} against throughput", subtitle, THROUGHPUT_AXIS, Axis(name, "time"),
                     lines, (limit.latency_us, f"limit, {limit}")
                     if limit and limit.is_set else None)


def latency_charts(study: Study, sweeps: Sequence[Sweep]) -> list[LineChart]:
    """One for each limit, or with no limit one at p90."""
    work = sweeps[0].work
    charts = []
    limits: Sequence[Limit | None] = study.limits_of(work)
    for limit in limits or [None]:
        if limit and (of_parts := _part_charts(study, sweeps, limit)):
            charts += of_parts
            continue
        percent = limit.percent if limit else DEFAULT_PERCENT
        lines = sweep_lines(study, sweeps, percent, limit)
        if any(limit or len(line.points + line.faint) > 1 for line in lines):
            charts.append(latency_chart(with_differences(study, work_label(work), sweeps), lines,
                                        percent, limit))
    return charts
