"""Each window that has something to show over time, whether it was finished or cut short."""

from collections.abc import Iterable
from typing import NamedTuple

from .findings import Results
from .identity import About, Case
from .labels import case_label, series_label
from .model import Record
from .timeline import Outage, Timeline

_SEARCH_NAMES = {"step": "search step", "confirm": "confirming run", "peak-step": "peak step",
                 "peak": "peak run", "two-processes": "with one more process",
                 "beside": "service and HSM together", "diagnosis": "diagnosis"}


class Window(NamedTuple):
    case: Case
    row: Record
    timeline: Timeline
    is_partial: bool
    is_repeated: bool

    @property
    def repetition(self) -> int:
        return int(self.row.figures.get("repetition_index", 0))

    @property
    def subject(self) -> str:
        """Without the series."""
        return ", ".join(filter(None, [
            case_label(self.case), _SEARCH_NAMES.get(self.row.search),
            f"repetition {self.repetition + 1}" if self.is_repeated or self.repetition else ""]))

    @property
    def about(self) -> About:
        return self.case.work, self.case.series.source

    @property
    def label(self) -> str:
        return f"{series_label(self.case.series)}: {self.subject}"


class NumberedOutage(NamedTuple):
    window: Window
    number: int  # Within its window, from 1.
    outage: Outage


def windows_of(results: Results) -> list[Window]:
    """In the order in which they were measured."""
    found = [Window(point.case, row, row.timeline, is_partial, len(point.every_row) > 1)
             for points, is_partial in ((results.points + results.peak_runs, False),
                                        (results.partial, True))
             for point in points for row in point.every_row
             if row.timeline and (row.timeline.steps or row.timeline.outages
                                  or row.timeline.level_changes)]
    return sorted(found, key=lambda window: window.timeline.started_at)


def longest_outages(windows: Iterable[Window], most: int) -> list[NumberedOutage]:
    """In the order of their windows, and within each in that of time."""
    every = [NumberedOutage(window, number, outage) for window in windows
             for number, outage in enumerate(window.timeline.outages, 1)]
    longest = sorted(range(len(every)), key=lambda index: -every[index].outage.length_us)[:most]
    return [every[index] for index in sorted(longest)]
