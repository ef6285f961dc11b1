"""Each figure against the dates of its runs, with its verdict, and what changed in the set-up."""

import math
from collections.abc import Sequence

from .. import units, words
from ..charts import Axis, Line, LineChart
from ..creep import Course
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table, Tone, section
from ..grouping import group_by
from ..history import History, Track
from ..labels import work_label
from ..model import THROUGHPUT

_MOST_CHARTS = 32
_TONES: dict[Course, Tone] = {Course.CREEP: "bad", Course.DROP: "bad", Course.FAILING: "bad",
                              Course.IMPROVED: "good"}


def track_line(track: Track, label: str, part: int | None = None) -> Line:
    """Its bars are for a chart of few lines; `part` gives it a look of its own instead."""
    first, reach = track.readings[0].value, math.exp(track.trend.scatter)
    return Line(track.series, label, [(each.date.timestamp(), 100 * (each.value / first - 1))
                                      for each in track.readings], part=part,
                intervals=[(100 * (each.value / first / reach - 1),
                            100 * (each.value / first * reach - 1))
                           for each in track.readings if reach > 1 and part is None],
                values=[each.text for each in track.readings])


def trend_chart(history: History, track: Track, subtitle: str, lines: Sequence[Line]) -> LineChart:
    """`track` is any one of those that are drawn."""
    sign = -1 if track.subject.figure == THROUGHPUT else 1
    name = track.figure_label
    return LineChart(f"{name if name[1].isdigit() else name.capitalize()} from run to run",
                     subtitle, Axis("Date of the run (UTC)", "date"),
                     Axis("Change since the first run", "change"), lines,
                     (100 * sign * history.threshold, f"threshold, {100 * history.threshold:g}%"))


def _row(track: Track) -> list[Cell]:
    course, ratio, step_at, *_ = track.trend
    change, interval = words.percentages(*ratio)
    values = [Cell(each.text if track.subject.work else "") for each in (track.counted[0],
                                                                         track.readings[-1])]
    return [Cell(track.source_label, about=(track.series.source,)), Cell(track.load_label),
            Cell(track.figure_label), Cell(str(len(track.counted))), *values,
            Cell(change, interval if ratio.interval else ""),
            Cell(course.value, f"on {track.readings[step_at].date:%Y-%m-%d}"
                 if course is Course.DROP else "", tone=_TONES.get(course, ""))]


def _table(title: str, tracks: Sequence[Track]) -> Table:
    return Table(title,
                 ["Source", "Load", "Figure", "Runs", "First", "Latest", "Change", "Verdict"],
                 [Band(work_label(work) if work else "", list(map(_row, own)),
                       (work,) if work else ())
                  for work, own in group_by(tracks, lambda track: track.subject.work).items()],
                 text_columns=3).without_empty_columns()


def _charts(history: History) -> list[Block]:
    """Latency is drawn where it is flagged, or where there is no throughput to draw."""
    groups = group_by(history.tracks, lambda track: track.subject[:4])
    wanted = [own for (source, figure, setup, work), own in groups.items()
              if any(track.trend.course.is_flagged for track in own) or figure == THROUGHPUT
              or (source, THROUGHPUT, setup, work) not in groups]
    wanted.sort(key=lambda own: not any(track.trend.course.is_flagged for track in own))
    charts = []
    for own in wanted[:_MOST_CHARTS]:
        if work := own[0].subject.work:
            charts.append(trend_chart(
                history, own[0], f"{own[0].source_label}: {work_label(work)}",
                [track_line(track, track.load_label, index if len(own) > 1 else None)
                 for index, track in enumerate(own)]))
            charts[-1].about = (work,)
    rest = len(wanted) - len(charts)
    return [Gallery(charts), *([Paragraph(
        f"{units.counted(rest, 'more chart')} would not fit. trend.csv has every reading.")
    ] if rest else [])]


def trend_figures(history: History) -> Section:
    by_algorithm = group_by(history.tracks, lambda track: track.subject.work.subject
                            if track.subject.work else "")
    return section(
        "Trend", "The change is that of a line through all the runs, or of a step if that fits "
        "them better. Under it is its 95% interval.",
        [*([_table("All cases together", history.overall)] if history.overall else []),
         *(_table(algorithm, tracks) for algorithm, tracks in by_algorithm.items())])


def trend_charts(history: History) -> Section:
    return section("Run by run", "Each point is one run, against the first that had the case.",
                   _charts(history))


def changes_of_setup(history: History) -> Section:
    rows = [[Cell(f"{history.dates[source.run]:%Y-%m-%d}", source.run.file_name),
             Cell(source.name), *map(Cell, change)] for source, change in history.setup_changes()]
    return section("Changes of set-up", "Any of these may explain a change in speed.", [
        Table("Since the run before", ["Run", "Source", "What", "Before", "After"],
              [Band("", rows)], text_columns=5)] if rows else [])
