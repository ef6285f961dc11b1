"""The two latency charts: by percentile, and against throughput."""

from collections.abc import Sequence
from fractions import Fraction

from ..capacity import load_test_capacity
from ..charts import THROUGHPUT_AXIS, Axis, Line, LineChart, Position
from ..labels import level_label, series_label, work_label
from ..limits import Limit, percentile_name
from ..model import LoadTest, Point, Series, Sweep
from ..study import Study, shared_levels
from .cells import with_differences

DEFAULT_PERCENT = Fraction(90)
_ONE_IN = [2, 4] + [step * 10 ** power for power in range(1, 7) for step in (1, 2, 5)]


def distribution(point: Point) -> list[Position]:
    """The latency that one request in so many exceeds, as far as there are requests enough."""
    return [(one_in, latency) for one_in in _ONE_IN
            if (latency := point.percentile(100 - Fraction(100, one_in))) is not None]


def distribution_charts(sweeps: Sequence[Sweep]) -> list[LineChart]:
    """At the largest load that all ran; failing that, at each one's largest."""
    sweeps = [sweep for sweep in sweeps if sweep.by_level and not sweep.series.source.is_reference]
    if not sweeps:
        return []
    work, shared = sweeps[0].work, shared_levels(sweeps)
    lines = []
    for sweep in sweeps:
        level = max(shared or sweep.by_level)
        points = distribution(sweep.by_level[level])
        label = series_label(sweep.series)
        if not shared:
            label += f", {level_label(work.load, level)}"
        if len(points) > 1:
            lines.append(Line(sweep.series, label, points))
    subject = work_label(work) + (f", {level_label(work.load, max(shared))}" if shared else "")
    return [LineChart("Latency by percentile", with_differences(subject, sweeps),
                      Axis("Percentile", "percentile"), Axis("Latency", "time"), lines)
            ] if lines else []


def sweep_lines(study: Study, sweeps: Sequence[Sweep], percent: Fraction,
                limit: Limit | None) -> list[Line]:
    lines = []
    for sweep in sweeps:
        places: dict[Point, Position] = {
            point: (point.throughput, latency) for point in sweep.points
            if (latency := point.percentile(percent)) is not None}
        answers = [capacity.point_among(places) for capacity in
                   study.capacities_by_work.get(sweep.work, [])
                   if capacity.series == sweep.series and capacity.limit == limit]
        if places:
            lines.append(Line(
                sweep.series, series_label(sweep.series),
                points=[place for point, place in places.items() if not point.is_step],
                faint=[place for point, place in places.items() if point.is_step],
                ringed=next((places[point] for point in answers if point), None)))
    return lines


def load_test_line(test: LoadTest, limit: Limit | None) -> Line:
    points = [(point.throughput, point.latency_us) for point in test.points]
    best = load_test_capacity(test, limit).throughput if limit else None
    return Line(Series(test.source), test.source.label, points,
                ringed=min((point for point in points if point[0] == best), default=None))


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
        percent = limit.percent if limit else DEFAULT_PERCENT
        lines = sweep_lines(study, sweeps, percent, limit)
        if any(limit or len(line.points + line.faint) > 1 for line in lines):
            charts.append(latency_chart(with_differences(work_label(work), sweeps), lines,
                                        percent, limit))
    return charts
