"""Latency limits such as p90:250ms."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import NamedTuple

from .. import units
from ..inputs import InputError

_NUMBER = r"(\d{1,12}(?:\.\d{1,12})?|\.\d{1,12})"
_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}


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
    """As a results file writes it."""
    if text in ("", "none"):
        return NO_LIMIT
    match = re.fullmatch(rf"p{_NUMBER}:(\d{{1,18}})(ns|us|ms|s)", text)
    if not match:
        raise InputError(f"'{text}' is not a limit such as p90:250ms")
    return Limit(Fraction(match[1]), int(match[2]) * _MICROSECONDS[match[3]])
