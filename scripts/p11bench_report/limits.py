"""Latency limits such as p90:250ms."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from . import units
from .inputs import InputError

_NUMBER = r"(\d{1,12}(?:\.\d{1,12})?|\.\d{1,12})"
_MICROSECONDS: dict[str, Fraction | int] = {
    "ns": Fraction(1, 1000), "us": 1, "µs": 1, "μs": 1, "ms": 10**3, "s": 10**6,
    "m": 60 * 10**6, "min": 60 * 10**6, "h": 3600 * 10**6,
}
_SPAN = re.compile(rf"{_NUMBER}\s*({'|'.join(sorted(_MICROSECONDS, key=len, reverse=True))})\s*")
_LIMIT = re.compile(rf"(p[^:]+):\s*((?:{_SPAN.pattern})+)")


class Limit(NamedTuple):
    percent: Fraction
    latency_us: float

    @property
    def is_set(self) -> bool:
        return math.isfinite(self.latency_us)

    def __str__(self) -> str:
        if not self.is_set:
            return "any latency"
        return f"{percentile_name(self.percent)} ≤ {units.exact_duration(self.latency_us)}"

    @property
    def flag(self) -> str:
        """As --slo takes it."""
        if not self.is_set:
            return ""
        latency = re.sub("[ ,]", "", units.exact_duration(self.latency_us)).replace("µ", "u")
        return f"{percentile_name(self.percent)}:{latency}"


# What a search for the highest throughput judges by.
NO_LIMIT = Limit(Fraction(90), math.inf)


def percentile_name(percent: Fraction) -> str:
    return f"p{float(percent):.12g}"


def parse_percentile(text: str) -> Fraction | None:
    """Reads p90, 90, 90% or 90th. The results file's spelling of p99.9, p999, also works."""
    match = re.fullmatch(rf"p?\s*\(?{_NUMBER}\)?\s*(?:%|th)?", text.strip().lower())
    if not match:
        return None
    percent = Fraction("99.9" if match[1] == "999" else match[1])
    return percent if 0 < percent < 100 else None


def parse_limit(text: str) -> Limit:
    match = _LIMIT.fullmatch(text.strip().lower())
    if not match:
        raise InputError(f"'{text}' is not a limit: write a percentile, a colon and a time with "
                         "its unit, as in p90:250ms or p99.9:1s")
    percent = parse_percentile(match[1])
    if percent is None:
        raise InputError(f"'{text}': the percentile must be a number above 0 and below 100")
    latency_us = sum(Fraction(number) * _MICROSECONDS[unit]
                     for number, unit in _SPAN.findall(match[2]))
    if latency_us <= 0:
        raise InputError(f"'{text}': the time must be above zero")
    return Limit(percent, float(latency_us))


def parse_limits(text: str) -> list[Limit]:
    return [parse_limit(part) for part in text.split(",")]
