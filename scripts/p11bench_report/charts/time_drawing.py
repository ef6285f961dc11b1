"""Draws a timeline: throughput, latency and errors, one above another on one time axis."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from .. import units
from ..results.labels import change_label, outage_length
from ..results.model import THROUGHPUT
from ..results.timeline import Step
from .frame import CHARACTER, INK, MUTED, NARROW, TEXT_LINE, Style, frame, set_axis
from .scales import time_scale
from .specs import Axis, TimeChart

# In inches. Above each panel is a line for the labels of what happened in it.
_WIDTH, _LEFT, _RIGHT, _PANEL, _ERROR_PANEL = 8.0, 0.92, 0.45, 1.25, 0.6
_MOST_OUTAGE_LABELS = 10
_MANY_STEPS = 200
# Not the source's colour, which may be as red as its outages or as black as its p99.
_MAIN, _BAD, _SHADE = "#0072B2", "#B02A12", "#F6D5CD"
_OFFERED: Style = {"color": INK, "linewidth": 0.9, "linestyle": (0, (6, 3)), "zorder": 2.5}
_CHANGE: Style = {"color": "#875200", "linewidth": 1.3, "linestyle": (0, (1, 1.5))}
_END: Style = {"color": _BAD, "linewidth": 2.2, "clip_on": False, "zorder": 3}

Label = tuple[float, str, str]  # A time, a text and its colour.


def draw_timeline(chart: TimeChart) -> Any:
    timeline, steps = chart.timeline, chart.timeline.steps
    width = 1.5 if len(steps) <= 200 else 0.8
    rate_style: Style = {"color": _MAIN, "linewidth": width}
    latencies = [(name, style, values) for name, style, values in (
        ("p50", rate_style, [step.latency_p50_us for step in steps]),
        ("p99", {"color": INK, "linewidth": 0.7 * width}, [step.latency_p99_us for step in steps]),
        ("max", {"color": "#98A2AE", "linewidth": 0.7 * width},
         [step.latency_max_us for step in steps]),
    ) if any(value is not None for value in values)]
    has_errors = any(step.errors for step in steps)
    legend = [(name, style) for name, style, _ in latencies] + [
        (name, style) for name, style, applies in (
            ("offered rate", _OFFERED, chart.offered_rate),
            ("outage", {"color": _SHADE, "linewidth": 9, "solid_capstyle": "butt"},
             timeline.outages),
            ("level change", _CHANGE, timeline.level_changes),
            ("cut short", _END, chart.is_partial)) if applies]
    panels = frame(chart, NARROW if chart.is_narrow else _WIDTH, _LEFT,
                   [_PANEL, _PANEL if latencies else _ERROR_PANEL, *[_ERROR_PANEL] * has_errors],
                   legend, right=_RIGHT, gap=TEXT_LINE + 0.06, axis_lines=2)

    rates = _per_second(steps, [step.requests for step in steps])
    _stairs(panels[0], steps, rates, rate_style)
    if chart.offered_rate:
        panels[0].axhline(chart.offered_rate, **_OFFERED)
    _set_height(panels[0], Axis("Requests/s", "rate"), [0, *rates, chart.offered_rate or 0])
    _draw_latencies(panels[1], steps, latencies)
    if has_errors:
        errors = _per_second(steps, [step.errors for step in steps])
        _stairs(panels[2], steps, errors, {"color": _BAD, "linewidth": width})
        _set_height(panels[2], Axis("Errors/s", "rate"), [0, *errors], most_ticks=3)
    _set_time_axis(panels, chart)
    _mark_events(panels, chart)
    return panels[0].figure


def _inches(axes: Any) -> float:
    return float(axes.figure.get_figwidth()) - _LEFT - _RIGHT


def _per_second(steps: Sequence[Step], counts: Sequence[int]) -> list[float]:
    rates = [1e6 * count / step.length_us for step, count in zip(steps, counts)]
    # One request in a sliver of a last step would be a spike that sets the scale.
    if len(steps) > 1 and steps[-1].length_us < steps[-2].length_us / 4:
        rates[-1] = 1e6 * sum(counts[-2:]) / (steps[-2].length_us + steps[-1].length_us)
    return rates


def _stairs(axes: Any, steps: Sequence[Step], values: Sequence[float | None], style: Style) -> None:
    """Level across each step, so that a lone one between two gaps is still seen."""
    axes.plot([edge for step in steps for edge in (step.at_us, step.end_us)],
              [math.nan if value is None else value for value in values for _ in range(2)],
              solid_capstyle="butt", **style)


def _set_height(axes: Any, axis: Axis, values: Sequence[float], most_ticks: int = 5) -> None:
    set_axis(axes, "y", axis, values, most_ticks)
    # In line with those of the other panels, whatever the width of its ticks.
    axes.yaxis.set_label_coords((0.22 - _LEFT) / _inches(axes), 0.5)


def _draw_latencies(axes: Any, steps: Sequence[Step],
                    lines: Sequence[tuple[str, Style, Sequence[float | None]]]) -> None:
    for _, style, values in reversed(lines):
        _stairs(axes, steps, values, style)
        # Among hundreds, a step between two gaps is too narrow to see.
        padded = [None, *values, None]
        lone = [(step.at_us + step.length_us / 2, value)
                for step, before, value, after in zip(steps, padded, values, padded[2:])
                if value is not None and before is None and after is None]
        if lone and len(steps) > _MANY_STEPS:
            axes.plot(*zip(*lone), linestyle="", marker=".", markersize=2.5, color=style["color"])
    heights = [value for _, _, values in lines for value in values if value is not None]
    _set_height(axes, Axis("Latency", "time"), heights or [0])
    if not heights:
        axes.set_yticks([])
        why = "Too few requests" if any(step.requests for step in steps) else "No request succeeded"
        axes.text(0.5, 0.5, why, transform=axes.transAxes, ha="center", va="center", color=MUTED)


def _set_time_axis(panels: Sequence[Any], chart: TimeChart) -> None:
    scale = time_scale(chart.timeline, chart.is_narrow)
    for axes in panels:
        axes.set_xticks(list(scale.ticks), list(scale.ticks.values()))
        axes.set_xlim(scale.low, scale.high)
        axes.tick_params(labelbottom=axes is panels[-1])
    panels[-1].set_xlabel(f"Time since {units.clock(chart.timeline.started_at)} UTC"
                          + ("" if chart.is_narrow else ", and the time of day"))


def _mark_events(panels: Sequence[Any], chart: TimeChart) -> None:
    timeline = chart.timeline
    for axes in panels:
        if timeline.outages:
            # The edge keeps a second's outage visible in a day's run.
            axes.broken_barh([(each.at_us, each.length_us) for each in timeline.outages], (0, 1),
                             transform=axes.get_xaxis_transform(), facecolor=_SHADE,
                             edgecolor="#EDB3A6", linewidth=0.6, zorder=0.4)
        for change in timeline.level_changes:
            axes.axvline(change.at_us, **_CHANGE)
        if chart.is_partial:
            axes.axvline(timeline.steps[-1].end_us, **_END)
    name = "outage" if len(timeline.outages) <= 3 else "no."
    outages = [(outage.at_us + outage.length_us / 2, f"{name} {number}: {outage_length(outage)}"
                + (f", {outage.affected_share:.0%} hit" if outage.affected_share < 1 else ""), _BAD)
               for number, outage in sorted(enumerate(timeline.outages, 1),
                                            key=lambda each: -each[1].length_us)]
    rates, latencies = ([(change.at_us, change_label(change), _CHANGE["color"])
                         for change in timeline.level_changes
                         if (change.figure == THROUGHPUT) == is_rate] for is_rate in (True, False))
    crowded_out = _label(panels[0], outages[:1] + rates + outages[1:_MOST_OUTAGE_LABELS])
    _label(panels[1], latencies + [label for label in crowded_out if label in rates])


def _label(axes: Any, labels: Iterable[Label]) -> list[Label]:
    """Writes them above the panel, the first ones first. Returns those that found no room."""
    low, high = axes.get_xlim()
    inches = _inches(axes)
    taken: list[tuple[float, float]] = []
    crowded_out = []
    for at_us, text, colour in labels:
        place, half = (at_us - low) / (high - low), len(text) * CHARACTER / 2 / inches
        middle = min(max(place, half), 1 - half)
        if not 0 <= place <= 1 or any(abs(middle - other) < half + its_half + 0.01
                                      for other, its_half in taken):
            crowded_out.append((at_us, text, colour))
            continue
        taken.append((middle, half))
        axes.annotate(text, (middle, 1), xycoords="axes fraction", xytext=(0, 5), size=8,
                      textcoords="offset points", ha="center", va="bottom", color=colour)
        axes.plot([place], [1], marker=2, markersize=4, color=colour, clip_on=False,
                  transform=axes.transAxes)
    return crowded_out
