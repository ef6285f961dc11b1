"""The answer: sizing and outages, then each source's latency, peak and ratio to the baseline."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .. import words
from ..charts import THROUGHPUT_AXIS, Dot, dot_charts
from ..document import Band, Block, Bullets, Cell, Gallery, Paragraph, Section, Table
from ..grouping import group_by
from ..identity import Work
from ..intervals import Estimate
from ..labels import key_storage_label, level_label, mix_definitions, series_label, work_label
from ..matching import nearest_baseline, row_differences, series_differences
from ..model import TIME, Point, Sweep
from ..pairing import difference_of, ratio_of
from ..ratios import is_paced, peak_of, peak_ratio
from ..study import Study, shared_levels
from .bottlenecks import bottlenecks
from .cells import (ABSENT, MARK_LEGEND, absent, byte_rate_notes, marked, throughput_text,
                    time_text, trouble, why_no_interval, work_behind)
from .events import event_summary
from .sizing import sizing

_LOAD_NAMES = {"burst": "bursts", "users": "sustained users", "rate": "offered rate"}
_WITHHELD = {"no-shared-load": "no load in common", "paced": "the load set the pace",
             "client-paused": "the client was paused"}


class _Ratio(NamedTuple):
    sweep: Sweep
    baseline: Sweep
    estimate: Estimate
    cautions: list[str]


def _single(sweep: Sweep) -> Point | None:
    return None if sweep.work.load == "rate" else sweep.by_level.get(1)


def _row(study: Study, sweep: Sweep, ratio: Cell, baseline: Sweep | None) -> list[Cell]:
    single, peak = _single(sweep), peak_of(sweep)
    single_cell = Cell()
    if single:
        other = baseline and _single(baseline)
        single_cell = Cell(
            marked(time_text(single), single), caution=trouble(study, single),
            note=words.comparison(words.inverse(ratio_of(single, other, TIME)),
                                  difference_of(single, other))
            if other and other.time_us and single.time_us
            and not any(row.was_much_paused for row in single.rows + other.rows)
            and not (single.is_lower_bound(TIME) or other.is_lower_bound(TIME)) else "")
    load = level_label(sweep.work.load, peak.case.level)
    return [Cell(series_label(sweep.series)), single_cell,
            Cell(marked(throughput_text(peak), peak), caution=trouble(study, peak),
                 note=", ".join([*byte_rate_notes(peak),
                                 f"{load}, set by the load" if is_paced(peak) else load,
                                 *work_behind(peak)])),
            ratio]


def _compare(study: Study, sweep: Sweep, baseline: Sweep) -> tuple[Cell, _Ratio | None]:
    ratio = peak_ratio(study.results, sweep, baseline)
    if ratio.value is None:
        return Cell(ABSENT.text, note=_WITHHELD.get(ratio.withheld, ratio.withheld)), None
    levels = shared_levels([sweep, baseline])
    ours, theirs = peak_of(sweep, levels), peak_of(baseline, levels)
    cautions = (series_differences(sweep.series, baseline.series)
                + row_differences([ours], [theirs]))
    if ours is not peak_of(sweep) or theirs is not peak_of(baseline):
        cautions.append("over the loads that both ran")
    estimate = Estimate(ratio.value, ratio.interval)
    storage = key_storage_label(sweep.series, sweep.work)
    note = "; ".join(filter(None, [why_no_interval(ratio), storage]))
    return (Cell(marked(words.speed(estimate), ours, theirs), note, "; ".join(cautions)),
            _Ratio(sweep, baseline, estimate, cautions))


def _band(study: Study, title: str, sweeps: Sequence[Sweep], ratios: list[_Ratio]) -> Band:
    rows = []
    by_series = {sweep.series: sweep for sweep in sweeps}
    for sweep in sweeps:
        nearest = nearest_baseline(sweep.series, list(by_series))
        baseline = by_series[nearest] if nearest else None
        storage = key_storage_label(sweep.series, sweep.work)
        cell = Cell("baseline", storage) if len(sweeps) > 1 else Cell()
        if baseline:
            cell, ratio = _compare(study, sweep, baseline)
            ratios += [ratio] if ratio else []
        rows.append(_row(study, sweep, cell, baseline))
    missing = {case.series: absent(study, case) for case in study.absences.get(sweeps[0].work, [])
               if all(case.series != sweep.series for sweep in study.sweeps[case.work])}
    return Band(title, rows + [[Cell(series_label(series)), Cell(), missing[series], Cell()]
                               for series in study.results.in_order(missing)])


def _headline(ratios: Sequence[_Ratio]) -> str:
    least, most = (pick(ratios, key=lambda ratio: ratio.estimate.value) for pick in (min, max))
    ours, theirs = least.sweep.series, least.baseline.series
    storage = "" if ours.setup.key_storage == "token" else " or ".join(
        sorted({key_storage_label(ours, ratio.sweep.work) for ratio in ratios}))
    ends = [f"{words.speed(end.estimate)} for {work_label(end.sweep.work)}"
            for end in ([least] if least is most else [least, most])]
    flags = Counter(caution for ratio in ratios for caution in ratio.cautions)
    notes = "; ".join(
        caution + (f" (in {count} of {len(ratios)})" if count < len(ratios) else "")
        for caution, count in flags.items())
    return (f"{series_label(ours)}{f' with {storage}' if storage else ''} against "
            f"{series_label(theirs)}: {'at worst ' if len(ends) > 1 else ''}"
            f"{'; at best '.join(ends)}."
            + (f" Note: {notes}." if notes else ""))


def _opening(study: Study) -> list[Block]:
    mixes = mix_definitions([*study.sweeps, *study.absences,
                             *(point.case.work for point in study.results.partial)])
    return [*bottlenecks(study), *sizing(study), *map(Paragraph, mixes), *event_summary(study)]


def summary(study: Study) -> Section:
    # A search has no peak to show: its answer is the capacity.
    works: dict[Work, list[Sweep]] = {}
    for work in filter(study.is_featured, study.sweeps):
        if fixed := [sweep for sweep in study.sweeps[work] if not sweep.searched]:
            works[work] = fixed
    if not works:
        return Section("Summary", _opening(study))
    several_loads = len({work.load for work in works}) > 1
    titles = {work: work_label(work) + (f" ({_LOAD_NAMES[work.load]})" if several_loads else "")
              for work in works}
    ratios: list[_Ratio] = []
    tables = [
        Table(algorithm, ["Source", "Single request", "Peak throughput", "Peak against baseline"],
              [_band(study, titles[work], works[work], ratios) for work in own]
              ).without_empty_columns()
        for algorithm, own in group_by(works, lambda work: work.algorithm).items()]
    blocks = _opening(study)
    if ratios:
        pairs = group_by(ratios, lambda ratio: (ratio.sweep.series, ratio.baseline.series))
        blocks.append(Bullets("Peak throughput against the baseline's",
                              [_headline(own) for own in pairs.values()]))
    dots = [Dot(sweep.series, titles[work], peak_of(sweep).throughput)
            for work, sweeps in works.items() for sweep in sweeps if not is_paced(peak_of(sweep))]
    if len({dot.row for dot in dots}) > 1:
        blocks.append(Gallery(dot_charts(
            "Peak throughput", "The best of the loads measured. Further right is faster.",
            THROUGHPUT_AXIS, dots)))
    legend = _legend(study, [sweep for sweeps in works.values() for sweep in sweeps])
    return Section("Summary", [*blocks, Paragraph(legend), *tables])


def _legend(study: Study, sweeps: Sequence[Sweep]) -> str:
    points = [point for sweep in sweeps for point in sweep.points]
    return " ".join(sentence for sentence, applies in (
        ("Peak throughput is the best among the loads measured, whatever its latency.", True),
        ("That load was measured a second time, so that the peak is not the luckiest figure.",
         any(sweep.peak_run for sweep in sweeps)),
        ("A range is a 95% interval.", len(study.results.sources) > 1),
        ("The baseline is the first source that measured the case.",
         len(study.results.sources) > 1),
        ("± is the 95% interval over repetitions.", any(len(point.rows) > 1 for point in points)),
        ("Upkeep calls check and destroy the keys that requests make. They are untimed, but "
         "occupy the source.", any("upkeep" in text for point in points
                                   for text in work_behind(point))),
        (MARK_LEGEND, any(point.warning_codes for point in points)),
        ("Of several payloads, the smallest and the largest are shown here.",
         any(len(family) > 2 for family in study.payload_families.values())),
    ) if applies)
