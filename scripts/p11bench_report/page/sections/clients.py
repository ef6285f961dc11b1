"""Several client processes: how throughput scales with them, and what each one gave."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from ... import units
from ...charts.specs import THROUGHPUT_AXIS, Axis, Line, LineChart
from ...grouping import distinct, group_by
from ...results.findings import Sweep
from ...results.identity import Work
from ...results.labels import level_label, series_label, setup_label, work_label
from ...results.model import Point
from ...results.study import Study
from ..document import Band, Block, Cell, Gallery, Section, Table, section
from .cells import marked, throughput_text

_SLOW_SHARE = 0.8


def _best(sweep: Sweep) -> Point:
    """Among the loads that every client took part in: a burst of 1 has only one."""
    return max(sweep.by_level.values(), key=lambda point: (point.ranks, point.throughput))


def best_loads(study: Study, work: Work) -> list[Point]:
    return [_best(sweep) for sweep in study.sweeps[work]
            if sweep.by_level and not sweep.series.source.is_reference]


def scaling_charts(work: Work, peaks: Sequence[Point]) -> list[LineChart]:
    """A line joins the files' sources of one name."""
    lines, cautions = [], []
    groups = group_by(peaks, lambda peak: (peak.case.series.source.name, peak.case.series.setup))
    for (name, setup), own in groups.items():
        by_ranks = group_by(own, lambda peak: peak.ranks)
        if len(by_ranks) < 2:
            continue
        first = own[0]
        lines.append(Line(first.case.series, ", ".join(filter(None, [name, setup_label(setup)])),
                          sorted((ranks, max(peak.throughput for peak in runs))
                                 for ranks, runs in by_ranks.items())))
        cautions += [f"{name}: {text}" for peak in own for text, applies in (
            ("another machine", peak.run.machine != first.run.machine),
            ("another variant", peak.rows[0].variant != first.rows[0].variant)) if applies]
    subtitle = ". ".join([f"{work_label(work)}, each at its best load", *distinct(cautions)])
    return [LineChart("Throughput against clients", subtitle, Axis("Client processes", "clients"),
                      THROUGHPUT_AXIS, lines)] if lines else []


def _rank_rows(peak: Point) -> list[list[Cell]]:
    rates = [fmean(own) for own in zip(*(row.rank_rates for row in peak.rows))]
    hosts = dict(enumerate(peak.run.hosts))
    rows = [[Cell(f"rank {rank}"), Cell(hosts.get(rank, "")),
             Cell(units.rate(rate),
                  caution="well below the mean" if rate < _SLOW_SHARE * fmean(rates) else ""),
             Cell(f"{rate / sum(rates):.1%}" if any(rates) else "")]
            for rank, rate in enumerate(rates)]
    return rows + [[Cell("all" if rates else units.counted(peak.ranks, "client")), Cell(),
                    Cell(marked(throughput_text(peak), peak)), Cell()]]


def clients(study: Study) -> Section:
    charts: list[LineChart] = []
    tables: list[Block] = []
    for work in filter(study.is_featured, study.sweeps):
        peaks = best_loads(study, work)
        if all(peak.ranks == 1 for peak in peaks):
            continue
        charts += [replace(chart, about=(work,)) for chart in scaling_charts(work, peaks)]
        bands = [Band(f"{series_label(peak.case.series)}, "
                      f"{level_label(work.load, peak.case.level)}", _rank_rows(peak),
                      (work, peak.case.series.source))
                 for peak in sorted(peaks, key=lambda peak: peak.ranks)]
        tables.append(Table(work_label(work), ["Client", "Host", "Throughput", "Share"], bands,
                            text_columns=2).without_empty_columns())
    return section("Clients", "The load was split across client processes. Each run is shown at "
                   "the load that gave its best throughput with all of them taking part.",
                   [Gallery(charts), *tables])
