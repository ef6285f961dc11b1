"""Draws charts with matplotlib. Margins are worked out here: its automatic layout draws twice."""

import io
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .charts import Axis, Chart, DotChart, LineChart
from .labels import series_label
from .model import Results, Series, Source, distinct, group_by
from .scales import choose_scale

# Okabe and Ito's colours, without the yellow that is lost on white. The count of markers is
# prime, so that many sources go by before a pair comes round again.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvPX<>ph"
_DASHES = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (9, 2)),
           (0, (4, 1.5, 1, 1.5, 1, 1.5)), (0, (2, 4)), (0, (9, 2, 2, 2)))
_FILLS = ("full", "none", "left", "right", "bottom", "top")
_INK, _MUTED, _GRID = "#1c2430", "#566170", "#e2e6ea"
_STYLE = {
    "font.size": 9, "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"], "text.color": _INK,
    "axes.edgecolor": _MUTED, "axes.labelcolor": _INK, "axes.spines.top": False,
    "axes.spines.right": False, "axes.grid": True, "axes.axisbelow": True, "grid.color": _GRID,
    "xtick.color": _MUTED, "ytick.color": _MUTED, "lines.markersize": 5.5, "lines.linewidth": 1.6,
    "svg.fonttype": "none", "svg.hashsalt": "p11bench",
}
# In inches.
_LINE_CHART_WIDTH, _DOT_CHART_WIDTH, _PLOT_HEIGHT = 5.0, 6.4, 2.4
_EDGE, _TEXT_LINE, _CHARACTER, _X_AXIS_ROOM, _LEGEND_HANDLE = 0.1, 0.18, 0.074, 0.55, 0.6
_DOT_STAGGER = 0.05

Style = dict[str, Any]


class Picture(NamedTuple):
    svg: bytes
    png: bytes


def _wrapped(text: str, inches: float) -> list[str]:
    return textwrap.wrap(text, int(inches / _CHARACTER), max_lines=3, placeholder="…")


def _literal(lines: Iterable[str]) -> str:
    """Dollar signs would otherwise open a formula."""
    return "\n".join(lines).replace("$", r"\$")


class Painter:
    """Gives each source one colour and marker in every chart."""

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
            figure = self._lines(chart) if isinstance(chart, LineChart) else self._dots(chart)
            svg, png = io.BytesIO(), io.BytesIO()
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(
                ("Date", "Creator", "Format", "Type")))
            figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
        return Picture(svg.getvalue(), png.getvalue())

    def styles(self, series: Iterable[Series]) -> dict[Series, Style]:
        """Setups of one source differ in their dashes and in their markers' fill."""
        seen: Counter[Source] = Counter()
        styles = {}
        for each in self._results.in_order(distinct(series)):
            position, variation = self._results.sources.index(each.source), seen[each.source]
            colours = self._reference_colours if each.source.is_reference else _COLOURS
            seen[each.source] += 1
            styles[each] = {"color": colours[position % len(colours)],
                            "marker": _MARKERS[position % len(_MARKERS)],
                            "linestyle": _DASHES[variation % len(_DASHES)],
                            "fillstyle": _FILLS[variation % len(_FILLS)]}
        return styles

    def _lines(self, chart: LineChart) -> Any:
        styles = self.styles(line.series for line in chart.lines)
        legend = [(line.label, styles[line.series]) for line in chart.lines]
        faint: Style = {"linewidth": 0.9, "markersize": 4, "alpha": 0.4}
        ring: Style = {"linestyle": "", "marker": "o", "markersize": 12, "fillstyle": "none",
                       "color": _INK, "zorder": 3, "clip_on": False}
        rule: Style = {"color": _INK, "linewidth": 1, "linestyle": (0, (6, 3)), "zorder": 1.5}
        if chart.limit:
            legend.append((chart.limit[1], rule))
        if any(line.ringed for line in chart.lines):
            legend.append(("capacity", ring))
        if any(line.faint for line in chart.lines):
            legend.append(("search step", {**faint, "marker": "o", "color": _MUTED}))
        axes = _frame(chart, _LINE_CHART_WIDTH, 0.85, _PLOT_HEIGHT, legend)
        for line in chart.lines:
            style = styles[line.series]
            ringed = [line.ringed] if line.ringed else []
            for points, look in ((line.points, style), (line.faint, style | faint), (ringed, ring)):
                if points:
                    axes.plot(*zip(*points), **look)
        points = [point for line in chart.lines for point in line.points + line.faint]
        heights = [y for _, y in points]
        if chart.limit:
            axes.axhline(chart.limit[0], **rule)
            heights.append(chart.limit[0])
        _set_axis(axes, "x", chart.x_axis, [x for x, _ in points])
        _set_axis(axes, "y", chart.y_axis, heights)
        return axes.figure

    def _dots(self, chart: DotChart) -> Any:
        styles = {series: style | {"linestyle": "", "markersize": 7}
                  for series, style in self.styles(dot.series for dot in chart.dots).items()}
        rows = distinct(dot.row for dot in chart.dots)
        names = [_wrapped(row, 2.9) for row in rows]
        room = 2 * _EDGE + _CHARACTER * max(len(line) for name in names for line in name)
        by_row = group_by(chart.dots, lambda dot: dot.row).values()
        heights = [0.08 + max(0.15 * len(name), _DOT_STAGGER * len(dots))
                   for name, dots in zip(names, by_row)]
        middles = [end - height / 2 for end, height in zip(accumulate(heights), heights)]
        # Where each row is a series of its own, the rows' names are the legend.
        legend = [(series_label(series), style) for series, style in styles.items()
                  if series_label(series) not in rows]
        axes = _frame(chart, _DOT_CHART_WIDTH, room, sum(heights), legend)
        # Staggered within the row, so that equal values do not hide each other.
        places = [(dot, middle + _DOT_STAGGER * (index - (len(dots) - 1) / 2))
                  for middle, dots in zip(middles, by_row) for index, dot in enumerate(dots)]
        for series, own in group_by(places, lambda place: place[0].series).items():
            axes.plot([dot.value for dot, _ in own], [y for _, y in own], **styles[series])
        _set_axis(axes, "x", chart.x_axis, [dot.value for dot in chart.dots])
        axes.set_yticks(middles, [_literal(name) for name in names], color=_INK)
        axes.set_ylim(sum(heights), 0)
        return axes.figure


def _frame(chart: Chart, width: float, left: float, plot_height: float,
           legend: Sequence[tuple[str, Style]]) -> Any:
    """Titles above and the legend below, where neither can cover the data."""
    inner = width - 2 * _EDGE
    title, subtitle = _wrapped(chart.title, inner / 1.25), _wrapped(chart.subtitle, inner)
    names = [_wrapped(name, inner - _LEGEND_HANDLE) for name, _ in legend]
    longest = max((len(line) for name in names for line in name), default=0)
    columns = max(1, min(len(names), int(inner / (longest * _CHARACTER + _LEGEND_HANDLE))))
    legend_lines = -(-len(names) // columns) + sum(max(0, len(name) - 1) for name in names)
    above = 2 * _EDGE + _TEXT_LINE * (len(title) + len(subtitle)) + 0.04
    below = _X_AXIS_ROOM + 0.2 * legend_lines + _EDGE
    height = above + plot_height + below

    figure = Figure(figsize=(width, height))
    figure.text(_EDGE / width, 1 - _EDGE / height, _literal(title), va="top", size=10.5,
                weight="bold")
    figure.text(_EDGE / width, 1 - (_EDGE + 0.04 + _TEXT_LINE * len(title)) / height,
                _literal(subtitle), va="top", color=_MUTED)
    if legend:
        # Labelled afterwards, since matplotlib drops a label that starts with an underscore.
        box = figure.legend(
            [Line2D([], [], **style) for _, style in legend], ["."] * len(legend), ncol=columns,
            loc="upper center", bbox_to_anchor=(0.5, (below - _X_AXIS_ROOM) / height),
            frameon=False, handlelength=2.6, handletextpad=0.6, columnspacing=1.4, borderpad=0,
            borderaxespad=0.2)
        for text, name in zip(box.get_texts(), names):
            text.set_text(_literal(name))
    return figure.add_axes((left / width, below / height, 1 - (left + 3 * _EDGE) / width,
                            plot_height / height))


def _set_axis(axes: Any, which: str, axis: Axis, values: Sequence[float]) -> None:
    scale = choose_scale(axis, values)
    logarithmic = scale.is_log and axis.quantity != "percentile"
    axes.set(**{f"{which}scale": "log" if scale.is_log else "linear"})
    drawn = getattr(axes, f"{which}axis")
    drawn.set_ticks(list(scale.ticks), list(scale.ticks.values()))
    drawn.set_ticks([], minor=True)
    label = axis.label
    if logarithmic:
        label = f"{label[:-1]}, log scale)" if label.endswith(")") else f"{label} (log scale)"
    axes.set(**{f"{which}lim": (scale.low, scale.high), f"{which}label": label})
