"""What happened when within one window: its steps, outages and changes of level."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple


class Step(NamedTuple):
    """The requests that ended in a span. The names are the results file's."""

    at_us: float
    length_us: float
    requests: int
    errors: int
    latency_p50_us: float | None
    latency_p99_us: float | None
    latency_max_us: float | None

    @property
    def end_us(self) -> float:
        return self.at_us + self.length_us


class Outage(NamedTuple):
    """A span in which all or a share of the requests failed or were held up."""

    started_at: datetime
    at_us: float
    length_us: float
    ongoing: bool  # The window closed first, so the length is a lower bound.
    recovery_us: float | None
    delayed_requests: int
    failed_requests: int
    missed_requests: float | None
    reconnects: int | None
    setup_us: float | None
    began_earlier: bool  # Than the window, which also makes the length a lower bound.
    runners: int | None
    cause: str
    affected_share: float  # Of the requests that reached the source.
    blocked_us: float | None  # Every worker was held up for this long, so nothing was sent.


class LevelChange(NamedTuple):
    started_at: datetime
    at_us: float
    figure: str
    before: float
    after: float


@dataclass
class Timeline:
    """A short window has no steps, but may still have changes of level."""

    started_at: datetime
    steps: list[Step] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    outages_omitted: int = 0
    level_changes: list[LevelChange] = field(default_factory=list)

    @property
    def outage_count(self) -> int:
        return len(self.outages) + self.outages_omitted

    def time_at(self, at_us: float) -> datetime:
        return self.started_at + timedelta(microseconds=at_us)
