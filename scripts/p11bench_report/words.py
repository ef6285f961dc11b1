"""Comparisons in words, with only the digits that their intervals support."""

import math

from .intervals import Estimate

_SLACK = 1e-9


def _magnitude(value: float) -> int:
    """The power of ten of its first digit."""
    return math.floor(math.log10(max(value, _SLACK)) + _SLACK)


def _digits(steps: float, magnitude: int) -> str:
    return f"{steps * 10.0 ** magnitude:.{max(0, -magnitude)}f}"


def _steps(value: float, magnitude: int) -> int:
    return math.floor(value / 10.0 ** magnitude + 0.5)


def _range(low: float, high: float, least: float, finest: int) -> str:
    """Rounded outwards. Rounding must not close `least`, the distance to no difference."""
    coarse = max(finest, _magnitude((high - low) / 2),
                 min(_magnitude(high - low), _magnitude(low) - 1))
    fine = max(finest, min(coarse, _magnitude(least)))
    steps = math.floor(low / 10.0 ** fine + _SLACK)
    start, end = _digits(steps, fine), _digits(math.ceil(high / 10.0 ** coarse - _SLACK), coarse)
    if start == end:
        return end
    return (f"{start} to " if steps > 0 else "up to ") + end


def _two_digits(value: float) -> str:
    magnitude = _magnitude(value) - 1
    return _digits(_steps(value, magnitude), magnitude)


def shows_difference(ratio: Estimate) -> bool:
    return ratio.interval is not None and not ratio.interval[0] <= 1 <= ratio.interval[1]


def inverse(ratio: Estimate) -> Estimate:
    """A ratio of times as one of speeds."""
    return Estimate(1 / ratio.value,
                    ratio.interval and (1 / ratio.interval[1], 1 / ratio.interval[0]))


def margin(factor: float) -> str:
    """Rounded up, as in "3%" or "a factor of 4"."""
    return (f"{math.ceil(100 * (factor - 1) - _SLACK)}%" if factor < 2
            else f"a factor of {math.ceil(factor - _SLACK)}")


def speed(ratio: Estimate) -> str:
    """Such as "38 to 41 times slower", or "no difference found (within 3%)"."""
    direction = "slower" if ratio.value < 1 else "faster"
    factor, interval = inverse(ratio) if ratio.value < 1 else ratio
    if interval is None:
        return (f"about {_two_digits(factor)} times {direction}" if factor >= 2
                else f"about {ratio.value:.1f} times as fast")
    low, high = interval
    if low <= 1:
        return f"no difference found (within {margin(max(high, 1 / low))})"
    if factor < 1.5:
        return f"{_range(100 * (low - 1), 100 * (high - 1), 100 * (low - 1), -1)}% {direction}"
    return f"{_range(low, high, low - 1, -2)} times {direction}"


def added_time(added: Estimate | None, with_margin: bool = False) -> str:
    """For microseconds: "adds 0.12 ms", or with its margin "adds 0.12 ms ± 0.02".

    Without the margin, a difference that may be none is left out.
    """
    if not added or not added.interval:
        return ""
    low, high = added.interval
    if low <= 0 <= high and not with_margin:
        return ""
    half = high - added.value
    magnitude = max(-3, _magnitude(max(half, abs(added.value) / 1000)))
    # The smallest unit in which the last digit is not a padding zero.
    unit = min((magnitude + 5) // 3, 3)
    shown = magnitude + 3 - 3 * unit
    margin = _digits(max(1, math.ceil(half / 10.0 ** magnitude - _SLACK)), shown)
    steps = _steps(abs(added.value), magnitude)
    return (f"{'saves' if added.value < 0 and steps else 'adds'} {_digits(steps, shown)} "
            f"{('ns', 'µs', 'ms', 's')[unit]}" + (f" ± {margin}" if with_margin else ""))


def is_beyond_zero(added: Estimate) -> bool:
    low, high = added.interval or (added.value, added.value)
    return not low <= 0 <= high


def added_milliseconds(added: Estimate) -> str:
    """For microseconds: "adds 0.012 ms", or with no interval "adds about 4.1 ms"."""
    size = abs(added.value) / 1000
    if added.interval is None:
        amount = f"about {_two_digits(size)}"
    else:
        magnitude = max(_magnitude((added.interval[1] - added.value) / 1000), _magnitude(size) - 2)
        amount = _digits(_steps(size, magnitude), magnitude)
    return f"{'saves' if added.value < 0 else 'adds'} {amount} ms"


def comparison(ratio: Estimate, added: Estimate | None) -> str:
    time = added_time(added) if shows_difference(ratio) else ""
    return ", ".join(filter(None, [speed(ratio), time]))


def percentages(ratio: float, interval: tuple[float, float] | None) -> list[str]:
    """The change and its interval, with fewer digits the wider that is."""
    if interval is None:
        return [f"{ratio - 1:+.1%}", "none"]
    width = interval[1] - interval[0]
    digits = 1 if width < 0.1 else 0 if width < 1 else -1 if width < 10 else -2
    decimals = max(digits, 0)
    change, low, high = (
        f"{round(100 * (each - 1), digits if each > 2 else decimals):+.{decimals}f}%"
        for each in (ratio, *interval))
    return [change, f"{low} to {high}"]
