"""What was measured, with what the judge made of each case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from .. import units
from ..grouping import distinct
from .histogram import Histogram
from .identity import Case, Part, Run
from .limits import Limit
from .timeline import Timeline

THROUGHPUT = "items_per_second"
TIME = "real_time"
STORED_PERCENTILES = {
    Fraction(50): "latency_p50_us", Fraction(90): "latency_p90_us", Fraction(95): "latency_p95_us",
    Fraction(99): "latency_p99_us", Fraction("99.9"): "latency_p999_us",
}


Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A figure, and its 95% interval if it has one."""
    value: float
    interval: Interval | None = None

    @property
    def low(self) -> float:
        return self.interval[0] if self.interval else self.value

    @property
    def high(self) -> float:
        return self.interval[1] if self.interval else self.value

    def times(self, factor: float) -> Estimate:
        return Estimate(factor * self.value,
                        self.interval and (factor * self.low, factor * self.high))


@dataclass
class Record:
    """One repetition. `figures` holds its numeric fields under the file's names."""

    name: str
    figures: dict[str, float]
    latencies: Histogram = Histogram([])
    unfinished_ages: Histogram = Histogram([])
    search: str = ""
    verified: str = ""
    variant: dict[str, str] = field(default_factory=dict)
    fallbacks: dict[str, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)
    errors_by_code: dict[str, float] = field(default_factory=dict)
    rank_rates: list[float] = field(default_factory=list)
    computes_on_client: bool = False
    steadiness: str = ""
    lower_bounds: list[str] = field(default_factory=list)  # Such as "p99" and "max".
    timeline: Timeline | None = None
    reason: str = ""  # Why a partial one was cut short.
    parts: list[Part] = field(default_factory=list)  # If it is the whole of a mix.
    mix: str = ""  # If it is a part of one, the name of the whole's row.
    run: Run | None = None


class PartVerdict(NamedTuple):
    part: str  # Its name.
    limit: Limit
    verdict: str


class Judgement(NamedTuple):
    """Of a load against a limit. The verdicts are the file's words."""
    verdict: str
    parts: Sequence[PartVerdict] = ()


@dataclass(eq=False)
class Point:
    """The repetitions of one case, without those that the client spoiled."""
    case: Case
    rows: list[Record]
    left_out: list[Record] = field(default_factory=list)
    is_paced: bool = False  # The load, and not the source, set its throughput.
    earned_digits: int = 3
    interval: Interval | None = None  # Of its throughput.
    half_widths: dict[str, float] = field(default_factory=dict)  # Of the means, by figure.
    notes: list[str] = field(default_factory=list)  # The warnings that are of its set-up.
    judgements: dict[Limit, Judgement] = field(default_factory=dict)

    @property
    def every_row(self) -> list[Record]:
        return sorted(self.rows + self.left_out,
                      key=lambda row: row.figures.get("repetition_index", 0))

    def digits(self, value: float) -> str:
        return units.significant(value, self.earned_digits)

    @property
    def run(self) -> Run:
        return self.rows[0].run or self.case.series.source.run

    def samples(self, figure: str) -> list[float]:
        """Empty unless every repetition has the figure."""
        values = [row.figures[figure] for row in self.rows if figure in row.figures]
        return values if len(values) == len(self.rows) else []

    def total(self, count: str) -> float:
        return sum(row.figures.get(count, 0) for row in self.rows)

    @cached_property
    def throughput(self) -> float:
        return fmean(self.samples(THROUGHPUT))

    @property
    def time_us(self) -> float:
        return fmean(self.samples(TIME))

    @property
    def is_step(self) -> bool:
        return self.rows[0].search == "step"

    @property
    def is_peak_run(self) -> bool:
        return self.rows[0].search not in ("", "step", "confirm")

    @property
    def ranks(self) -> int:
        return int(self.rows[0].figures.get("ranks", 1))

    @property
    def outages(self) -> int:
        return sum(row.timeline.outage_count for row in self.rows if row.timeline)

    @property
    def warning_codes(self) -> list[str]:
        return distinct(code for row in self.rows for code in row.warnings)

    @property
    def is_in_doubt(self) -> bool:
        return any(code not in self.notes for code in self.warning_codes)

    def is_lower_bound(self, figure: str) -> bool:
        """For a field's name. Unfinished requests can only have raised such a latency."""
        name = "mean" if figure == TIME else figure.removeprefix("latency_").removesuffix("_us")
        return any(name in row.lower_bounds for row in self.rows)

    def percentile_is_lower_bound(self, percent: Fraction) -> bool:
        if percent in STORED_PERCENTILES:
            return self.is_lower_bound(STORED_PERCENTILES[percent])
        if not any(row.lower_bounds for row in self.rows):
            return False
        finished = self.latencies.percentile(percent) or 0
        return (self.is_lower_bound("latency_p50_us")
                or (self.percentile(percent) or 0) > 1.02 * finished)

    @cached_property
    def unfinished_ages(self) -> Histogram:
        return Histogram(bucket for row in self.rows for bucket in row.unfinished_ages.buckets)

    @cached_property
    def latencies(self) -> Histogram:
        return Histogram(bucket for row in self.rows for bucket in row.latencies.buckets)

    def percentile(self, percent: Fraction) -> float | None:
        """Over the requests of all repetitions, since percentiles cannot be averaged."""
        stored = self.samples(STORED_PERCENTILES.get(percent, ""))
        if len(stored) == 1:
            return stored[0]
        middle = self.latencies.percentile(percent, self.unfinished_ages)
        if middle is None:
            return None
        least = min(self.samples("latency_min_us"), default=middle)
        most = max(self.samples("latency_max_us"), default=middle)
        return min(max(middle, least), most)
