"""What the judge found, as the file says it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ..grouping import group_by
from ..references.model import Claim, LoadTest
from .identity import Case, Run, Series, Source, Work, setup_order
from .limits import Limit
from .model import Estimate, Point

Tone = Literal["", "good", "warn", "bad"]


class Absence(NamedTuple):
    """A skipped or failed case."""
    case: Case
    reason: str
    has_wrong_bytes: bool = False


class Ratio(NamedTuple):
    """A throughput as a multiple of the baseline's, or why there is none."""
    own: Point
    baseline: Point
    speed: Estimate | None
    text: str = ""
    withheld: str = ""
    no_interval: str = ""  # Why.
    added_text: str = ""
    cautions: Sequence[str] = ()


class Peak(NamedTuple):
    """The most that a source was seen to sustain of one work, or else its best burst."""
    case: Case  # The sweep's best, which gives the series and the work.
    point: Point  # Behind the figure. As a rule it is a peak run, and so of users.
    throughput: Estimate
    name: str = ""  # As the answers have it.
    is_saturated: bool = False
    is_transient: bool = False  # As a burst's is. It bounds nothing that is sustained.
    may_be_library: bool = False  # It levelled off, with no second process.
    threads_needed: int | None = None
    limited_by: str = ""
    two_process_ratio: float | None = None
    held_back: str = ""  # Why it may not be the source's best, as a clause.
    ratio: Ratio | None = None
    verdict: str = ""
    is_over_shared_loads: bool = False  # The ratio is of one load, and not of the peaks.
    lightest_latency_us: float | None = None
    latency_is_lower_bound: bool = False
    latency_text: str = ""  # Against the baseline's.

    @property
    def is_lower_bound(self) -> bool:
        return not (self.is_saturated or self.is_transient)


@dataclass(eq=False)
class Sweep:
    """One series doing one work, in order of rising load."""
    series: Series
    work: Work
    points: list[Point]

    @cached_property
    def by_level(self) -> dict[float, Point]:
        """Without search steps, which are too short to quote."""
        return {point.case.level: point for point in self.points if not point.is_step}

    @property
    def searched(self) -> bool:
        return any(row.search for point in self.points for row in point.rows)


class Ceiling(NamedTuple):
    """The most that a source carried. `high` is None if no load made it give out."""
    throughput: float
    high: float | None


class Bottleneck(NamedTuple):
    """A service against an HSM that may be behind it."""
    case: Case  # The service's.
    hsm: Series
    limit: Limit
    summary: str  # In sentences.
    ceilings: tuple[Ceiling, Ceiling]  # The service's, and the HSM's.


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
    required_rate_verdict: str = ""
    per_person_rate: float | None = None
    people_supported: float | None = None
    throughput_high: float | None = None  # The capacity is below this, if that is known.
    failed_level: float | None = None
    certainty: str = ""
    outages: int = 0  # In the runs behind it.
    failed_part: str = ""
    headroom: float = 0
    spares: int = 0
    units_needed: int | None = None  # With the spares.
    fewer_units_may_do: bool = False
    sizing: str = ""  # In sentences.
    run: Run | None = None
    point: Point | None = None  # The load that gave it.
    held_back: str = ""
    has_baseline: bool = False
    ratio_text: str = ""
    cautions: Sequence[str] = ()

    @property
    def is_lower_bound(self) -> bool:
        return self.limited_by in ("client", "load-limit", "process")


class Answer(NamedTuple):
    """One thing that was found. Its text can stand alone."""
    kind: str
    text: str
    details: Sequence[str] = ()
    tone: Tone = ""
    cases: Sequence[str] = ()  # The names of the entries that it rests on.


class Reading(NamedTuple):
    run: Run
    value: float
    text: str


class Track(NamedTuple):
    """One figure from run to run. With no work, it stands for all the cases of its source."""
    name: str
    series: Series
    work: Work | None
    level: float | Limit  # A limit stands for the capacity that a search found at it.
    figure: str
    figure_text: str
    readings: Sequence[Reading]
    threshold: float
    verdict: str
    ratio: Estimate  # The latest level over the first.
    text: str
    interval_text: str
    step_at: int  # The first reading at the new level, if it changed at once.
    since: int  # The first reading that counts.
    scatter: float  # Half the 95% interval of one reading's logarithm.

    @property
    def is_flagged(self) -> bool:
        return self.verdict in ("creep", "drop", "now failing")


class SetupChange(NamedTuple):
    run: Run
    source: str
    what: str
    before: str
    after: str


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
    limits: list[Limit] = field(default_factory=list)
    capacities: list[Capacity] = field(default_factory=list)
    peaks: dict[tuple[Series, Work], Peak] = field(default_factory=dict)
    # Those of bursts measured elsewhere, and ours again if such bursts are their baseline.
    reference_peaks: dict[tuple[Series, Work], Peak] = field(default_factory=dict)
    comparisons: dict[Case, Ratio] = field(default_factory=dict)
    bottlenecks: list[Bottleneck] = field(default_factory=list)
    trends: list[Track] = field(default_factory=list)
    setup_changes: list[SetupChange] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    trust: list[Answer] = field(default_factory=list)
    load_tests: list[LoadTest] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)

    def in_order(self, series: Iterable[Series]) -> list[Series]:
        """The baseline source first, and each source's default setup before its others."""
        return sorted(series, key=lambda each: (self.sources.index(each.source),
                                                setup_order(each.setup)))

    def sweeps_by_work(self) -> dict[Work, list[Sweep]]:
        sweeps = {}
        for work, points in group_by(self.points, lambda point: point.case.work).items():
            points.sort(key=lambda point: (point.case.level, not point.is_step))
            by_series = group_by(points, lambda point: point.case.series)
            sweeps[work] = [Sweep(series, work, by_series[series])
                            for series in self.in_order(by_series)]
        return sweeps
