"""Figures from elsewhere, in memory: load tests, and the claims of a datasheet."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ..results.identity import Run, Source


class Quantile(NamedTuple):
    """`percent` is 0 for the minimum, 100 for the maximum, and None if the file does not say."""

    percent: Fraction | None
    latency_us: float
    of_successes: bool = False  # Otherwise failed requests may be among those timed.
    rounding_us: float = 0  # The true figure is no further off than this.


class LoadPoint(NamedTuple):
    """One load. All its rates are a second."""

    users: int | None
    throughput: float  # Of successes.
    quantiles: tuple[Quantile, ...]
    errors: float = 0
    dropped: float = 0  # Due, but never sent.
    suspect: float = 0  # Counted as successes, though a check of the script's failed.
    requests: float | None = None  # How many were sent in all.
    fewest_users: int | None = None  # If their number varied.

    @property
    def offered(self) -> float:
        return self.throughput + self.errors + self.dropped

    def latency_us(self, percent: Fraction | None) -> float | None:
        """Of the successes alone where the file has that. Failures' times alone mean nothing."""
        found = [each for each in self.quantiles if each.percent == percent and self.throughput]
        return max(found, key=lambda each: each.of_successes).latency_us if found else None


@dataclass
class LoadTest:
    """A series measured elsewhere, in order of rising load."""

    source: Source
    points: list[LoadPoint]
    tool: str = ""  # Empty for a table that somebody typed.
    remedy: str = ""  # How its tool is made to give another percentile.

    @property
    def percents(self) -> list[Fraction | None]:
        """Those that it gives, in rising order, without the minimum and the maximum."""
        found = {each.percent for point in self.points for each in point.quantiles}
        return sorted(found - {Fraction(0), Fraction(100)}, key=lambda percent: percent or 0)


@dataclass
class Claim:
    """One line of a vendor's datasheet."""

    sheet: Run
    algorithm: str
    operation: str
    key_bits: int  # 0 where the sheet gives none.
    throughput: float
    payload_bytes: int | None = None
    parameter_set: str = ""
    series: str = ""  # The model that the line is about, if the sheet has several.
