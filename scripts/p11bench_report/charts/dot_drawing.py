"""Draws a dot chart: a row for each thing compared, with a bar for each dot's interval."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from ..grouping import group_by
from ..results.identity import Series
from ..results.labels import series_label
from .frame import CHARACTER, EDGE, INK, NARROW, RULE, Style, frame, literal, set_axis, wrapped
from .specs import Dot, DotChart
from .spots import Spot, dot_value, row_spots

# In inches.
_WIDTH, _STAGGER, _LABELLED_STAGGER = 6.4, 0.05, 0.36
_MOST_LABELLED = 8


def draw_dots(chart: DotChart, looks: Mapping[Series, Style]) -> tuple[Any, list[Spot]]:
    is_labelled = chart.is_narrow and len(chart.dots) <= _MOST_LABELLED
    stagger = _LABELLED_STAGGER if is_labelled else _STAGGER * (2 if chart.is_narrow else 1)
    unjoined: Style = {"linestyle": "", "markersize": 5.5 if chart.is_narrow else 7}
    styles = {series: look | unjoined for series, look in looks.items()}
    rows = group_by(chart.dots, lambda dot: dot.row)
    names = [wrapped(row, 1.6 if is_labelled else 2.3 if chart.is_narrow else 2.9) for row in rows]
    room = 2 * EDGE + CHARACTER * max(len(line) for name in names for line in name)
    heights = [0.07 + max(0.15 * len(name), stagger * len(dots), is_labelled * 1.2 / len(rows))
               for name, dots in zip(names, rows.values())]
    spans = [(end - height, end, dots)
             for end, height, dots in zip(accumulate(heights), heights, rows.values())]
    # The rows' names, or the title of a chart of one series, may do the legend's job.
    named = [*rows, chart.title.partition(" against ")[0] if len(styles) == 1 else ""]
    legend = list({series_label(series): style for series, style in styles.items()
                   if series_label(series) not in named}.items())
    if chart.rule and chart.rule[1]:
        legend.append((chart.rule[1], RULE))
    (axes,) = frame(chart, NARROW if chart.is_narrow else _WIDTH, room, [sum(heights)], legend,
                    axis_lines=2 if chart.x_axis.quantity == "slowness" else 1)
    values = [value for dot in chart.dots for value in (dot.value, *(dot.interval or ()))]
    if chart.rule:
        axes.axvline(chart.rule[0], **RULE)
        values.append(chart.rule[0])
    set_axis(axes, "x", chart.x_axis, values, 5 if chart.is_narrow else None)
    axes.set_yticks([(start + end) / 2 for start, end, _ in spans],
                    [literal(name) for name in names], color=INK)
    axes.set_ylim(sum(heights), 0)
    # Staggered within the row, so that equal values do not hide each other.
    places = [(dot, (start + end) / 2 + stagger * (index - (len(dots) - 1) / 2))
              for start, end, dots in spans for index, dot in enumerate(dots)]
    for series, own in group_by(places, lambda place: place[0].series).items():
        axes.plot([dot.value for dot, _ in own], [y for _, y in own], **styles[series])
    for dot, y in places:
        _mark_doubt(axes, dot, y, styles[dot.series]["color"])
        if is_labelled:
            _label(axes, dot.value, y, dot_value(dot, chart.x_axis))
    return axes.figure, row_spots(axes, chart.x_axis, spans)


def _mark_doubt(axes: Any, dot: Dot, y: float, colour: str) -> None:
    if dot.interval:
        axes.plot(dot.interval, [y, y], color=colour, linewidth=1.4, marker="|", markersize=8)
    if dot.is_lower_bound or dot.is_upper_bound:
        axes.annotate("", (dot.value, y), xytext=(16 if dot.is_lower_bound else -16, 0),
                      textcoords="offset points",
                      arrowprops={"arrowstyle": "<-", "color": colour, "shrinkA": 0})


def _label(axes: Any, x: float, y: float, text: str) -> None:
    """Above the dot, and slid along so that it stays within the plot."""
    along = float(axes.transAxes.inverted().transform(axes.transData.transform((x, y)))[0])
    inches = float(axes.get_position().width * axes.figure.get_figwidth())
    half = min(0.5, len(text) * CHARACTER * 0.45 / inches)
    axes.annotate(literal([text]), (min(max(along, half), 1 - half), y), (0, 6),
                  xycoords=axes.get_yaxis_transform(), textcoords="offset points", size=8.5,
                  ha="center", va="bottom",
                  bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5})
