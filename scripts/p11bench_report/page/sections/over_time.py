"""Throughput, latency and errors against time, with the outages and changes of level."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ... import units
from ...charts.specs import TimeChart
from ...grouping import group_by
from ...results.labels import change_values, outage_length, series_label
from ...results.model import THROUGHPUT
from ...results.study import Study
from ...results.timeline import LevelChange, Outage
from ...results.windows import Window, longest_outages
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table, section

OVER_TIME = "Over time"
# A chart is slow to draw, and takes half a page.
_MOST_CHARTS, _MOST_WITH_UNEVENTFUL = 24, 12
_MOST_OUTAGES = 100


def changed_figure(change: LevelChange) -> str:
    return "throughput" if change.figure == THROUGHPUT else "median latency"


def cut_short(window: Window) -> str:
    return (f"after {units.span(window.timeline.steps[-1].end_us)} and "
            f"{units.counted(window.row.figures['requests'], 'successful request')}: "
            f"{window.row.reason}")


def _interest(window: Window) -> tuple[bool, ...]:
    """Sorts the more telling last, and holds nothing true for an uneventful window."""
    timeline, is_whole = window.timeline, not window.case.work.is_part
    has_errors = any(step.errors for step in timeline.steps)
    return (bool(timeline.outages), is_whole and window.is_partial,
            is_whole and bool(timeline.level_changes), is_whole and has_errors,
            bool(timeline.level_changes), has_errors)


def _lesser_kind(window: Window) -> str:
    """What it is, if that is drawn only when something happened in it."""
    if window.case.work.is_part:
        return "mix part"
    if window.row.search in ("step", "peak"):
        return "search step" if window.row.search == "step" else "peak run"
    return "later repetition" if window.repetition else ""


def _choose(windows: Sequence[Window]) -> tuple[list[Window], Counter[str]]:
    """The windows to draw, and how many of each kind are left out."""
    drawn: list[Window] = []
    left_out: Counter[str] = Counter()
    for window in sorted(windows, key=_interest, reverse=True):
        is_eventful = any(_interest(window))
        if not is_eventful and _lesser_kind(window):
            left_out[f"uneventful {_lesser_kind(window)}"] += 1
        elif len(drawn) >= (_MOST_CHARTS if is_eventful else _MOST_WITH_UNEVENTFUL):
            left_out["more eventful window" if is_eventful else "uneventful case"] += 1
        else:
            drawn.append(window)
    return drawn, left_out


def window_chart(window: Window) -> TimeChart:
    series, work, level = window.case
    figures = window.row.figures
    sentences = [window.subject]
    if "reconnects" in figures:
        sentences.append(f"{units.counted(figures['reconnects'], 'reconnect')}, "
                         f"{units.counted(figures.get('lost_requests', 0), 'request')} lost")
    if window.is_partial:
        sentences.append(f"Cut short {cut_short(window)}")
    return TimeChart(
        f"{'Partial: ' if window.is_partial else ''}{series_label(series)} over time",
        ". ".join(sentences), window.timeline,
        offered_rate=level if work.load == "rate" and not work.is_part else None,
        is_partial=window.is_partial, about=window.about)


def _start(event: Outage | LevelChange) -> Cell:
    return Cell(units.clock(event.started_at), f"after {units.span(event.at_us)}")


def _band_title(window: Window) -> str:
    return window.label + (" (partial)" if window.is_partial else "")


def _outage_row(number: int, outage: Outage, shows_share: bool) -> list[Cell]:
    details = [outage.runners and f"hit {outage.runners} of the processes",
               outage.reconnects and units.counted(outage.reconnects, "reconnect")]
    return [
        Cell(str(number)), _start(outage),
        Cell(outage.cause, ", ".join(text for text in details if text)),
        Cell(outage_length(outage),
             f"{units.span(outage.setup_us)} after the login" if outage.setup_us else "",
             "not over" if outage.ongoing else ""),
        Cell(f"{outage.affected_share:.0%}" if shows_share else "",
             f"none sent for {units.span(outage.blocked_us)}" if outage.blocked_us else ""),
        Cell("not recovered", tone="bad") if outage.recovery_us is None
        else Cell(units.span(outage.recovery_us)),
        Cell(units.exact(outage.delayed_requests)), Cell(units.exact(outage.failed_requests)),
        Cell("" if outage.missed_requests is None else f"{outage.missed_requests:,.0f}"),
    ]


def _outages(windows: Sequence[Window]) -> list[Block]:
    listed = longest_outages(windows, _MOST_OUTAGES)
    if not listed:
        return []
    stored = sum(len(window.timeline.outages) for window in windows)
    count = sum(window.timeline.outage_count for window in windows)
    any_partial = any(each.outage.affected_share < 1 for each in listed)
    bands = [Band(_band_title(own[0].window),
                  [_outage_row(number, outage, any_partial) for _, number, outage in own],
                  own[0].window.about)
             for own in group_by(listed, lambda each: id(each.window)).values()]
    legend = " ".join(sentence for sentence, applies in (
        (f"These are the longest {len(listed)} of {count:,} outages.", count > len(listed)),
        (f"outages.csv has the {stored:,} that the results list.", stored > len(listed)),
        ("The share is of the requests that reached the source.", any_partial),
        ("None could be sent while all requests in flight were held up.",
         any(each.outage.blocked_us for each in listed)),
        ("The time to recover runs from an outage's start until latency was back to normal.", True),
        ("Missed requests are those that the users would have made had they not been waiting.",
         any(each.outage.missed_requests is not None for each in listed)),
        ("After the login, p11bench finds or makes its keys and checks them; a device that is "
         "still stalled holds that up.",
         any(each.outage.setup_us for each in listed)),
        ("An outage that hit only some processes need not bring the throughput to zero.",
         any(each.outage.runners for each in listed)),
    ) if applies)
    headings = ["No.", "Start (UTC)", "Cause", "Length", "Share hit", "Time to recover",
                "Delayed", "Failed", "Missed"]
    return [Table("Outages", headings, bands, text_columns=3).without_empty_columns(),
            Paragraph(legend)]


def _level_changes(windows: Sequence[Window]) -> list[Block]:
    bands = [Band(_band_title(window),
                  [[_start(change), Cell(changed_figure(change)), *map(Cell, change_values(change))]
                   for change in window.timeline.level_changes], window.about)
             for window in windows if window.timeline.level_changes]
    return [Table("Changes of level", ["Start (UTC)", "Figure", "Before", "After"], bands,
                  text_columns=2)] if bands else []


def _cut_short(windows: Sequence[Window]) -> list[Block]:
    rows = [[Cell(window.label, about=window.about),
             Cell(units.clock(window.timeline.started_at)),
             Cell(window.row.reason), Cell(units.span(window.timeline.steps[-1].end_us)),
             Cell(units.exact(window.row.figures["requests"])),
             Cell(units.exact(window.row.figures.get("window_errors", 0)),
                  "; ".join(window.row.errors_by_code))]
            for window in windows if window.is_partial and not window.case.work.is_part]
    return [Table("Cut short", ["Case", "Start (UTC)", "Reason", "Measured", "Requests", "Errors"],
                  [Band("", rows)], text_columns=3)] if rows else []


def over_time(study: Study) -> Section:
    drawn, left_out = _choose([window for window in study.windows if window.timeline.steps])
    blocks: list[Block] = [Gallery([window_chart(window) for window in drawn])]
    if left_out:
        kinds = units.listed([units.counted(count, kind)
                              for kind, count in sorted(left_out.items())])
        blocks.append(Paragraph(f"Not drawn: {kinds}. timeline.csv has the steps of them all."))
    return section(
        OVER_TIME, "Each step counts the requests that ended in it. So latency has a gap while "
        "nothing succeeds, and throughput can then exceed the offered rate while the backlog "
        "clears. In an outage, all or a share of the requests failed or were held up. Times of "
        "day are in UTC, by the client's clock.",
        [*blocks, *_outages(study.windows), *_level_changes(study.windows),
         *_cut_short(study.windows)])
