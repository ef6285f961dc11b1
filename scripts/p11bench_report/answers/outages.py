"""Which outages were there, and what did each cost?"""

from collections.abc import Sequence
from dataclasses import replace

from .. import units
from ..document import Answer
from ..grouping import group_by
from ..identity import Series
from ..labels import change_label
from ..sections.over_time import changed_figure, window_chart
from ..study import Study
from ..timeline import Outage
from ..windows import Window, longest_outages
from .wording import Names, Reply, sentence

_MOST_NAMED = 3


def _length(outage: Outage) -> str:
    return ("at least " if outage.ongoing or outage.began_earlier else "") + units.span(
        outage.length_us)


def _cost(outage: Outage) -> list[str]:
    costs = [(count, what) for count, what in (
        (outage.failed_requests, "failed"),
        (outage.delayed_requests, "left waiting" if outage.ongoing else "delayed"),
        (round(outage.missed_requests or 0), "never sent")) if count]
    texts = [" ".join(filter(None, [
        units.exact(count) if index else units.counted(count, "request"),
        "" if what == "failed" else "was" if count == 1 else "were", what]))
        for index, (count, what) in enumerate(costs)]
    return [units.listed(texts) + "."] if texts else []


def _described(outage: Outage) -> str:
    if outage.ongoing:
        end = "It was not over when the measuring ended."
    elif outage.recovery_us is None:
        end = "Latency did not return to normal."
    else:
        end = f"Latency was back to normal {units.span(outage.recovery_us)} after it began."
    whose = f" in {outage.runners} of the processes" if outage.runners else ""
    return " ".join([
        f"From {outage.started_at:%H:%M:%S} UTC, no request succeeded{whose} for {_length(outage)}"
        + (f" ({outage.cause})." if outage.cause else "."), *_cost(outage), end,
        *(["p11bench connected again, and kept requests waiting meanwhile. An application that "
           "does neither would see them fail."] if outage.reconnects else [])])


def _is_discarded_trial(study: Study, window: Window) -> bool:
    """A search overloads the source on purpose, so a change above its answer is no news."""
    series, work, level = window.case
    tops = [each.max_level for each in study.capacities_by_work.get(work, [])
            if each.series == series and each.max_level]
    return window.row.search == "step" or (
        window.row.search == "confirm" and level > max(tops, default=level))


def _level_changes(study: Study, windows: Sequence[Window]) -> list[str]:
    changes = [change for window in windows if not _is_discarded_trial(study, window)
               for change in window.timeline.level_changes]
    return [sentence(f"at {change.started_at:%H:%M:%S} UTC, {changed_figure(change)} went from "
                     f"{change_label(change)}")
            + ("." if len(changes) == 1 else f". It was the first of {len(changes)} such changes.")
            for change in changes[:1]]


def _answer(study: Study, name: str, windows: Sequence[Window]) -> Answer:
    count = sum(window.timeline.outage_count for window in windows)
    measured = units.span(sum(window.timeline.steps[-1].end_us for window in windows
                              if window.timeline.steps))
    changes = _level_changes(study, windows)
    if not count:
        return Answer(f"{name} had no outage in the {measured} that were measured.", changes,
                      "" if changes or any(window.is_partial or window.row.errors_by_code
                                           for window in windows) else "good")
    named = [outage for _, _, outage in longest_outages(windows, _MOST_NAMED)]
    longest = _length(max(named, key=lambda outage: outage.length_us))
    rest = count - len(named)
    headline = (f"{name} had one outage, of {longest}." if count == 1
                else f"{name} had {count:,} outages, and the longest lasted {longest}.")
    if count == 1 and named[0].ongoing:
        headline = (f"{name} stopped answering, and had not recovered "
                    f"{units.span(named[0].length_us)} later.")
    return Answer(
        headline,
        [*map(_described, named),
         *([f"“Over time” lists the shorter {'one' if rest == 1 else 'ones'}."] if rest else []),
         *changes], "bad")


def watched(study: Study) -> dict[Series, list[Window]]:
    """Under --reconnect, or with nothing else to tell, it is news that there was none."""
    wholes = group_by((window for window in study.windows if not window.case.work.is_part
                       and (window.timeline.outages or not study.wrong_bytes.spoil(
                           window.case.series.source, window.case.work))),
                      lambda window: window.case.series)
    return {series: windows for series, windows in wholes.items() if any(
        window.timeline.outages or "reconnects" in window.row.figures or not study.results.points
        for window in windows)}


def outages(study: Study, names: Names) -> Reply:
    asked = watched(study)
    worst = max((window for windows in asked.values() for window in windows
                 if window.timeline.steps), default=None,
                key=lambda window: sum(each.length_us for each in window.timeline.outages))
    return Reply([_answer(study, names.who(series), own) for series, own in asked.items()],
                 replace(window_chart(worst), is_narrow=True, subtitle=worst.subject,
                         title=f"{names.who(worst.case.series)} over time")
                 if worst else None)
