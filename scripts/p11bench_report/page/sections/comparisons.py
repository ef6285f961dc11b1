"""Each case against the baseline's, in words."""

from ...grouping import group_by
from ...results.findings import Ratio
from ...results.identity import Work
from ...results.labels import level_label, series_label, work_label
from ...results.study import Study
from ..document import Band, Cell, Section, Table, section
from .cells import marked, why_no_interval


def _row(ratio: Ratio) -> list[Cell]:
    (series, work, level), baseline = ratio.own.case, ratio.baseline.case.series
    return [Cell(f"{series_label(series)} against {series_label(baseline)}",
                 about=(series.source, baseline.source)),
            Cell(level_label(work.load, level)),
            Cell(marked(ratio.text, ratio.own, ratio.baseline), why_no_interval(ratio),
                 "; ".join(ratio.cautions)),
            Cell(ratio.added_text)]


def _band(study: Study, work: Work) -> Band:
    return Band(work_label(work), [
        _row(ratio) for sweep in study.sweeps[work] for point in sweep.by_level.values()
        if (ratio := study.results.comparisons.get(point.case)) and ratio.speed
        and ratio.no_interval != "measured-apart"], (work,))


def comparisons(study: Study) -> Section:
    tables = []
    wholes = (work for work in study.sweeps if not work.is_part)
    for algorithm, works in group_by(wholes, lambda work: work.algorithm).items():
        if bands := [band for work in works if (band := _band(study, work)).rows]:
            tables.append(Table(algorithm, ["Sources", "Load", "Throughput", "Time"], bands,
                                text_columns=2).without_empty_columns())
    return section(
        "Case by case", "These cases were measured in turns or in repetitions. "
        "The time is that of a whole burst, or the mean latency of a sustained load.", tables)
