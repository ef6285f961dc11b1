"""The first screen: the file's answers word for word, those on references, and one chart."""

from collections.abc import Callable, Sequence
from typing import Optional

from .. import units
from ..charts.specs import Chart
from ..grouping import distinct, ends, group_by
from ..results.findings import Answer, Peak
from ..results.identity import Series
from ..results.labels import series_label
from ..results.study import Study
from .answer_charts import (bottleneck_chart, capacity_chart, clients_chart, outage_chart,
                            peak_chart, speed_chart, trend_answer_chart)
from .datasheet_answers import datasheet_answers, datasheet_chart
from .document import Opening
from .load_test_answers import load_test_answers, load_test_chart

# The chart of each kind of answer, the most pointed question first.
_CHARTS: dict[str, Callable[[Study, Sequence[Answer]], Optional[Chart]]] = {
    "trend": trend_answer_chart, "outage": outage_chart, "datasheet": datasheet_chart,
    "bottleneck": bottleneck_chart, "process": lambda *_: None, "capacity": capacity_chart,
    "load-test": load_test_chart, "clients": clients_chart, "speed": speed_chart,
    "profile": peak_chart, "peak": peak_chart,
}
_MOST_NAMED = 3


def _burst_answer(series: Series, peaks: Sequence[Peak]) -> Answer:
    """For a reference, or for one of ours against a reference."""
    name = series_label(series) + (", as measured elsewhere," * series.source.is_reference)
    ratios = sorted(((peak.ratio.speed.value, peak.ratio) for peak in peaks
                     if peak.ratio and peak.ratio.speed), key=lambda each: each[0])
    if not ratios:
        served = distinct(units.requests_a_second(each) for each in ends(sorted(
            peak.throughput.value for peak in peaks)))
        return Answer("reference", f"{name} served {' to '.join(served)} in bursts.")
    worst, *best = distinct(ratio.text for _, ratio in ends(ratios))
    baseline = series_label(ratios[0][1].baseline.case.series)
    return Answer("reference", f"In bursts against {baseline}, {name} is {worst}"
                  + "".join(f" at worst, and {each} at best" for each in best) + ".")


def _burst_answers(study: Study) -> list[Answer]:
    peaks = (peak for peak in study.results.reference_peaks.values()
             if peak.case.series.source.is_reference or (peak.ratio and peak.ratio.speed))
    return [_burst_answer(*each) for each in group_by(peaks, lambda peak: peak.case.series).items()]


def _reference_notes(study: Study) -> list[Answer]:
    files = [run.file_name for run in study.results.runs if "p11bench_schema" not in run.context]
    named = units.listed(files) if len(files) <= _MOST_NAMED else "the references"
    return [Answer("note", f"p11bench neither measured nor checked the figures in {named}.")
            ] if files else []


def opening(study: Study) -> Opening:
    by_kind = group_by([*study.results.answers, *datasheet_answers(study),
                        *load_test_answers(study), *_burst_answers(study)], lambda each: each.kind)
    alerts = by_kind.pop("alert", [])
    charts = (draw(study, by_kind[kind]) for kind, draw in _CHARTS.items() if kind in by_kind)
    return Opening(alerts, [answer for kind in distinct([*_CHARTS, *by_kind])
                            for answer in by_kind.get(kind, [])],
                   next(filter(None, charts), None), study.results.trust + _reference_notes(study))
