"""Each source's latency and peak throughput, and how they compare with the baseline's."""

from collections.abc import Mapping, Sequence

from .. import words
from ..causes import is_in_doubt
from ..charts import THROUGHPUT_AXIS, Dot, dot_charts
from ..contrasts import Contrast, contrasts, swept_works
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table
from ..grouping import group_by
from ..labels import LOAD_NAMES, key_storage_label, level_label, mix_definitions, work_label
from ..model import Sweep
from ..precision import throughput_interval
from ..ratios import is_paced, peak_of
from ..study import Study
from .cells import (ABSENT, MARK_LEGEND, absent, byte_rate_notes, marked, series_cell,
                    throughput_text, time_text, trouble, why_no_interval, work_behind)

WITHHELD = {"no-shared-load": "no load in common", "paced": "the load set the pace",
            "client-paused": "this machine was paused"}


def peak_dot(sweep: Sweep, row: str) -> Dot:
    peak = peak_of(sweep)
    return Dot(sweep.series, row, peak.throughput, throughput_interval(peak), is_paced(peak),
               throughput_text(peak))


def _single_cell(study: Study, sweep: Sweep, contrast: Contrast | None) -> Cell:
    single = None if sweep.work.load == "rate" else sweep.by_level.get(1)
    if single is None:
        return Cell()
    note = (words.comparison(words.inverse(contrast.time_ratio), contrast.added_us)
            if contrast and contrast.time_ratio and single in contrast.lightest else "")
    return Cell(marked(time_text(single), single), note, trouble(study, single))


def _peak_cell(study: Study, sweep: Sweep) -> Cell:
    peak = peak_of(sweep)
    load = level_label(sweep.work.load, peak.case.level)
    notes = [*byte_rate_notes(peak), f"{load}, set by the load" if is_paced(peak) else load,
             *work_behind(peak)]
    return Cell(marked(throughput_text(peak), peak), ", ".join(notes), trouble(study, peak))


def _ratio_cell(sweep: Sweep, contrast: Contrast | None) -> Cell:
    storage = key_storage_label(sweep.series, sweep.work)
    if contrast is None:
        return Cell("baseline", storage)
    if contrast.speed is None:
        return Cell(ABSENT.text, WITHHELD.get(contrast.ratio.withheld, contrast.ratio.withheld))
    return Cell(marked(words.speed(contrast.speed), *contrast.peaks),
                "; ".join(filter(None, [why_no_interval(contrast.ratio), storage])),
                "; ".join(contrast.cautions))


def _band(study: Study, title: str, sweeps: Sequence[Sweep],
          compared: Mapping[Sweep, Contrast]) -> Band:
    work = sweeps[0].work
    rows = [[series_cell(sweep.series), _single_cell(study, sweep, compared.get(sweep)),
             _peak_cell(study, sweep),
             _ratio_cell(sweep, compared.get(sweep)) if len(sweeps) > 1 else Cell()]
            for sweep in sweeps]
    missing = {case.series: absent(study, case) for case in study.absences.get(work, [])
               if all(case.series != sweep.series for sweep in study.sweeps[work])}
    return Band(title, rows + [[series_cell(series), Cell(), missing[series], Cell()]
                               for series in study.results.in_order(missing)], (work,))


def summary(study: Study) -> Section:
    blocks: list[Block] = [*map(Paragraph, mix_definitions(
        [*study.sweeps, *study.absences, *(point.case.work for point in study.results.partial)]))]
    works = {work: own for work, own in swept_works(study).items() if study.is_featured(work)}
    compared = contrasts(study)
    if not works:
        return Section("Summary", blocks)
    several_loads = len({work.load for work in works}) > 1
    titles = {work: work_label(work) + (f" ({LOAD_NAMES[work.load]})" if several_loads else "")
              for work in works}
    blocks.append(Paragraph(_legend(study, [sweep for own in works.values() for sweep in own])))
    blocks += [
        Table(algorithm, ["Source", "Single request", "Peak throughput", "Peak against baseline"],
              [_band(study, titles[work], works[work], compared) for work in own]
              ).without_empty_columns()
        for algorithm, own in group_by(works, lambda work: work.algorithm).items()]
    dots = [peak_dot(sweep, titles[work]) for work, sweeps in works.items() for sweep in sweeps
            if not is_paced(peak_of(sweep))]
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
         any(sweep.peak_run for sweep in sweeps)),
        ("The baseline is the first source that measured the case.",
         len(study.results.sources) > 1),
        ("Upkeep calls check and destroy the keys that requests make. They are untimed, but "
         "occupy the source.", any("upkeep" in text for point in points
                                   for text in work_behind(point))),
        (MARK_LEGEND, any(map(is_in_doubt, points))),
        ("Of several payloads, the smallest and the largest are shown here.",
         any(len(family) > 2 for family in study.payload_families.values())),
    ) if applies)
