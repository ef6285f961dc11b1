"""What each part of a mix saw. A part's throughput is only its share, so none is shown."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from ... import units
from ...charts.specs import Axis, Line, LineChart
from ...results.findings import Sweep
from ...results.identity import Part, Work
from ...results.labels import (LEVEL_HEADINGS, level_label, part_label, series_label, share_label,
                               work_label)
from ...results.limits import Limit, percentile_name
from ...results.model import Point
from ...results.parts import parts_of
from ...results.study import Study
from ..document import Band, Block, Cell, Gallery, Section, Table, concerning, section
from .cells import (ABSENT, load_verdict_cell, marked, part_verdicts, percentile_cell,
                    throughput_text, trouble, verdict_cell)
from .latency import distribution

_TAIL = Fraction(99)


def _part_verdict(whole: Point, part: Part, limit: Limit) -> Cell:
    own = part_verdicts(whole, part, limit)
    if not own:
        return Cell(ABSENT.text, "no limit" if part.limits else "")
    cell = verdict_cell(next((each.verdict for each in own if each.verdict != "met"), "met"), whole)
    notes = [cell.note, *(f"its own {each.limit}" for each in own if part.limits)]
    return Cell(cell.text, ", ".join(filter(None, notes)), tone=cell.tone)


def _band(study: Study, sweep: Sweep, whole: Point, percents: Sequence[Fraction],
          limits: Sequence[Limit]) -> Band:
    def figures(point: Point | None) -> list[Cell]:
        if point is None:
            return [Cell("0"), *(ABSENT for _ in percents)]
        return [Cell(marked(units.exact(point.total("requests")), point),
                     caution=trouble(study, point)),
                *(percentile_cell(point, percent) for percent in percents)]

    rows = []
    for part, point in study.parts.of(whole):
        served = point.total("requests") / (whole.total("requests") or 1) if point else 0
        rows.append([Cell(part_label(part, sweep.series)), Cell(share_label(part.share)),
                     Cell(f"{served:.1%}"), *figures(point),
                     *(_part_verdict(whole, part, limit) for limit in limits)])
    rows.append([Cell("the whole mix"), Cell(), Cell(), *figures(whole),
                 *(load_verdict_cell(study, whole, limit) for limit in limits)])
    level = whole.case.level
    is_capacity = any(each.point is whole for each in study.capacities_of(sweep))
    return Band(f"{series_label(sweep.series)}, {level_label(sweep.work.load, level)}: "
                f"{throughput_text(whole)} in all"
                + (", the capacity" if is_capacity else ""), rows,
                (sweep.series.source,))


def _table(study: Study, work: Work, sweeps: Sequence[Sweep]) -> Table:
    limits = [limit for limit in study.limits_of(work) if limit.is_set]
    own = [limit for sweep in sweeps for part in parts_of(sweep.points[0]) for limit in part.limits]
    percents = sorted({Fraction(50), _TAIL, *(each.percent for each in limits + own
                                              if each.is_set)})
    return Table(work_label(work),
                 ["Part", "Share", "Served", "Requests", *map(percentile_name, percents),
                  *map(str, limits)],
                 [_band(study, sweep, whole, percents, limits)
                  for sweep in sweeps for whole in sweep.by_level.values()])


def _charts(study: Study, sweep: Sweep) -> list[LineChart]:
    """The tail against the load, and every percentile at the largest load, within any limit."""
    series, work = sweep.series, sweep.work
    parts = parts_of(sweep.points[0])
    labels = [f"{share_label(part.share)} {part_label(part, series)}" for part in parts]
    points = {level: [point for _, point in study.parts.of(whole)]
              for level, whole in sweep.by_level.items()}
    limit = next((each for each in study.limits_of(work) if each.percent == _TAIL
                  and not all(part.limits for part in parts)), None)
    tails = [Line(series, label, [
        (level, latency) for level, own in points.items()
        if (point := own[index]) and (latency := point.percentile(_TAIL)) is not None], part=index)
        for index, label in enumerate(labels)]
    chosen = study.largest_load_met(sweep) or max(points)
    spreads = [Line(series, label, distribution(point), part=index)
               for index, (label, point) in enumerate(zip(labels, points[chosen])) if point]
    subject = f"{series_label(series)}, {work.subject}"
    tail = f"{percentile_name(_TAIL)} latency"
    charts = [
        LineChart(f"{tail} of each part", subject, Axis(LEVEL_HEADINGS[work.load], "level"),
                  Axis(tail, "time"), [line for line in tails if line.points],
                  (limit.latency_us, f"limit, {limit}") if limit else None),
        LineChart("Latency of each part by percentile",
                  f"{subject}, {level_label(work.load, chosen)}", Axis("Percentile", "percentile"),
                  Axis("Latency", "time"), [line for line in spreads if line.points])]
    return [chart for chart in charts if any(len(line.points) > 1 for line in chart.lines)]


def _is_shown(work: Work) -> bool:
    """Under a sustained load the key lifecycle has its table in that section."""
    return not work.is_part and (work.algorithm == "mix" or (
        work.algorithm == "key-lifecycle" and work.load == "burst"))


def mixes(study: Study) -> Section:
    blocks: list[Block] = []
    for work in filter(_is_shown, study.sweeps):
        if sweeps := [sweep for sweep in study.sweeps[work] if sweep.by_level]:
            blocks += concerning(work, [
                _table(study, work, sweeps),
                Gallery([chart for sweep in sweeps for chart in _charts(study, sweep)])])
    return section(
        "Parts of a mix", "The parts share one load, so a quick request can wait behind a slow "
        "one. Share is what was asked of a part, and Served what it had of the requests that "
        "succeeded. A limit holds for every part, unless the part has its own. A percentile with "
        "too few requests behind it is left out.", blocks)
