"""Each source's latency and peak throughput, and how they compare with the baseline's."""

from collections.abc import Mapping, Sequence

from ...charts.specs import THROUGHPUT_AXIS, Dot, dot_charts
from ...grouping import group_by
from ...results.findings import Peak, Sweep
from ...results.identity import Work
from ...results.labels import (LOAD_NAMES, key_storage_label, level_label, mix_definitions,
                               work_label)
from ...results.model import Point
from ...results.study import Study
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table
from .cells import (ABSENT, MARK_LEGEND, absent, byte_rate_notes, marked, series_cell,
                    throughput_text, time_text, trouble, why_no_interval, work_behind)

_WITHHELD = {"no-shared-load": "no load in common", "paced": "the load set the pace",
             "client-paused": "this machine was paused"}


def peak_dot(peak: Point, row: str) -> Dot:
    return Dot(peak.case.series, row, peak.throughput, peak.interval, peak.is_paced,
               throughput_text(peak))


def _single_cell(study: Study, sweep: Sweep, peak: Peak) -> Cell:
    single = None if sweep.work.load == "rate" else sweep.by_level.get(1)
    if single is None:
        return Cell()
    return Cell(marked(time_text(single), single), peak.latency_text.replace(" us", " µs"),
                trouble(study, single))


def _peak_cell(study: Study, peak: Point) -> Cell:
    load = level_label(peak.case.work.load, peak.case.level)
    notes = [*byte_rate_notes(peak), f"{load}, set by the load" if peak.is_paced else load,
             *work_behind(peak)]
    return Cell(marked(throughput_text(peak), peak), ", ".join(notes), trouble(study, peak))


def _ratio_cell(sweep: Sweep, peak: Peak) -> Cell:
    storage, ratio = key_storage_label(sweep.series, sweep.work), peak.ratio
    if ratio is None:
        return Cell("baseline", storage)
    if ratio.speed is None:
        return Cell(ABSENT.text, _WITHHELD.get(ratio.withheld, ratio.withheld))
    return Cell(marked(ratio.text, peak.point, ratio.baseline),
                "; ".join(filter(None, [why_no_interval(ratio), storage])),
                "; ".join([*ratio.cautions,
                           *["over the loads that both ran"] * peak.is_over_shared_loads]))


def _band(study: Study, title: str, work: Work, peaks: Mapping[Sweep, Peak]) -> Band:
    rows = [[series_cell(sweep.series), _single_cell(study, sweep, peak),
             _peak_cell(study, peak.point), _ratio_cell(sweep, peak) if len(peaks) > 1 else Cell()]
            for sweep, peak in peaks.items()]
    missing = {case.series: absent(study, case) for case in study.absences.get(work, [])
               if all(case.series != sweep.series for sweep in study.sweeps[work])}
    return Band(title, rows + [[series_cell(series), Cell(), missing[series], Cell()]
                               for series in study.results.in_order(missing)], (work,))


def summary(study: Study) -> Section:
    blocks: list[Block] = [*map(Paragraph, mix_definitions(
        [*study.sweeps, *study.absences, *(point.case.work for point in study.results.partial)]))]
    works = {work: peaks for work, sweeps in study.sweeps.items() if study.is_featured(work)
             and (peaks := {sweep: peak for sweep in sweeps if (peak := study.peak_of(sweep))})}
    if not works:
        return Section("Summary", blocks)
    several_loads = len({work.load for work in works}) > 1
    titles = {work: work_label(work) + (f" ({LOAD_NAMES[work.load]})" if several_loads else "")
              for work in works}
    blocks.append(Paragraph(_legend(study, [sweep for own in works.values() for sweep in own])))
    blocks += [
        Table(algorithm, ["Source", "Single request", "Peak throughput", "Peak against baseline"],
              [_band(study, titles[work], work, works[work]) for work in own]
              ).without_empty_columns()
        for algorithm, own in group_by(works, lambda work: work.algorithm).items()]
    dots = [peak_dot(peak.point, titles[work]) for work, peaks in works.items()
            for peak in peaks.values() if not peak.point.is_paced]
    if len({dot.row for dot in dots}) > 1:
        blocks.append(Gallery(dot_charts(
            "Peak throughput", "The best of the loads measured. Further right is faster.",
            THROUGHPUT_AXIS, dots)))
    return Section("Summary", blocks)


def _legend(study: Study, sweeps: Sequence[Sweep]) -> str:
    points = [point for sweep in sweeps for point in sweep.points]
    return " ".join(sentence for sentence, applies in (
        ("Peak throughput is the best among the loads measured, whatever its latency.", True),
        ("That load was measured a second time, so that the peak is not the luckiest figure.",
         any(peak.point.rows[0].search for peak in study.results.peaks.values())),
        ("The baseline is the first source that measured the case.",
         len(study.results.sources) > 1),
        ("Upkeep calls check and destroy the keys that requests make. They are untimed, but "
         "occupy the source.", any("upkeep" in text for point in points
                                   for text in work_behind(point))),
        (MARK_LEGEND, any(point.is_in_doubt for point in points)),
        ("Of several payloads, the smallest and the largest are shown here.",
         any(len(family) > 2 for family in study.payload_families.values())),
    ) if applies)
