"""Each case against the baseline's, in words."""

from .. import words
from ..document import Band, Cell, Section, Table, section
from ..grouping import group_by
from ..intervals import Estimate
from ..labels import level_label, series_label, work_label
from ..matching import nearest_baseline, row_differences, series_differences
from ..model import THROUGHPUT, Sweep
from ..pairing import difference_of, paired, took_turns_together
from ..ratios import case_ratio
from ..study import Study, shared_levels
from .cells import marked, why_no_interval


def _rows(sweep: Sweep, baseline: Sweep) -> list[list[Cell]]:
    rows = []
    for level in shared_levels([sweep, baseline]):
        ours, theirs = sweep.by_level[level], baseline.by_level[level]
        ratio = case_ratio(ours, theirs)
        if ratio.value is None or not (took_turns_together(ours, theirs)
                                       or paired(ours, theirs, THROUGHPUT)):
            continue
        cautions = (series_differences(sweep.series, baseline.series)
                    + row_differences([ours], [theirs]))
        added = None if sweep.work.load == "rate" else difference_of(ours, theirs)
        rows.append([
            Cell(f"{series_label(sweep.series)} against {series_label(baseline.series)}",
                 about=(sweep.series.source, baseline.series.source)),
            Cell(level_label(sweep.work.load, level)),
            Cell(marked(words.speed(Estimate(ratio.value, ratio.interval)), ours, theirs),
                 why_no_interval(ratio), "; ".join(cautions)),
            Cell(words.added_time(added, with_margin=True))])
    return rows


def _band(sweeps: list[Sweep]) -> Band:
    by_series = {sweep.series: sweep for sweep in sweeps if not sweep.searched}
    rows = []
    for series, sweep in by_series.items():
        if nearest := nearest_baseline(series, list(by_series)):
            rows += _rows(sweep, by_series[nearest])
    return Band(work_label(sweeps[0].work), rows, (sweeps[0].work,))


def comparisons(study: Study) -> Section:
    tables = []
    wholes = (work for work in study.sweeps if not work.is_part)
    for algorithm, works in group_by(wholes, lambda work: work.algorithm).items():
        if bands := [band for work in works if (band := _band(study.sweeps[work])).rows]:
            tables.append(Table(algorithm, ["Sources", "Load", "Throughput", "Time"], bands,
                                text_columns=2).without_empty_columns())
    return section(
        "Case by case", "These cases were measured side by side, in turns or in repetitions. "
        "The time is that of a whole burst, or the mean latency of a sustained load.", tables)
