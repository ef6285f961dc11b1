"""Results in memory: what was measured, and what the program made of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from functools import cached_property
from math import isclose
from statistics import fmean
from typing import NamedTuple

from .grouping import distinct, group_by
from .histogram import Histogram
from .identity import Case, Part, Run, Series, Source, Work, setup_order
from .limits import Limit
from .reference_model import Claim, LoadTest
from .timeline import Timeline

THROUGHPUT = "items_per_second"
TIME = "real_time"
STORED_PERCENTILES = {
    Fraction(50): "latency_p50_us", Fraction(90): "latency_p90_us", Fraction(95): "latency_p95_us",
    Fraction(99): "latency_p99_us", Fraction("99.9"): "latency_p999_us",
}


class Batch(NamedTuple):
    """Some of a source's turns in a row."""

    requests: float
    window_us: float
    latency_us: float  # The mean.
    slower: tuple[float, ...]  # Requests slower than each of the row's STORED_PERCENTILES.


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
    workers_limited_by: str = ""
    steadiness: str = ""
    lower_bounds: list[str] = field(default_factory=list)  # Such as "p99" and "max".
    resumes: int = 0
    turn_set: int = 0
    batches: list[Batch] = field(default_factory=list)
    timeline: Timeline | None = None
    reason: str = ""  # Why a partial one was cut short.
    parts: list[Part] = field(default_factory=list)  # If it is the whole of a mix.
    mix: str = ""  # If it is a part of one, the name of the whole's row.
    run: Run | None = None

    @property
    def was_much_paused(self) -> bool:
        return self.figures.get("client_paused_us", 0) > 0.1 * self.figures.get("window_us", 0)


@dataclass(eq=False)
class Point:
    """All repetitions of one case."""

    case: Case
    rows: list[Record]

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
    def ranks(self) -> int:
        return int(self.rows[0].figures.get("ranks", 1))

    @property
    def outages(self) -> int:
        return sum(row.timeline.outage_count for row in self.rows if row.timeline)

    @property
    def was_held(self) -> bool:
        return "max-rate" in self.warning_codes

    @property
    def warning_codes(self) -> list[str]:
        return distinct(code for row in self.rows for code in row.warnings)

    @property
    def disturbance(self) -> str:
        """The warning that blames the client for these figures, if there is one."""
        return next((code for code in ("client-paused", "client-busy")
                     if code in self.warning_codes), "")

    def is_lower_bound(self, figure: str) -> bool:
        """For a field's name. Unfinished requests can only have raised such a latency."""
        name = "mean" if figure == TIME else figure.removeprefix("latency_").removesuffix("_us")
        return any(name in row.lower_bounds for row in self.rows)

    def percentile_is_lower_bound(self, percent: Fraction) -> bool:
        if percent in STORED_PERCENTILES:
            return self.is_lower_bound(STORED_PERCENTILES[percent])
        if "overdue" not in self.warning_codes:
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


@dataclass(eq=False)
class Sweep:
    """One series doing one work, in order of rising load."""

    series: Series
    work: Work
    points: list[Point]
    peak_run: Point | None = None  # Its best load, measured again.

    @cached_property
    def by_level(self) -> dict[float, Point]:
        """Without search steps, which are too short to quote."""
        return {point.case.level: point for point in self.points if not point.is_step}

    @property
    def searched(self) -> bool:
        return any(row.search for point in self.points for row in point.rows)


class Absence(NamedTuple):
    """A skipped or failed case."""

    case: Case
    name: str
    reason: str
    has_wrong_bytes: bool = False
    part: str = ""  # Of a mix or a visit, if the failure was that one's.


class SourceFailure(NamedTuple):
    """A failure outside any case, such as a crash while the module is finalised."""

    source: Source
    reason: str
    is_stop: bool = False  # By --stop_if, which is no failure of the source.


class Ratio(NamedTuple):
    """A throughput as a multiple of the baseline's, or why there is none."""

    value: float | None
    withheld: str = ""
    interval: tuple[float, float] | None = None
    no_interval: str = ""  # Why.


class Ceiling(NamedTuple):
    """The most that a source carried. `high` is None if no load made it give out."""

    throughput: float
    high: float | None


class Bottleneck(NamedTuple):
    """A service against an HSM that may be behind it."""

    case: Case  # The service's.
    hsm: Series
    gives_out_first: str
    summary: str  # In sentences.
    ceilings: tuple[Ceiling, Ceiling]  # The service's, and the HSM's.


class Verdict(IntEnum):
    """Of a load against a limit, from best to worst."""

    MET = 0
    TOO_FEW_SAMPLES = 1
    NOT_STEADY = 2
    TOO_SLOW = 3
    ERRORS = 4
    CLIENT_BUSY = 5
    CLIENT_PAUSED = 6
    CLIENT_SATURATED = 7

    @property
    def blames_client(self) -> bool:
        return self >= Verdict.CLIENT_BUSY

    @property
    def blames_source(self) -> bool:
        return self in (Verdict.TOO_SLOW, Verdict.ERRORS)

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass
class Capacity:
    """`work` is None for a load test made elsewhere. `throughput` is None if no load met it."""

    series: Series
    work: Work | None
    limit: Limit
    throughput: float | None = None
    max_level: float | None = None
    limited_by: str = ""
    note: str = ""
    searched: bool = False
    judged: bool = True
    required_rate: float | None = None
    per_person_rate: float | None = None
    verdicts: dict[float, Verdict] = field(default_factory=dict)  # By level.
    stored_rate_verdict: str = ""
    throughput_high: float | None = None  # The capacity is below this, if that is known.
    failed_level: float | None = None
    certainty: str = ""
    rate_carried: float = 0  # The highest offered rate that met the limit, less its failures.
    outages: int = 0  # In the runs behind it.
    failed_part: str = ""
    headroom: float = 0
    spares: int = 0
    units_needed: int | None = None  # With the spares.
    fewer_units_may_do: bool = False
    sizing: str = ""  # In sentences.
    run: Run | None = None

    def point_among(self, points: Iterable[Point]) -> Point | None:
        """The load that gave this answer."""
        return next((point for point in points if self.throughput and not point.is_step
                     and isclose(point.throughput, self.throughput, rel_tol=1e-6)), None)

    @property
    def is_lower_bound(self) -> bool:
        return self.limited_by in ("client", "load-limit")

    @property
    def required_rate_verdict(self) -> str:
        if self.required_rate is None or self.stored_rate_verdict:
            return self.stored_rate_verdict
        # Random arrivals can fall a little short of the rate that was offered.
        if self.throughput is not None and self.required_rate <= max(self.throughput,
                                                                     self.rate_carried):
            return "met"
        ruled_out = self.throughput_high is not None and self.required_rate >= self.throughput_high
        return "not-met" if ruled_out else "unknown"

    @property
    def people_supported(self) -> int | None:
        if self.throughput is None or not self.per_person_rate:
            return None
        # Rounded first, or 0.3 / 0.1 would come to two people.
        return int(round(self.throughput / self.per_person_rate, 6))


@dataclass
class Results:
    runs: list[Run] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    peak_runs: list[Point] = field(default_factory=list)
    # Attempts that were cut short, with one row each. They are shown, but never judged.
    partial: list[Point] = field(default_factory=list)
    skipped: list[Absence] = field(default_factory=list)
    failed: list[Absence] = field(default_factory=list)
    source_failures: list[SourceFailure] = field(default_factory=list)
    capacities: list[Capacity] = field(default_factory=list)
    bottlenecks: list[Bottleneck] = field(default_factory=list)
    load_tests: list[LoadTest] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    # The stored ones, by sweep and the name of the baseline's case.
    ratios: dict[tuple[Series, Work, str], Ratio] = field(default_factory=dict)

    def in_order(self, series: Iterable[Series]) -> list[Series]:
        """The baseline source first, and each source's default setup before its others."""
        return sorted(series, key=lambda each: (self.sources.index(each.source),
                                                setup_order(each.setup)))

    def sweeps_by_work(self) -> dict[Work, list[Sweep]]:
        sweeps = {}
        # Without a partner a peak run is one more lone figure, and is not used.
        together = group_by(self.peak_runs, lambda run: run.rows[0].turn_set)
        peak_runs = {(run.case.series, run.case.work): run for turn_set, runs in together.items()
                     if turn_set and len(runs) > 1 for run in runs}
        for work, points in group_by(self.points, lambda point: point.case.work).items():
            points.sort(key=lambda point: (point.case.level, not point.is_step))
            by_series = group_by(points, lambda point: point.case.series)
            sweeps[work] = [Sweep(series, work, by_series[series], peak_runs.get((series, work)))
                            for series in self.in_order(by_series)]
        return sweeps
