"""The one chart that shows the answers of a kind."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .. import units
from ..charts.specs import THROUGHPUT_AXIS, Axis, Chart, Dot, intervals_legend, small_dot_chart
from ..grouping import distinct, group_by
from ..results.findings import Answer, Peak
from ..results.identity import Work
from ..results.labels import LOAD_NAMES, series_label, work_label
from ..results.model import Point
from ..results.study import Study
from .sections.capacities import capacity_dot
from .sections.clients import scaling_charts
from .sections.over_time import window_chart
from .sections.summary import peak_dot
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
    names = _cases(answers)
    return [peak for peak in study.results.peaks.values()
            if peak.point.rows[0].name.removesuffix("/peak") in names]


def outage_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    names = _cases(answers)
    worst = max((window for window in study.windows
                 if window.row.name in names and window.timeline.steps), default=None,
                key=lambda window: sum(each.length_us for each in window.timeline.outages))
    return worst and replace(window_chart(worst), is_narrow=True, subtitle=worst.subject,
                             title=f"{series_label(worst.case.series)} over time")


def bottleneck_chart(study: Study, _: Sequence[Answer]) -> Chart | None:
    every = study.results.bottlenecks
    rows = _row_names(each.case.work for each in every)
    dots = distinct(
        Dot(series, rows[each.case.work], units.rounded_down(carried),
            (carried, high) if high and high > carried else None, high is None)
        for each in every for series, (carried, high) in zip((each.case.series, each.hsm),
                                                             each.ceilings) if carried)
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


def speed_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    """Against one baseline, so that the axis means one thing."""
    ratios = [(peak.point.case, peak.ratio, peak.ratio.speed) for answer in answers
              for peak in _peaks(study, [answer]) if peak.ratio and peak.ratio.speed]
    if not ratios:
        return None
    baseline = ratios[0][1].baseline.case.series
    rows = _row_names(case.work for case, _, _ in ratios)
    dots = sorted((Dot(case.series, rows[case.work], 1 / value,
                       interval and (1 / interval[1], 1 / interval[0]), text=ratio.text)
                   for case, ratio, (value, interval) in ratios
                   if series_label(ratio.baseline.case.series) == series_label(baseline)),
                  key=lambda dot: -dot.value)
    ours = distinct(series_label(dot.series) for dot in dots)
    return small_dot_chart(
        f"{ours[0]} against {series_label(baseline)}, at peak throughput" if len(ours) == 1
        else f"Peak throughput against {series_label(baseline)}",
        intervals_legend(dots), Axis("", "slowness"), dots, (1, ""))


def peak_chart(study: Study, answers: Sequence[Answer]) -> Chart | None:
    """In items, since by requests alone a batch would look slower than a single item."""
    def in_items(dot: Dot, point: Point) -> Dot:
        batch = point.case.work.batch
        return dot if batch == 1 else dot._replace(
            value=batch * dot.value, text=units.rate(batch * dot.value, point.digits),
            interval=dot.interval and (batch * dot.interval[0], batch * dot.interval[1]))

    points = [peak.point for peak in _peaks(study, answers)]
    rows = _row_names(point.case.work for point in points)
    dots = sorted((in_items(peak_dot(point, rows[point.case.work]), point) for point in points),
                  key=lambda dot: -dot.value)
    has_batches = any(work.batch > 1 for work in rows)
    return small_dot_chart("Peak throughput", intervals_legend(dots),
                           Axis("Throughput (items/s)", "rate") if has_batches else THROUGHPUT_AXIS,
                           dots)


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
