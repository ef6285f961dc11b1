"""Figures as people read them: at most three significant digits, and a unit."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime

Formatter = Callable[[float], str]
Unit = Callable[[float, Formatter], str]


def magnitude(value: float) -> int:
    """The power of ten of its first digit."""
    return math.floor(math.log10(abs(value)) + 1e-9)


def significant(value: float, digits: int = 3) -> str:
    if value == 0:
        return "0"
    # A leading 1 alone could be out by half.
    digits = max(digits, 2 if f"{value:.0e}"[0] in "12" else 1)
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.{max(0, digits - 1 - magnitude(rounded))}f}"


def rounded_down(value: float) -> float:
    """To three digits, so that a capacity never promises more than was measured."""
    place = magnitude(value) - 2 if value else 0
    scale = math.pow(10, abs(place))
    if place < 0:
        return math.floor(value * scale + 1e-9) / scale
    return math.floor(value / scale + 1e-9) * scale


def exact(value: float) -> str:
    """A setting or a count, which has no measuring error to round away."""
    return f"{value:,.6f}".rstrip("0").rstrip(".")


def _time_unit(microseconds: float) -> tuple[float, str]:
    for size, unit in ((1e6, "s"), (1e3, "ms"), (1.0, "µs")):
        if microseconds >= size * 0.9995:
            return size, unit
    return (1e-3, "ns") if microseconds else (1.0, "µs")


def duration(microseconds: float, digits: Formatter = significant) -> str:
    size, unit = _time_unit(microseconds)
    return f"{digits(microseconds / size)} {unit}"


def exact_duration(microseconds: float) -> str:
    return duration(microseconds, exact)


def span(microseconds: float) -> str:
    """A duration that may run to minutes or hours."""
    seconds = round(microseconds / 1e6)
    if seconds < 120:
        return duration(microseconds) if microseconds else "0 s"
    if seconds < 3600:
        return "{} min {} s".format(*divmod(seconds, 60)).removesuffix(" 0 s")
    return "{:,} h {} min".format(*divmod(round(seconds / 60), 60)).removesuffix(" 0 min")


def clock(time: datetime) -> str:
    """To the millisecond, as most logs are."""
    return time.replace(tzinfo=None).isoformat(" ", "milliseconds")


def rate(per_second: float, digits: Formatter = significant) -> str:
    for unit_size, least, unit in ((1e6, 999_500, "M"), (1e3, 9_995, "k")):
        if per_second >= least:
            return f"{digits(per_second / unit_size)}{unit}/s"
    return f"{digits(per_second)}/s"


def requests_a_second(per_second: float, digits: Formatter = significant) -> str:
    """A rate as a sentence has it."""
    count = f"{digits(per_second / 1e6)} million" if per_second >= 999_500 else digits(per_second)
    return f"{count} request{'' if count == '1' else 's'} a second"


def plus_minus(mean: float, half_width: float, unit: Unit) -> str:
    """Both in one unit, and no finer than the interval's first digit, or two if that is small."""
    def both(scaled_mean: float) -> str:
        if not (mean and half_width):
            return significant(scaled_mean)
        scaled_width = half_width * scaled_mean / mean
        place = max(magnitude(min(scaled_width / 3, scaled_mean)), magnitude(scaled_mean) - 3)
        return " ± ".join(f"{round(each, -place):,.{max(0, -place)}f}"
                          for each in (scaled_mean, max(scaled_width, 10.0 ** place)))

    return unit(mean, both)


def size(byte_count: float) -> str:
    for unit_size, unit in ((10**9, "GB"), (2**30, "GiB"), (10**6, "MB"), (2**20, "MiB"),
                            (10**3, "KB"), (2**10, "KiB")):
        if byte_count and byte_count % unit_size == 0:
            return f"{exact(byte_count / unit_size)} {unit}"
    return f"{exact(byte_count)} B"


def byte_rate(per_second: float, digits: Formatter = significant) -> str:
    for unit_size, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "KB")):
        if per_second >= unit_size:
            return f"{digits(per_second / unit_size)} {unit}/s"
    return f"{digits(per_second)} B/s"


def counted(count: float, noun: str) -> str:
    return f"{exact(count)} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
