"""Outages, changes of level and cases cut short, in words for the alerts and the summary."""

from .. import units
from ..document import Block, Bullets, Paragraph
from ..grouping import group_by
from ..labels import change_label, outage_length, series_label
from ..model import THROUGHPUT
from ..study import Study
from ..timeline import LevelChange, Outage
from ..windows import Window, longest_outages

OVER_TIME = "Over time"
_MOST_NAMED = 5


def changed_figure(change: LevelChange) -> str:
    return "throughput" if change.figure == THROUGHPUT else "median latency"


def cut_short(window: Window) -> str:
    return (f"after {units.span(window.timeline.steps[-1].end_us)} and "
            f"{units.counted(window.row.figures['requests'], 'successful request')}: "
            f"{window.row.reason}")


def _cut_short_windows(study: Study) -> list[Window]:
    return [window for window in study.windows
            if window.is_partial and not window.case.work.is_part]


def _when(outage: Outage) -> str:
    return f"{outage_length(outage)} from {units.clock(outage.started_at)} UTC"


def _cost(outage: Outage) -> str:
    costs = [(count, what) for count, what in (
        (outage.failed_requests, "failed"),
        (outage.delayed_requests, "left waiting" if outage.ongoing else "delayed"),
        (round(outage.missed_requests or 0), "missed")) if count]
    return units.listed([
        f"{units.exact(count) if index else units.counted(count, 'request')} {what}"
        for index, (count, what) in enumerate(costs)])


def _described(outage: Outage) -> str:
    if outage.ongoing:
        end = "not over when the measuring ended"
    elif outage.recovery_us is None:
        end = "latency did not return to normal"
    else:
        end = f"back to normal after {units.span(outage.recovery_us)}"
    runners = f"hit {units.counted(outage.runners, 'runner')}" if outage.runners else ""
    return "; ".join(filter(None, [_when(outage), _cost(outage), runners, end, outage.cause]))


def event_alerts(study: Study) -> list[Paragraph]:
    found = []
    for series, windows in group_by(study.windows, lambda window: window.case.series).items():
        count = sum(window.timeline.outage_count for window in windows)
        for _, _, outage in longest_outages(windows, 1):
            what = "an outage of" if count == 1 else f"{count:,} outages, the longest lasting"
            whose = ": " if count == 1 else ". In that one: "
            cost = whose + _cost(outage) if _cost(outage) else ""
            found.append(Paragraph(f"{series_label(series)} had {what} {_when(outage)}{cost}. "
                                   f"See “{OVER_TIME}”.", "bad"))
    if count := len(_cut_short_windows(study)):
        found.append(Paragraph(
            f"{units.counted(count, 'measurement')} {'was' if count == 1 else 'were'} cut short. "
            f"What was measured until then is shown only in “{OVER_TIME}”.", "warn"))
    return found


def _with_the_rest(entries: list[str]) -> list[str]:
    rest = len(entries) - _MOST_NAMED
    return entries[:_MOST_NAMED] + ([f"And {rest:,} more: see “{OVER_TIME}”."] if rest > 0 else [])


def _is_discarded_trial(study: Study, window: Window) -> bool:
    """A search overloads the source on purpose, so a change above its answer is no news."""
    series, work, level = window.case
    tops = [each.max_level for each in study.capacities_by_work.get(work, [])
            if each.series == series and each.max_level]
    return window.row.search == "step" or (
        window.row.search == "confirm" and level > max(tops, default=level))


def event_summary(study: Study) -> list[Block]:
    blocks: list[Block] = []
    count = sum(window.timeline.outage_count for window in study.windows)
    if outages := longest_outages(study.windows, _MOST_NAMED):
        blocks.append(Bullets(
            units.counted(count, "outage")
            + (f", of which these are the longest {len(outages)}" if count > len(outages) else ""),
            [f"{series_label(window.case.series)}: {_described(outage)} ({window.subject})"
             for window, _, outage in outages], "bad"))
    changes = [f"At {units.clock(change.started_at)} UTC, {changed_figure(change)} went from "
               f"{change_label(change)} ({window.label})"
               for window in study.windows for change in window.timeline.level_changes
               if not window.case.work.is_part and not _is_discarded_trial(study, window)]
    if changes:
        blocks.append(Bullets("Lasting changes of level", _with_the_rest(changes), "warn"))
    if partial := _cut_short_windows(study):
        blocks.append(Bullets(
            "Cut short, and so neither judged nor compared",
            _with_the_rest([f"{window.label}, {cut_short(window)}" for window in partial]),
            "warn"))
    return blocks
