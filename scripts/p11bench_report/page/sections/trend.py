"""Each figure against the dates of its runs, with its verdict, and what changed in the set-up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ... import units
from ...charts.specs import Axis, Line, LineChart
from ...grouping import group_by
from ...results.findings import Results, Track
from ...results.labels import level_label, setup_label, work_label
from ...results.limits import Limit
from ...results.model import THROUGHPUT
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table, section

_MOST_CHARTS = 32


def track_source(track: Track) -> str:
    return ", ".join(filter(None, [track.series.source.name, setup_label(track.series.setup)]))


def track_load(track: Track) -> str:
    if track.work is None:
        return ""
    level = track.level
    return str(level) if isinstance(level, Limit) else level_label(track.work.load, level)


def track_line(track: Track, label: str, part: int | None = None) -> Line:
    """Its bars are for a chart of few lines; `part` gives it a look of its own instead."""
    first, reach = track.readings[0].value, math.exp(min(track.scatter, 10))
    return Line(track.series, label, [(each.run.date.timestamp(), 100 * (each.value / first - 1))
                                      for each in track.readings], part=part,
                intervals=[(100 * (each.value / first / reach - 1),
                            100 * (each.value / first * reach - 1))
                           for each in track.readings if reach > 1 and part is None],
                values=[each.text for each in track.readings])


def trend_chart(track: Track, subtitle: str, lines: Sequence[Line]) -> LineChart:
    """`track` is any one of those that are drawn."""
    sign, name = -1 if track.figure == THROUGHPUT else 1, track.figure_text
    return LineChart(f"{name if name[1].isdigit() else name.capitalize()} from run to run",
                     subtitle, Axis("Date of the run (UTC)", "date"),
                     Axis("Change since the first run", "change"), lines,
                     (100 * sign * track.threshold, f"threshold, {100 * track.threshold:g}%"))


def _row(track: Track) -> list[Cell]:
    counted = track.readings[track.since:]
    return [Cell(track_source(track), about=(track.series.source,)), Cell(track_load(track)),
            Cell(track.figure_text), Cell(str(len(counted))),
            *(Cell(each.text if track.work else "") for each in (counted[0], counted[-1])),
            Cell(track.text, track.interval_text),
            Cell(track.verdict.upper() if track.is_flagged else track.verdict,
                 f"on {track.readings[track.step_at].run.date:%Y-%m-%d}"
                 if track.verdict == "drop" else "",
                 tone="bad" if track.is_flagged else "good" if track.verdict == "improved" else "")]


def _table(title: str, tracks: Sequence[Track]) -> Table:
    return Table(title,
                 ["Source", "Load", "Figure", "Runs", "First", "Latest", "Change", "Verdict"],
                 [Band(work_label(work) if work else "", list(map(_row, own)),
                       (work,) if work else ())
                  for work, own in group_by(tracks, lambda track: track.work).items()],
                 text_columns=3).without_empty_columns()


def _charts(tracks: Sequence[Track]) -> list[Block]:
    """Latency is drawn where it is flagged, or where there is no throughput to draw."""
    groups = group_by(tracks, lambda track: (track.series, track.work, track.figure))
    wanted = [(work, own) for (series, work, figure), own in groups.items() if work and (
        any(track.is_flagged for track in own) or figure == THROUGHPUT
        or (series, work, THROUGHPUT) not in groups)]
    wanted.sort(key=lambda each: not any(track.is_flagged for track in each[1]))
    charts = [replace(trend_chart(
        own[0], f"{track_source(own[0])}: {work_label(work)}",
        [track_line(track, track_load(track), index if len(own) > 1 else None)
         for index, track in enumerate(own)]), about=(work,))
        for work, own in wanted[:_MOST_CHARTS]]
    rest = len(wanted) - len(charts)
    return [Gallery(charts), *([Paragraph(
        f"{units.counted(rest, 'more chart')} would not fit. trend.csv has every reading.")
    ] if rest else [])]


def trend_figures(results: Results) -> Section:
    by_algorithm = group_by(results.trends, lambda track: track.work.subject if track.work
                            else "All cases together")
    return section(
        "Trend", "The change is that of a line through all the runs, or of a step if that fits "
        "them better. Under it is its 95% interval.",
        [_table(algorithm, tracks) for algorithm, tracks in by_algorithm.items()])


def trend_charts(results: Results) -> Section:
    return section("Run by run", "Each point is one run, against the first that had the case.",
                   _charts(results.trends))


def changes_of_setup(results: Results) -> Section:
    rows = [[Cell(f"{run.date:%Y-%m-%d}", run.file_name), *map(Cell, change)]
            for run, *change in results.setup_changes]
    return section("Changes of set-up", "Any of these may explain a change in speed.", [
        Table("Since the run before", ["Run", "Source", "What", "Before", "After"],
              [Band("", rows)], text_columns=5)] if rows else [])
