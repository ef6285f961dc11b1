"""The places on a chart at which a reader can ask for values, and what each then says."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from typing import Any, NamedTuple

from .. import units
from ..grouping import distinct
from ..results.labels import series_label
from ..results.timeline import Step
from .specs import Axis, Dot, LineChart, Position, TimeChart

_SIDE = 0.22  # Of a point's spot, in inches.
_MOST_STRIPS = 100

_FORMATS: dict[str, units.Formatter] = {
    "time": units.duration, "delay": units.exact_duration, "rate": units.rate, "size": units.size,
    "percentile": lambda one_in: f"p{100 - 100 / one_in:.10g}",
    "date": lambda seconds: f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%d %H:%M} UTC",
}


class Spot(NamedTuple):
    """In percent of the picture, from its top left corner."""

    left: float
    top: float
    width: float
    height: float
    lines: list[str]


def _value(axis: Axis, value: float) -> str:
    if axis.quantity in _FORMATS:
        return _FORMATS[axis.quantity](value)
    return f"{axis.label.lower()} {units.exact(value)}"


def _place(axes: Any, position: Position) -> Position:
    x, y = axes.figure.transFigure.inverted().transform(axes.transData.transform(position))
    return 100 * float(x), 100 * (1 - float(y))


def point_spots(axes: Any, chart: LineChart) -> list[Spot]:
    """Points that would cover each other share one."""
    width, height = (100 * _SIDE / float(inches) for inches in axes.figure.get_size_inches())
    spots: list[Spot] = []
    for line in chart.lines:
        for index, point in enumerate(line.points + line.faint):
            x, y = _place(axes, point)
            left, top = x - width / 2, y - height / 2
            text = f"{line.label}, {_value(chart.x_axis, point[0])}: " + (
                line.values[index] if index < len(line.values) else _value(chart.y_axis, point[1]))
            near = next((spot for spot in spots if abs(spot.left - left) < width / 3
                         and abs(spot.top - top) < height / 3), None)
            if near is None:
                spots.append(near := Spot(left, top, width, height, []))
            near.lines.append(text + (" (search step)" if index >= len(line.points) else ""))
    return spots


def dot_value(dot: Dot, axis: Axis) -> str:
    return dot.text or ("at least " if dot.is_lower_bound else "") + _value(axis, dot.value)


def row_spots(axes: Any, axis: Axis,
              rows: Iterable[tuple[float, float, Sequence[Dot]]]) -> list[Spot]:
    """Each row is its top, its bottom and its dots."""
    spots = []
    for start, end, dots in rows:
        top, bottom = (_place(axes, (dots[0].value, edge))[1] for edge in (start, end))
        spots.append(Spot(0, top, 100, bottom - top, distinct([dots[0].row, *(
            f"{series_label(dot.series)}: {dot_value(dot, axis)}" for dot in dots)])))
    return spots


def _step_lines(chart: TimeChart, step: Step) -> list[str]:
    latencies = [f"{name} {units.duration(value)}" for name, value in (
        ("p50", step.latency_p50_us), ("p99", step.latency_p99_us), ("max", step.latency_max_us))
        if value is not None]
    return [f"{units.clock(chart.timeline.time_at(step.at_us))} UTC, for "
            f"{units.span(step.length_us)}",
            ", ".join([units.rate(1e6 * step.requests / step.length_us), *latencies,
                       units.counted(step.errors, "error")])]


def step_spots(panels: Sequence[Any], chart: TimeChart) -> list[Spot]:
    """Of many steps, each spot covers several and tells of the one that served least."""
    steps = chart.timeline.steps
    together = math.ceil(len(steps) / _MOST_STRIPS)
    top = 100 * (1 - float(panels[0].get_position().y1))
    bottom = 100 * (1 - float(panels[-1].get_position().y0))
    spots = []
    for start in range(0, len(steps), together):
        own = steps[start:start + together]
        left, right = (_place(panels[0], (at, 0))[0] for at in (own[0].at_us, own[-1].end_us))
        spots.append(Spot(left, top, right - left, bottom - top, _step_lines(
            chart, min(own, key=lambda step: step.requests / step.length_us))))
    return spots
