"""The one chart that shows the answers of a kind."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .. import units
from ..charts.specs import (THROUGHPUT_AXIS, Axis, Chart, Dot, bounded_dot, intervals_legend,
                            small_dot_chart)
from ..grouping import distinct, group_by
from ..results.findings import Answer, Bottleneck, Peak
from ..results.identity import Series, Work
from ..results.labels import LOAD_NAMES, series_label, work_label
from ..results.model import Estimate
from ..results.study import Study
from .sections.capacities import capacity_dot
from .sections.clients import scaling_charts
from .sections.over_time import window_chart
from .sections.summary import peak_dot, peaks_legend
from .sections.trend import track_line, track_load, track_source, trend_chart

_MOST_LINES = 4


def _row_names(works: Iterable[Work]) -> dict[Work, str]:
    """Each with no more than it takes to tell it from the others."""
    def briefly(work: Work) -> str:
        return "the mixed traffic" if work.mix else work_label(
            work._replace(payload_bytes=0, aad_bytes=0, arrivals="", most_in_flight=0))

    def with_load(work: Work) -> str:
        return f"{work_label(work)}, {LOAD_NAMES[work.load]}"

    names = {work: with_load(work) for work in works}
    for spell in (work_label, briefly):
        names |= {own[0]: name for name, own in group_by(names, spell).items() if len(own) == 1}
    return names


def _bounds_legend(dots: Sequence[Dot]) -> str:
    return " ".join(text for text, applies in (
        ("Each dot is the most that was carried.", True),
        ("The true capacity lies within its bar.", any(dot.interval for dot in dots)),
        ("An arrow means that it may be more.", any(dot.is_lower_bound for dot in dots)),
    ) if applies)


def _cases(answers: Sequence[Answer]) -> set[str]:
    return {name for answer in answers for name in answer.cases}


def _peaks(study: Study, answers: Sequence[Answer]) -> list[Peak]:
    """In the order of the answers."""
    by_name = {peak.name: peak for peak in study.results.peaks.values()}
    return [by_name[name] for name in distinct(name for answer in answers for name in answer.cases)
            if name in by_name]


def _baseline_of(study: Study, peak: Peak) -> Peak | None:
    if peak.ratio is None:
        return None
    return study.results.peaks.get((peak.ratio.baseline.case.series, peak.case.work))


def outage_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    names = _cases(answers)
    worst = max((window for window in study.windows
                 if window.row.name in names and window.timeline.steps), default=None,
                key=lambda window: sum(each.length_us for each in window.timeline.outages))
    return worst and replace(window_chart(worst), is_narrow=True, subtitle=worst.subject,
                             title=f"{series_label(worst.case.series)} over time")


def bottleneck_chart(study: Study, _: Sequence[Answer]) -> Chart | None:
    def is_transient(series: Series, pair: Bottleneck) -> bool:
        peak = study.results.peaks.get((series, pair.case.work))
        return peak is not None and peak.is_transient and not pair.limit.is_set

    every = study.results.bottlenecks
    rows = _row_names(each.case.work for each in every)
    dots = distinct(
        Dot(series, rows[each.case.work], units.rounded_down(carried),
            (carried, high) if high and high > carried else None, high is None)
        for each in every for series, (carried, high) in zip((each.case.series, each.hsm),
                                                             each.ceilings)
        if carried and not is_transient(series, each))
    return small_dot_chart("The service beside the HSM", _bounds_legend(dots), THROUGHPUT_AXIS,
                           dots)


def capacity_chart(study: Study, _: Sequence[Answer]) -> Chart | None:
    limit = study.capacities[0].limit
    shown = [(each, each.work) for each in study.capacities
             if each.limit == limit and each.throughput and each.work and not each.work.is_part]
    goals = {each.required_rate for each, _ in shown}
    goal = goals.pop() if len(goals) == 1 else None
    rows = _row_names(work for _, work in shown)
    dots = [capacity_dot(each, rows[work] if len(rows) > 1 else series_label(each.series))
            for each, work in shown]
    return small_dot_chart(f"Capacity at {limit}", _bounds_legend(dots), THROUGHPUT_AXIS, dots,
                           (goal, f"required, {units.exact(goal)}/s") if goal else None)


def clients_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    peaks = [point for point in study.results.points if point.rows[0].name in answers[0].cases]
    return next(iter(scaling_charts(peaks[0].case.work, peaks)), None) if peaks else None


def _slowness_dot(peak: Peak, baseline: Peak, row: str) -> Dot | None:
    if not (peak.ratio and peak.ratio.speed and peak.ratio.speed.interval):
        return None
    speed, is_of_peaks = peak.ratio.speed, not peak.is_over_shared_loads
    return bounded_dot(
        peak.case.series, row, Estimate(1 / speed.value, (1 / speed.high, 1 / speed.low)),
        peak.ratio.text, is_lower_bound=is_of_peaks and baseline.is_lower_bound,
        is_upper_bound=is_of_peaks and peak.is_lower_bound)


def speed_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    """Against one baseline and on one basis, so that the axis means one thing.

    If no ratio has an interval, the peaks themselves are drawn.
    """
    pairs = [(peak, baseline) for peak in _peaks(study, answers)
             if (baseline := _baseline_of(study, peak))]
    rows = _row_names(peak.case.work for peak, _ in pairs)
    found = [((series_label(baseline.case.series), peak.is_over_shared_loads), dot)
             for peak, baseline in pairs
             if (dot := _slowness_dot(peak, baseline, rows[peak.case.work]))]
    if not found:
        peaks = {peak.name: peak for pair in pairs for peak in reversed(pair)}
        return _peaks_chart(list(peaks.values()))
    theirs, is_of_one_load = basis = found[0][0]
    dots = sorted((dot for own, dot in found if own == basis), key=lambda dot: -dot.value)
    ours = distinct(series_label(dot.series) for dot in dots)
    subject = ours[0] if len(ours) == 1 else "Throughput"
    return small_dot_chart(
        f"{subject} against {theirs}, " + ("under one load" if is_of_one_load else "at the peak"),
        "At the heaviest load that both ran, which says nothing of their peaks. " * is_of_one_load
        + intervals_legend(dots), Axis("", "slowness"), dots, (1, ""))


def _peaks_chart(peaks: Sequence[Peak]) -> Chart | None:
    rows = _row_names(peak.case.work for peak in peaks)
    dots = sorted((peak_dot(peak, rows[peak.case.work]) for peak in peaks),
                  key=lambda dot: -dot.value)
    has_batches = any(work.batch > 1 for work in rows)
    return small_dot_chart("Peak throughput", peaks_legend(peaks, dots),
                           Axis("Throughput (items/s)", "rate") if has_batches else THROUGHPUT_AXIS,
                           dots)


def peak_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    return _peaks_chart(_peaks(study, answers))


def trend_answer_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    leads = [track for answer in answers for track in study.results.trends
             if track.name in answer.cases]
    drawn = [track for track in leads if track.figure == leads[0].figure][:_MOST_LINES]
    rows = _row_names(track.work for track in drawn if track.work)
    return trend_chart(
        leads[0], "Each bar is the 95% interval of one run, from the scatter of them all."
        if any(track.scatter for track in drawn) else "Too few runs for an interval.",
        [track_line(track, f"{track_source(track)}, " + (
            f"{rows[track.work]} at {track_load(track)}" if track.work
            else "all its cases together")) for track in drawn])
