"""Chooses an axis's scale, range and ticks, so that tick labels have room and carry units."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from . import units
from .charts import Axis

_LOG_FROM_RATIO = 30
_MOST_TICKS = 6
_MARGIN = 0.05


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


def _log_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        ticks = [multiple * 10.0 ** decade for decade in decades for multiple in multiples
                 if low <= multiple * 10.0 ** decade <= high]
        if len(ticks) <= _MOST_TICKS + 1:
            return ticks
    return ticks[::math.ceil(len(ticks) / (_MOST_TICKS + 1))]


def _spaced(values: Sequence[float], is_log: bool, gap: float) -> list[float]:
    """Drops each value that is closer to the last one kept than `gap` of the whole range."""
    places = [math.log(value) if is_log else value for value in values]
    kept = [0]
    for index in range(1, len(values)):
        if places[index] - places[kept[-1]] >= gap * (places[-1] - places[0]):
            kept.append(index)
    return [values[index] for index in kept]


def choose_scale(axis: Axis, values: Sequence[float]) -> Scale:
    least, most = min(values), max(values)
    is_log = least > 0 and (most >= _LOG_FROM_RATIO * least or axis.quantity == "percentile")
    if is_log:
        margin = max(most / least, 2) ** _MARGIN
        low, high = least / margin, most * margin
        ticks = _log_ticks(low, high)
    else:
        # From zero, so that a small difference looks small.
        high = (most or 1) * (1 + 1.5 * _MARGIN)
        low = -high * _MARGIN / 2 if least == 0 else 0
        locator = MaxNLocator(_MOST_TICKS - 1, steps=[1, 2, 5, 10],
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
