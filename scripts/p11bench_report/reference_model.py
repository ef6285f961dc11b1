"""Figures from elsewhere, in memory: load tests, and the claims of a datasheet."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from .identity import Run, Source


class LoadPoint(NamedTuple):
    users: float
    throughput: float
    latency_us: float


@dataclass
class LoadTest:
    """A series measured elsewhere. `percent` is None where its file does not say."""

    source: Source
    percent: Fraction | None
    points: list[LoadPoint]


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
