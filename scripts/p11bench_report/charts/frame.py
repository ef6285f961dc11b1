"""A chart's titles, legend and axes, with margins of our own: matplotlib's layout draws twice."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .scales import choose_scale
from .specs import Axis, Chart

INK, MUTED = "#1c2430", "#566170"
# In inches.
EDGE, TEXT_LINE, CHARACTER, _X_AXIS_ROOM, _LEGEND_HANDLE = 0.1, 0.18, 0.074, 0.55, 0.6
NARROW = 5.4  # A chart that stands beside text, and is still legible on a phone.

Style = dict[str, Any]
RULE: Style = {"color": INK, "linewidth": 1, "linestyle": (0, (6, 3)), "zorder": 1.5}


def wrapped(text: str, inches: float, most_lines: int = 3) -> list[str]:
    return textwrap.wrap(text, int(inches / CHARACTER), max_lines=most_lines, placeholder="…")


def literal(lines: Iterable[str]) -> str:
    """Dollar signs would otherwise open a formula."""
    return "\n".join(lines).replace("$", r"\$")


def frame(chart: Chart, width: float, left: float, panels: Sequence[float],
          legend: Sequence[tuple[str, Style]], right: float = 3 * EDGE, gap: float = 0,
          axis_lines: int = 1) -> list[Any]:
    """Titles above and the legend below, where neither can cover the data.

    Returns axes of each height in `panels`, from the top down, with `gap` above each.
    """
    inner = width - 2 * EDGE
    title = wrapped(chart.title, inner / 1.25)
    # A subtitle ends in its cautions, which must not be cut off.
    subtitle = wrapped(chart.subtitle, inner, most_lines=8)
    names = [wrapped(name, inner - _LEGEND_HANDLE) for name, _ in legend]
    longest = max((len(line) for name in names for line in name), default=0)
    columns = max(1, min(len(names), int(inner / (longest * CHARACTER + _LEGEND_HANDLE))))
    legend_lines = -(-len(names) // columns) + sum(max(0, len(name) - 1) for name in names)
    above = 2 * EDGE + TEXT_LINE * (len(title) + len(subtitle)) + 0.04
    legend_room = 0.2 * legend_lines + EDGE
    depths = list(accumulate(gap + panel for panel in panels))
    height = above + depths[-1] + _X_AXIS_ROOM + 0.15 * (axis_lines - 1) + legend_room

    figure = Figure(figsize=(width, height))
    figure.text(EDGE / width, 1 - EDGE / height, literal(title), va="top", size=10.5,
                weight="bold")
    figure.text(EDGE / width, 1 - (EDGE + 0.04 + TEXT_LINE * len(title)) / height,
                literal(subtitle), va="top", color=MUTED)
    if legend:
        # Labelled afterwards, since matplotlib drops a label that starts with an underscore.
        box = figure.legend(
            [Line2D([], [], **style) for _, style in legend], ["."] * len(legend), ncol=columns,
            loc="upper center", bbox_to_anchor=(0.5, legend_room / height),
            frameon=False, handlelength=2.6, handletextpad=0.6, columnspacing=1.4, borderpad=0,
            borderaxespad=0.2)
        for text, name in zip(box.get_texts(), names):
            text.set_text(literal(name))
    return [figure.add_axes((left / width, 1 - (above + depth) / height,
                             1 - (left + right) / width, panel / height))
            for panel, depth in zip(panels, depths)]


def set_axis(axes: Any, which: str, axis: Axis, values: Sequence[float],
             most_ticks: int | None = None) -> None:
    scale = choose_scale(axis, values, most_ticks)
    logarithmic = scale.is_log and axis.quantity not in ("percentile", "slowness")
    axes.set(**{f"{which}scale": "log" if scale.is_log else "linear"})
    drawn = getattr(axes, f"{which}axis")
    drawn.set_ticks(list(scale.ticks), list(scale.ticks.values()))
    drawn.set_ticks([], minor=True)
    label = axis.label
    if logarithmic:
        label = f"{label[:-1]}, log scale)" if label.endswith(")") else f"{label} (log scale)"
    axes.set(**{f"{which}lim": (scale.low, scale.high), f"{which}label": label})
