"""Chooses an axis's scale, range and ticks, so that tick labels have room and carry units."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from .. import units
from ..results.timeline import Timeline
from .specs import Axis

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
    "percentile": _percentile_label, "share": lambda share: f"{units.exact(100 * share)}%",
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


def _round_ticks(low: float, high: float, most_ticks: int) -> list[float]:
    locator = MaxNLocator(most_ticks - 1, steps=[1, 2, 5, 10])
    return [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high]


def _slowness_scale(values: Sequence[float], most_ticks: int) -> Scale:
    """Always holds 1, and is read in the words of a comparison."""
    least, most = min(1, *values), max(1, *values)
    margin = max(most / least, 1.2) ** (1.5 * _MARGIN)
    low, high = least / margin, most * margin
    ticks = {1.0: "same\nspeed"}
    if high / low < 3:
        for tick in filter(None, _round_ticks(100 - 100 / low, 100 * high - 100, most_ticks)):
            ticks[(1 + abs(tick) / 100) ** (1 if tick > 0 else -1)] = f"{abs(tick):g}%"
    else:
        for factor in _log_ticks(1.1, max(high, 1 / low), most_ticks - 2):
            ticks |= dict.fromkeys((factor, 1 / factor), f"{_short_count(factor)}×")
    kept = [1.0]
    for tick in sorted(ticks, key=lambda tick: abs(math.log(tick))):
        if low <= tick <= high and all(
                abs(math.log(tick / other)) > math.log(high / low) / (most_ticks + 1)
                for other in kept):
            kept.append(tick)
    return Scale(True, low, high, {
        tick: ticks[tick] + ("" if tick == 1 else "\nslower" if tick > 1 else "\nfaster")
        for tick in sorted(kept)})


def _change_scale(values: Sequence[float], most_ticks: int) -> Scale:
    least, most = min(0, *values), max(0, *values)
    margin = max(most - least, 10) * 2 * _MARGIN
    low, high = least - margin, most + margin
    return Scale(False, low, high, {tick: f"{tick:+g}%" if tick else "0"
                                    for tick in _round_ticks(low, high, most_ticks)})


def _date_scale(values: Sequence[float], most_ticks: int) -> Scale:
    """Ticks stand at runs. They give the time of day too where a day has several."""
    times = sorted(set(values))
    margin = (times[-1] - times[0] or 1) * 1.5 * _MARGIN
    dates = {tick: datetime.fromtimestamp(tick, timezone.utc)
             for tick in _spaced(times, False, 1 / most_ticks)}
    form = "%b %d\n" + ("%Y" if len({date.date() for date in dates.values()}) == len(dates)
                        else "%H:%M" if margin > 60 else "%H:%M:%S")
    return Scale(False, times[0] - margin, times[-1] + margin,
                 {tick: f"{date:{form}}" for tick, date in dates.items()})


_OWN_SCALES = {"slowness": _slowness_scale, "change": _change_scale, "date": _date_scale}


def choose_scale(axis: Axis, values: Sequence[float], most_ticks: int | None = None) -> Scale:
    most_ticks = most_ticks or _MOST_TICKS
    if axis.quantity in _OWN_SCALES:
        return _OWN_SCALES[axis.quantity](values, most_ticks)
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


def time_scale(timeline: Timeline, is_narrow: bool = False) -> Scale:
    """Each tick has the time into the window, and under it the time of day."""
    end_us = timeline.steps[-1].end_us
    # Fewer where the times of day need decimals.
    least = end_us / (_MOST_TICKS if end_us <= 3e6 else _MOST_TIME_TICKS)
    least *= 1.8 if is_narrow else 1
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
