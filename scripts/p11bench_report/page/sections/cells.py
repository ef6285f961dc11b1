"""Table cells and chart lines that several sections use."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from statistics import fmean

from ... import units
from ...charts.specs import Line
from ...grouping import distinct
from ...results.findings import Ratio, Sweep
from ...results.identity import Case, Part, Series
from ...results.labels import part_names, series_label
from ...results.limits import Limit, percentile_name
from ...results.model import THROUGHPUT, TIME, Judgement, PartVerdict, Point
from ...results.study import Study
from ..document import Cell

ABSENT = Cell("–")
MARK_LEGEND = "† marks a figure with a warning."
_NOTABLE_UPKEEP = 0.1  # Less is the sampled checks alone.
_LARGE_PAYLOAD = 4096
_MOST_PARTS_NAMED = 2
_MISSES = {"too-few-samples": "too few requests", "too-slow": "", "not-steady": "not steady"}


def marked(text: str, *points: Point) -> str:
    return f"{text} †" if any(point.is_in_doubt for point in points) else text


def why_no_interval(ratio: Ratio) -> str:
    return {"too-few-turns": "too few turns for an interval",
            "measured-apart": "measured apart, so no interval"}.get(ratio.no_interval, "")


def with_interval(point: Point, figure: str, unit: units.Unit) -> str:
    mean = fmean(point.samples(figure))
    if figure in point.half_widths:
        return units.plus_minus(mean, point.half_widths[figure], unit)
    return unit(mean, point.digits)


def time_text(point: Point, figure: str = TIME) -> str:
    return (("> " if point.is_lower_bound(figure) else "")
            + with_interval(point, figure, units.duration))


def series_cell(series: Series) -> Cell:
    return Cell(series_label(series), about=(series.source,))


def percentile_cell(point: Point, percent: Fraction) -> Cell:
    latency = point.percentile(percent)
    if latency is None:
        return ABSENT
    return Cell(("> " if point.percentile_is_lower_bound(percent) else "")
                + units.duration(latency, point.digits))


def work_behind(point: Point) -> list[str]:
    """What else the source did for these requests, or that the device did not do them."""
    upkeep = fmean(point.samples("upkeep_calls") or [0])
    on_client = (point.case.series.source.details.get("hardware") == "yes"
                 and any(row.computes_on_client for row in point.rows))
    return [text for text, applies in (
        (f"with {upkeep:.2f} upkeep calls a request", upkeep >= _NOTABLE_UPKEEP),
        ("computed on the client, not by the device", on_client)) if applies]


def throughput_text(point: Point) -> str:
    return with_interval(point, THROUGHPUT, units.rate)


def byte_rate_notes(point: Point, at_least: float | None = None) -> list[str]:
    """One note where the payload is large. `at_least` is a lower bound of the requests a second."""
    rates = point.samples("bytes_per_second")
    if not (any(rates) and point.throughput) or point.case.work.payload_bytes < _LARGE_PAYLOAD:
        return []
    if at_least is None:
        return [units.byte_rate(fmean(rates), point.digits)]
    least = units.rounded_down(fmean(rates) * at_least / point.throughput)
    return [f"at least {units.byte_rate(least)}"]


def verdict_cell(verdict: str, point: Point) -> Cell:
    if verdict == "met":
        return Cell("met", tone="good")
    if verdict.startswith("client-"):
        return Cell("no verdict", verdict.replace("-", " "), tone="warn")
    falls_behind = any(row.steadiness == "falling-behind" for row in point.rows)
    return Cell("not met", "falls behind" if falls_behind else _MISSES.get(verdict, verdict),
                tone="bad")


def part_verdicts(whole: Point, part: Part, limit: Limit) -> list[PartVerdict]:
    """One for each limit that the part is held to when its whole is judged at `limit`."""
    # The parts of a key's lifecycle go by the start of their names.
    return [each for each in whole.judgements.get(limit, Judgement("")).parts
            if each.part == part.name or (not part.work.mix
                                          and each.part.startswith(f"{part.name}/"))]


def load_verdict_cell(study: Study, whole: Point, limit: Limit) -> Cell:
    """Names the parts that missed, since the whole's own latency may be well within the limit."""
    if limit not in whole.judgements:
        return ABSENT
    verdict = whole.judgements[limit].verdict
    cell = verdict_cell(verdict, whole)
    # Steadiness and the client are the same for every part.
    if cell.tone != "bad" or verdict == "not-steady" or any(
            row.steadiness == "falling-behind" for row in whole.rows):
        return cell
    points = dict(study.parts.of(whole))
    names = part_names(list(points), whole.case.series)
    missed = {part: each.limit for part in points for each in part_verdicts(whole, part, limit)
              if each.verdict == verdict}
    reasons = []
    for part, own in missed.items():
        point = points[part]
        shown = percentile_cell(point, own.percent) if point and not cell.note else ABSENT
        reasons.append(names[part] + (
            "" if shown == ABSENT else f", whose {percentile_name(own.percent)} is {shown.text}"))
    if not reasons:
        return cell
    where = ("; ".join(reasons) if len(reasons) <= _MOST_PARTS_NAMED
             else "every part" if len(reasons) == len(points) else f"{len(reasons)} parts")
    return Cell(cell.text, f"{cell.note} in {where}".strip(), tone=cell.tone)


def trouble(study: Study, point: Point) -> str:
    """What went wrong in a case that still has figures."""
    errors = point.total("errors")
    failures = ("a repetition failed" if point.case in study.failed
                else units.counted(errors, "error") if errors else "")
    outages = units.counted(point.outages, "outage") if point.outages else ""
    return ", ".join(filter(None, [outages, failures]))


def absent(study: Study, case: Case) -> Cell:
    if case in study.failed:
        return Cell("failed", tone="bad")
    return Cell("skipped") if case in study.skipped else ABSENT


def lines_of(sweeps: Iterable[Sweep], figure: str) -> list[Line]:
    """The throughput or the time, against the load."""
    def text(point: Point) -> str:
        return throughput_text(point) if figure == THROUGHPUT else time_text(point)

    return [Line(sweep.series, series_label(sweep.series),
                 [(level, fmean(point.samples(figure))) for level, point in sweep.by_level.items()],
                 values=[marked(text(point), point) for point in sweep.by_level.values()])
            for sweep in sweeps if sweep.by_level]


def with_differences(study: Study, subject: str, sweeps: Sequence[Sweep]) -> str:
    """A chart's subtitle, which says what its legend does not: other variants or machines."""
    found = []
    for sweep in sweeps[1:]:
        peak = study.peak_of(sweep)
        cautions = peak.ratio.cautions if peak and peak.ratio else [
            caution for each in study.capacities_of(sweep) for caution in each.cautions]
        if sweep.series.source is not sweeps[0].series.source:
            found += [f"{sweep.series.source.label}: {caution}" for caution in cautions]
    if any(row.lower_bounds for sweep in sweeps for point in sweep.points for row in point.rows):
        found.append("Requests were overdue, so some latencies are lower bounds")
    return ". ".join([subject, *distinct(found)])
