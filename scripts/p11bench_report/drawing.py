"""Draws charts with matplotlib."""

import io
import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style

from .charts import Chart, DotChart, LineChart, TimeChart
from .frame import CHARACTER, EDGE, INK, MUTED, Style, frame, literal, set_axis, wrapped
from .grouping import distinct, group_by
from .identity import Series, Source
from .labels import series_label
from .model import Results
from .time_drawing import draw_timeline

# Okabe and Ito's colours, without the yellow that is lost on white. The count of markers is
# prime, so that many sources go by before a pair comes round again.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvPX<>ph"
_DASHES = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (9, 2)),
           (0, (4, 1.5, 1, 1.5, 1, 1.5)), (0, (2, 4)), (0, (9, 2, 2, 2)))
_FILLS = ("full", "none", "left", "right", "bottom", "top")
_GRID = "#e2e6ea"
_STYLE = {
    "font.size": 9, "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"], "text.color": INK,
    "axes.edgecolor": MUTED, "axes.labelcolor": INK, "axes.spines.top": False,
    "axes.spines.right": False, "axes.grid": True, "axes.axisbelow": True, "grid.color": _GRID,
    "xtick.color": MUTED, "ytick.color": MUTED, "lines.markersize": 5.5, "lines.linewidth": 1.6,
    "svg.fonttype": "none", "svg.hashsalt": "p11bench",
}
# In inches.
_LINE_CHART_WIDTH, _DOT_CHART_WIDTH, _PLOT_HEIGHT = 5.0, 6.4, 2.4
_DOT_STAGGER = 0.05


class Picture(NamedTuple):
    svg: bytes
    png: bytes


def _part_style(place: int) -> Style:
    """From the far end of the colours and markers, so that a part is not taken for a source."""
    return {"color": _COLOURS[-1 - place % len(_COLOURS)],
            "marker": _MARKERS[-1 - place % len(_MARKERS)],
            "linestyle": _DASHES[place % len(_DASHES)]}


class Painter:
    """Gives each source one colour and marker in every chart that can hold several."""

    def __init__(self, results: Results) -> None:
        self._results = results
        # References keep off the colours of our own sources, while enough others remain.
        ours = sum(not source.is_reference for source in results.sources)
        self._reference_colours = _COLOURS[ours:] if ours <= 3 else _COLOURS

    def draw(self, chart: Chart) -> Picture:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            # The SVG keeps such text for the viewer's fonts; only the PNG shows a box.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            warnings.filterwarnings("ignore", "Matplotlib currently does not support")
            figure = self._figure(chart)
            svg, png = io.BytesIO(), io.BytesIO()
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(
                ("Date", "Creator", "Format", "Type")))
            figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
        return Picture(svg.getvalue(), png.getvalue())

    def styles(self, series: Iterable[Series]) -> dict[Series, Style]:
        """Setups of one source differ in their dashes and in their markers' fill."""
        seen: Counter[Source] = Counter()
        styles: dict[Series, Style] = {}
        # A task with no key has no key storage, but the reader sees the same series.
        for alike in group_by(self._results.in_order(distinct(series)), series_label).values():
            each = alike[0]
            position, variation = self._results.sources.index(each.source), seen[each.source]
            colours = self._reference_colours if each.source.is_reference else _COLOURS
            seen[each.source] += 1
            style: Style = {"color": colours[position % len(colours)],
                            "marker": _MARKERS[position % len(_MARKERS)],
                            "linestyle": _DASHES[variation % len(_DASHES)],
                            "fillstyle": _FILLS[variation % len(_FILLS)]}
            styles |= dict.fromkeys(alike, style)
        return styles

    def _figure(self, chart: Chart) -> Any:
        if isinstance(chart, TimeChart):
            return draw_timeline(chart)
        return self._lines(chart) if isinstance(chart, LineChart) else self._dots(chart)

    def _lines(self, chart: LineChart) -> Any:
        by_series = self.styles(line.series for line in chart.lines)
        styles = [by_series[line.series] if line.part is None else _part_style(line.part)
                  for line in chart.lines]
        legend = [(line.label, style) for line, style in zip(chart.lines, styles)]
        faint: Style = {"linewidth": 0.9, "markersize": 4, "alpha": 0.4}
        ring: Style = {"linestyle": "", "marker": "o", "markersize": 12, "fillstyle": "none",
                       "color": INK, "zorder": 3, "clip_on": False}
        rule: Style = {"color": INK, "linewidth": 1, "linestyle": (0, (6, 3)), "zorder": 1.5}
        if chart.limit:
            legend.append((chart.limit[1], rule))
        if any(line.ringed for line in chart.lines):
            legend.append(("capacity", ring))
        if any(line.faint for line in chart.lines):
            legend.append(("search step", {**faint, "marker": "o", "color": MUTED}))
        (axes,) = frame(chart, _LINE_CHART_WIDTH, 0.85, [_PLOT_HEIGHT], legend)
        for line, style in zip(chart.lines, styles):
            ringed = [line.ringed] if line.ringed else []
            for points, look in ((line.points, style), (line.faint, style | faint), (ringed, ring)):
                if points:
                    axes.plot(*zip(*points), **look)
        points = [point for line in chart.lines for point in line.points + line.faint]
        heights = [y for _, y in points]
        if chart.limit:
            axes.axhline(chart.limit[0], **rule)
            heights.append(chart.limit[0])
        set_axis(axes, "x", chart.x_axis, [x for x, _ in points])
        set_axis(axes, "y", chart.y_axis, heights)
        return axes.figure

    def _dots(self, chart: DotChart) -> Any:
        styles = {series: style | {"linestyle": "", "markersize": 7}
                  for series, style in self.styles(dot.series for dot in chart.dots).items()}
        rows = distinct(dot.row for dot in chart.dots)
        names = [wrapped(row, 2.9) for row in rows]
        room = 2 * EDGE + CHARACTER * max(len(line) for name in names for line in name)
        by_row = group_by(chart.dots, lambda dot: dot.row).values()
        heights = [0.08 + max(0.15 * len(name), _DOT_STAGGER * len(dots))
                   for name, dots in zip(names, by_row)]
        middles = [end - height / 2 for end, height in zip(accumulate(heights), heights)]
        # Where each row is a series of its own, the rows' names are the legend.
        legend = list({series_label(series): style for series, style in styles.items()
                       if series_label(series) not in rows}.items())
        (axes,) = frame(chart, _DOT_CHART_WIDTH, room, [sum(heights)], legend)
        # Staggered within the row, so that equal values do not hide each other.
        places = [(dot, middle + _DOT_STAGGER * (index - (len(dots) - 1) / 2))
                  for middle, dots in zip(middles, by_row) for index, dot in enumerate(dots)]
        for series, own in group_by(places, lambda place: place[0].series).items():
            axes.plot([dot.value for dot, _ in own], [y for _, y in own], **styles[series])
        set_axis(axes, "x", chart.x_axis, [dot.value for dot in chart.dots])
        axes.set_yticks(middles, [literal(name) for name in names], color=INK)
        axes.set_ylim(sum(heights), 0)
        return axes.figure
