"""Draws charts with matplotlib."""

import io
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style

from ..grouping import distinct, group_by
from ..results.findings import Results
from ..results.identity import Series, Source
from ..results.labels import series_label
from .dot_drawing import draw_dots
from .frame import INK, MUTED, RULE, Style, frame, set_axis
from .specs import Chart, DotChart, LineChart, TimeChart
from .spots import Spot, point_spots, step_spots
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
_LINE_CHART_WIDTH, _PLOT_HEIGHT = 5.0, 2.4  # In inches.


class Picture(NamedTuple):
    svg: bytes
    png: bytes
    spots: list[Spot]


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
            figure, spots = self._figure(chart)
            svg, png = io.BytesIO(), io.BytesIO()
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(
                ("Date", "Creator", "Format", "Type")))
            figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
        return Picture(svg.getvalue(), png.getvalue(), spots)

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

    def _figure(self, chart: Chart) -> tuple[Any, list[Spot]]:
        if isinstance(chart, TimeChart):
            figure = draw_timeline(chart)
            return figure, step_spots(figure.axes, chart)
        return self._lines(chart) if isinstance(chart, LineChart) else self._dots(chart)

    def _lines(self, chart: LineChart) -> tuple[Any, list[Spot]]:
        by_series = self.styles(line.series for line in chart.lines)
        styles = [by_series[line.series] if line.part is None else _part_style(line.part)
                  for line in chart.lines]
        legend = [(line.label, style) for line, style in zip(chart.lines, styles)]
        faint: Style = {"linewidth": 0.9, "markersize": 4, "alpha": 0.4}
        ring: Style = {"linestyle": "", "marker": "o", "markersize": 12, "fillstyle": "none",
                       "color": INK, "zorder": 3, "clip_on": False}
        if chart.limit:
            legend.append((chart.limit[1], RULE))
        if any(line.ringed for line in chart.lines):
            legend.append(("capacity", ring))
        if any(line.faint for line in chart.lines):
            legend.append(("search step", {**faint, "marker": "o", "color": MUTED}))
        (axes,) = frame(chart, _LINE_CHART_WIDTH, 0.85, [_PLOT_HEIGHT], legend,
                        axis_lines=2 if chart.x_axis.quantity == "date" else 1)
        for line, style in zip(chart.lines, styles):
            ringed = [line.ringed] if line.ringed else []
            for points, look in ((line.points, style), (line.faint, style | faint), (ringed, ring)):
                if points:
                    axes.plot(*zip(*points), **look)
            if bars := [(x, *ends) for (x, _), ends in zip(line.points, line.intervals) if ends]:
                axes.vlines(*zip(*bars), color=style["color"], linewidth=2.5, alpha=0.35)
        points = [point for line in chart.lines for point in line.points + line.faint]
        heights = [y for _, y in points] + [end for line in chart.lines
                                            for ends in line.intervals for end in ends or ()]
        if chart.limit:
            axes.axhline(chart.limit[0], **RULE)
            heights.append(chart.limit[0])
        set_axis(axes, "x", chart.x_axis, [x for x, _ in points])
        set_axis(axes, "y", chart.y_axis, heights)
        return axes.figure, point_spots(axes, chart)

    def _dots(self, chart: DotChart) -> tuple[Any, list[Spot]]:
        return draw_dots(chart, self.styles(dot.series for dot in chart.dots))
