"""Each source's latency and peak throughput, and how they compare with the baseline's."""

from collections.abc import Sequence

from ... import units
from ...charts.specs import THROUGHPUT_AXIS, Dot, bounded_dot, dot_charts, intervals_legend
from ...grouping import distinct, group_by
from ...results.findings import Peak, Ratio, Sweep
from ...results.identity import Work
from ...results.labels import (LOAD_NAMES, key_storage_label, level_label, mix_definitions,
                               series_label, transience_label, work_label)
from ...results.study import Study
from ..document import Band, Block, Cell, Gallery, Paragraph, Section, Table
from .cells import (ABSENT, MARK_LEGEND, absent, byte_rate_notes, marked, series_cell,
                    throughput_text, time_text, trouble, why_no_interval, work_behind)

_WITHHELD = {"no-shared-load": "no load in common", "paced": "the load set the pace",
             "client-paused": "this machine was paused"}
_HEADINGS = ["Source", "Single request", "Peak throughput", "Threads needed",
             "Peak against baseline"]
_LIMITS = {"device": "limited by the source itself", "cpu": "limited by this machine's cores"}


def _peak_text(peak: Peak, items: int = 1) -> str:
    """A second, where each request has so many `items`."""
    figure = peak.throughput.times(items)
    if peak.is_lower_bound:
        return f"at least {units.rate(units.rounded_down(figure.low))}"
    text = throughput_text(peak.point) if items == 1 else units.rate(figure.value,
                                                                     peak.point.digits)
    return text + transience_label(peak.point.case.work) * peak.is_transient


def peak_dot(peak: Peak, row: str) -> Dot:
    """In items, since by requests alone a batch would look slower than a single item."""
    items = peak.case.work.batch
    return bounded_dot(peak.case.series, row, peak.throughput.times(items), _peak_text(peak, items),
                       is_lower_bound=peak.is_lower_bound)


def peaks_legend(peaks: Sequence[Peak], dots: Sequence[Dot]) -> str:
    transient = distinct(series_label(peak.case.series) for peak in peaks if peak.is_transient)
    return intervals_legend(dots) + (
        f" Figures of {units.listed(transient)} were not shown to last, and may be more than "
        "is sustained." if transient else "")


def _single_cell(study: Study, sweep: Sweep, peak: Peak) -> Cell:
    single = None if sweep.work.load == "rate" else sweep.by_level.get(1)
    if single is None:
        return Cell()
    return Cell(marked(time_text(single), single), peak.latency_text.replace(" us", " µs"),
                trouble(study, single))


def _peak_cell(study: Study, peak: Peak) -> Cell:
    point = peak.point
    limit = ("limited by the source or its library" if peak.may_be_library
             else _LIMITS.get(peak.limited_by, ""))
    notes = [*byte_rate_notes(point, peak.throughput.low if peak.is_lower_bound else None),
             "" if peak.is_saturated else level_label(point.case.work.load, point.case.level),
             *work_behind(point), limit, "" if peak.is_transient else peak.held_back]
    return Cell(marked(_peak_text(peak), point), "; ".join(filter(None, notes)),
                trouble(study, point))


def _basis(peak: Peak, ratio: Ratio) -> list[str]:
    """What the ratio is of, unless that is the two peaks."""
    if any(point.case.series.source.is_reference for point in (ratio.own, ratio.baseline)):
        return ["between the best bursts of the sizes that both ran"]
    _, work, level = ratio.own.case
    return [f"not between peaks, but at the heaviest load that both ran ("
            f"{level_label(work.load, level)})"] * peak.is_over_shared_loads


def _ratio_cell(peak: Peak, peers: Sequence[Peak]) -> Cell:
    series, work, _ = peak.case
    storage, ratio = key_storage_label(series, work), peak.ratio
    if ratio is None:
        is_baseline = any(each.ratio and each.ratio.baseline.case.series == series
                          for each in peers)
        return Cell("baseline", storage) if is_baseline else Cell()
    if ratio.speed is None:
        return Cell(ABSENT.text, _WITHHELD.get(ratio.withheld, ratio.withheld))
    return Cell(marked(ratio.text, ratio.own, ratio.baseline),
                "; ".join(filter(None, [*_basis(peak, ratio), why_no_interval(ratio), storage])),
                "; ".join(ratio.cautions))


def _row(study: Study, sweep: Sweep, peers: Sequence[Peak]) -> list[Cell]:
    peak = study.peak_of(sweep)
    if peak is None:
        return [series_cell(sweep.series), Cell(),
                Cell("no peak", "over a tenth of the requests failed at every load", tone="bad"),
                Cell(), Cell()]
    return [series_cell(sweep.series), _single_cell(study, sweep, peak), _peak_cell(study, peak),
            Cell(units.exact(peak.threads_needed or 0) if peak.is_saturated else ""),
            _ratio_cell(peak, peers)]


def _band(study: Study, title: str, work: Work, sweeps: Sequence[Sweep]) -> Band:
    peers = [peak for sweep in sweeps if (peak := study.peak_of(sweep))]
    rows = [_row(study, sweep, peers) for sweep in sweeps]
    missing = {case.series: absent(study, case) for case in study.absences.get(work, [])
               if all(case.series != sweep.series for sweep in study.sweeps[work])}
    return Band(title, rows + [[series_cell(series), Cell(), missing[series], Cell(), Cell()]
                               for series in study.results.in_order(missing)], (work,))


def summary(study: Study) -> Section:
    blocks: list[Block] = [*map(Paragraph, mix_definitions(
        [*study.sweeps, *study.absences, *(point.case.work for point in study.results.partial)]))]
    works = {work: fixed for work, sweeps in study.sweeps.items() if study.is_featured(work)
             and (fixed := [sweep for sweep in sweeps if not sweep.searched])}
    if not works:
        return Section("Summary", blocks)
    several_loads = len({work.load for work in works}) > 1
    titles = {work: work_label(work) + (f" ({LOAD_NAMES[work.load]})" if several_loads else "")
              for work in works}
    sweeps = [sweep for own in works.values() for sweep in own]
    peaks = [peak for sweep in sweeps if (peak := study.peak_of(sweep))]
    blocks.append(Paragraph(_legend(study, sweeps, peaks)))
    blocks += [
        Table(algorithm, _HEADINGS, [_band(study, titles[work], work, works[work]) for work in own]
              ).without_empty_columns()
        for algorithm, own in group_by(works, lambda work: work.algorithm).items()]
    drawn = [peak for peak in peaks if not peak.point.is_paced]
    dots = [peak_dot(peak, titles[peak.case.work]) for peak in drawn]
    if len({dot.row for dot in dots}) > 1:
        blocks.append(Gallery(dot_charts(
            "Peak throughput", f"Further right is faster. {peaks_legend(drawn, dots)}",
            THROUGHPUT_AXIS, dots)))
    return Section("Summary", blocks)


def _legend(study: Study, sweeps: Sequence[Sweep], peaks: Sequence[Peak]) -> str:
    points = [*(point for sweep in sweeps for point in sweep.points),
              *(peak.point for peak in peaks)]
    return " ".join(sentence for sentence, applies in (
        ("Peak throughput is the most that a source sustains, whatever its latency.", True),
        ("The threads needed are the fewest that reached 95% of it.",
         any(peak.is_saturated for peak in peaks)),
        ("“At least” marks a source that was not shown to be full.",
         any(peak.is_lower_bound for peak in peaks)),
        ("“In bursts” and “for a time” mark a figure that was not shown to last. The source may "
         "sustain less, or more.", any(peak.is_transient for peak in peaks)),
        ("The baseline is the first source that measured the case.",
         len(study.results.sources) > 1),
        ("Upkeep calls check and destroy the keys that requests make. They are untimed, but "
         "occupy the source.", any("upkeep" in text for point in points
                                   for text in work_behind(point))),
        (MARK_LEGEND, any(point.is_in_doubt for point in points)),
        ("Of several payloads, the smallest and the largest are shown here.",
         any(len(family) > 2 for family in study.payload_families.values())),
    ) if applies)
