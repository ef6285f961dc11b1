"""What a chart shows, apart from how it is drawn."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Union

from ..grouping import distinct
from ..results.identity import About, Series
from ..results.model import Estimate, Interval
from ..results.timeline import Timeline

Position = tuple[float, float]


class Axis(NamedTuple):
    """`level` and `size` are settings, so they get ticks at the values that were run.

    A `percentile` axis takes 1 / (1 - p), and a `date` axis seconds since 1970. A `slowness` is
    the baseline's throughput over a source's, and a `change` is in percent.
    """

    label: str
    quantity: Literal["time", "delay", "rate", "level", "clients", "size", "percentile",
                      "slowness", "share", "change", "date"]


THROUGHPUT_AXIS = Axis("Throughput (requests/s)", "rate")


@dataclass
class Line:
    series: Series
    label: str
    points: list[Position]
    faint: list[Position] = field(default_factory=list)  # Search steps.
    ringed: Position | None = None  # The capacity.
    part: int | None = None  # Its place, where the lines are the parts of one series' mix.
    intervals: list[Interval | None] = field(default_factory=list)  # Of the points' heights.
    values: list[str] = field(default_factory=list)  # In words, if the axis would not do.


@dataclass(eq=False)
class LineChart:
    title: str
    subtitle: str
    x_axis: Axis
    y_axis: Axis
    lines: Sequence[Line]
    limit: tuple[float, str] | None = None
    about: About = ()


class Dot(NamedTuple):
    series: Series
    row: str
    value: float
    interval: Interval | None = None
    is_lower_bound: bool = False
    text: str = ""  # The value in words, if the axis would not do.
    is_upper_bound: bool = False


def bounded_dot(series: Series, row: str, figure: Estimate, text: str, *,
                is_lower_bound: bool = False, is_upper_bound: bool = False) -> Dot:
    """A bound stands at the safe end of its interval, with no bar that would close the other."""
    if is_lower_bound or is_upper_bound:
        figure = Estimate(figure.low if is_lower_bound else figure.high)
    return Dot(series, row, *figure, is_lower_bound, text, is_upper_bound)


@dataclass(eq=False)
class DotChart:
    """A labelled row for each thing compared, and in it a dot for each series."""

    title: str
    subtitle: str
    x_axis: Axis
    dots: Sequence[Dot]
    rule: tuple[float, str] | None = None
    is_narrow: bool = False  # To stand beside text, and to fit a phone.
    about: About = ()


@dataclass(eq=False)
class TimeChart:
    """One window's throughput, latency and errors against time."""

    title: str
    subtitle: str
    timeline: Timeline
    offered_rate: float | None = None
    is_partial: bool = False
    is_narrow: bool = False
    about: About = ()


Chart = Union[LineChart, DotChart, TimeChart]
_MOST_ROWS, _MOST_DOTS = 16, 32


def dot_charts(title: str, subtitle: str, x_axis: Axis, dots: Sequence[Dot]) -> list[DotChart]:
    """As many as it takes for each to fit on a printed page."""
    rows_a_chart = 24
    rows = {row: index for index, row in enumerate(dict.fromkeys(dot.row for dot in dots))}
    pages: dict[int, list[Dot]] = {}
    for dot in dots:
        pages.setdefault(rows[dot.row] // rows_a_chart, []).append(dot)
    return [DotChart(title, subtitle, x_axis, page) for page in pages.values()]


def small_dot_chart(title: str, subtitle: str, axis: Axis, dots: Iterable[Dot],
                    rule: tuple[float, str] | None = None) -> DotChart | None:
    """Small enough for the first screen: of too many rows, an even choice with both ends."""
    chart = DotChart(title, subtitle, axis, list(dots), rule, is_narrow=True)
    rows = distinct(dot.row for dot in chart.dots)
    if not rows:
        return None
    most = max(2, min(_MOST_ROWS, _MOST_DOTS * len(rows) // len(chart.dots)))
    if len(rows) <= most:
        return chart
    kept = {rows[round(index * (len(rows) - 1) / (most - 1))] for index in range(most)}
    return replace(chart, dots=[dot for dot in chart.dots if dot.row in kept],
                   subtitle=f"{subtitle} These are {most} of the {len(rows)} rows.")


def intervals_legend(dots: Sequence[Dot]) -> str:
    exact = [dot for dot in dots if not (dot.is_lower_bound or dot.is_upper_bound)]
    has_bars = any(dot.interval for dot in exact)
    return " ".join(text for text, applies in (
        ("Each bar is a 95% interval.", has_bars),
        ("These figures have no interval.", len(exact) == len(dots) and not has_bars),
        ("An arrow marks a bound, and points to where the truth may lie.", len(exact) < len(dots)),
    ) if applies)
