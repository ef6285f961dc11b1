"""Figures as people read them: three significant digits and a unit."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime

Formatter = Callable[[float], str]
Unit = Callable[[float, Formatter], str]


def significant(value: float) -> str:
    """Three significant digits, but a whole number is never rounded to tens."""
    if value == 0:
        return "0"
    decimals = max(0, 2 - math.floor(math.log10(abs(float(f"{value:.3g}")))))
    return f"{value:,.{decimals}f}"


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


def whole_duration(microseconds: float) -> tuple[str, str]:
    """A number and the largest unit that leaves it whole, as the program writes a setting."""
    nanoseconds = round(microseconds * 1000)
    size, unit = next(each for each in ((10**9, "s"), (10**6, "ms"), (10**3, "us"), (1, "ns"))
                      if nanoseconds % each[0] == 0)
    return str(nanoseconds // size), unit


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
    return f"{digits(per_second)}/s"


def plus_minus(mean: float, half_width: float, unit: Unit) -> str:
    """Both in one unit, and to as many digits as keep rounding below the interval."""
    def both(scaled_mean: float) -> str:
        scaled_width = half_width * scaled_mean / mean if mean else 0
        decimals = len(significant(scaled_mean).partition(".")[2])
        if scaled_width:
            decimals = min(max(decimals, -math.floor(math.log10(scaled_width))), decimals + 3)
        return f"{scaled_mean:,.{decimals}f} ± {scaled_width:,.{decimals}f}"

    return unit(mean, both)


def size(byte_count: float) -> str:
    for unit_size, unit in ((10**9, "GB"), (2**30, "GiB"), (10**6, "MB"), (2**20, "MiB"),
                            (10**3, "KB"), (2**10, "KiB")):
        if byte_count and byte_count % unit_size == 0:
            return f"{exact(byte_count / unit_size)} {unit}"
    return f"{exact(byte_count)} B"


def byte_rate(per_second: float) -> str:
    for unit_size, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "KB")):
        if per_second >= unit_size:
            return f"{significant(per_second / unit_size)} {unit}/s"
    return f"{significant(per_second)} B/s"


def ratio(value: float) -> str:
    """For one that has no interval, and so supports no more than two digits."""
    return f"{float(f'{value:.2g}'):,.{max(0, 1 - math.floor(math.log10(value)))}f}×"


def counted(count: float, noun: str) -> str:
    return f"{exact(count)} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
