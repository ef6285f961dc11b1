"""Chooses an axis's scale, range and ticks, so that tick labels have room and carry units."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from . import units
from .charts import Axis
from .timeline import Timeline

_LOG_FROM_RATIO = 30
_MOST_TICKS = 6
_MARGIN = 0.05
_MOST_TIME_TICKS = 8
_CLOCK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800,
                  *(3600 * hours for hours in (1, 2, 3, 6, 12)))


class Scale(NamedTuple):
    is_log: bool
    low: float
    high: float
    ticks: dict[float, str]


def _short_count(value: float) -> str:
    for unit_size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= unit_size and value % (unit_size / 10) == 0:
            return f"{units.exact(value / unit_size)}{suffix}"
    return units.exact(value)


def _percentile_label(one_in: float) -> str:
    return f"p{100 - 100 / one_in:.10g}"


_TICK_LABELS: dict[str, units.Formatter] = {
    "time": units.exact_duration, "delay": units.exact_duration, "size": units.size,
    "percentile": _percentile_label,
}


def _log_ticks(low: float, high: float, most_ticks: int) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        ticks = [multiple * 10.0 ** decade for decade in decades for multiple in multiples
                 if low <= multiple * 10.0 ** decade <= high]
        if len(ticks) <= most_ticks + 1:
            return ticks
    return ticks[::math.ceil(len(ticks) / (most_ticks + 1))]


def _spaced(values: Sequence[float], is_log: bool, gap: float) -> list[float]:
    """Drops each value that is closer to the last one kept than `gap` of the whole range."""
    places = [math.log(value) if is_log else value for value in values]
    kept = [0]
    for index in range(1, len(values)):
        if places[index] - places[kept[-1]] >= gap * (places[-1] - places[0]):
            kept.append(index)
    return [values[index] for index in kept]


def choose_scale(axis: Axis, values: Sequence[float], most_ticks: int | None = None) -> Scale:
    most_ticks = most_ticks or _MOST_TICKS
    least, most = min(values), max(values)
    is_log = least > 0 and (most >= _LOG_FROM_RATIO * least or axis.quantity == "percentile")
    if is_log:
        margin = max(most / least, 2) ** _MARGIN
        low, high = least / margin, most * margin
        ticks = _log_ticks(low, high, most_ticks)
    else:
        # From zero, so that a small difference looks small.
        high = (most or 1) * (1 + 1.5 * _MARGIN)
        low = -high * _MARGIN / 2 if least == 0 else 0
        locator = MaxNLocator(most_ticks - 1, steps=[1, 2, 5, 10],
                              integer=axis.quantity in ("clients", "size"))
        ticks = [float(tick) for tick in locator.tick_values(0, high) if 0 <= tick <= high]
    if axis.quantity == "percentile":
        ticks = _spaced([2.0] + [10.0 ** power for power in range(1, 13) if 10 ** power <= high],
                        is_log, 0.1)
    elif axis.quantity in ("level", "clients", "size", "delay"):
        settings = sorted(set(values))
        spaced = _spaced(settings, is_log, 0.14 if axis.quantity in ("size", "delay") else 0.095)
        if spaced == settings and (is_log or least <= most / 2 or len(settings) == 1):
            ticks = settings
    label = _TICK_LABELS.get(axis.quantity, _short_count)
    return Scale(is_log, low, high, {tick: label(tick) if tick else "0" for tick in ticks})


def time_scale(timeline: Timeline) -> Scale:
    """Each tick has the time into the window, and under it the time of day."""
    end_us = timeline.steps[-1].end_us
    # Fewer where the times of day need decimals.
    least = end_us / (_MOST_TICKS if end_us <= 3e6 else _MOST_TIME_TICKS)
    if end_us <= 3e6:
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(decade * multiple for multiple in (1, 2, 5, 10) if decade * multiple >= least)
    else:
        step = 1e6 * next((each for each in _CLOCK_STEPS_S if 1e6 * each >= least),
                          86400 * math.ceil(least / 86400e6))
    ticks = {}
    for index in range(int(end_us / step) + 1):
        at_us = index * step
        elapsed = (f"{units.exact(at_us / 3600e6)} h" if step >= 3600e6
                   else f"{units.exact(at_us / 60e6)} min" if step >= 60e6
                   else units.exact_duration(at_us))
        day, time = units.clock(timeline.time_at(at_us)).split()
        clock = f"{day[5:]} {time[:5]}" if end_us > 86500e6 else time if step < 1e6 else time[:8]
        ticks[at_us] = f"{elapsed if index else 0}\n{clock}"
    return Scale(False, 0, end_us, ticks)
