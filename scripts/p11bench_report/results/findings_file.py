"""Reads what the judge found. Its entries name the rows that they are about."""

from ..grouping import distinct, group_by
from .findings import (Answer, Bottleneck, Capacity, Ceiling, Peak, Ratio, Reading, Results,
                       SetupChange, Tone, Track)
from .identity import Series
from .identity_file import Identities, run_of
from .json_object import JsonObject
from .limits import Limit, parse_limit
from .model import THROUGHPUT, Estimate, Judgement, PartVerdict, Point

_TONES: dict[str, Tone] = {"good": "good", "warn": "warn", "bad": "bad"}


class _Points:
    def __init__(self, results: Results) -> None:
        self._by_name = {each.rows[0].name: each for each in results.points + results.peak_runs}
        self.by_case = {each.case: each for each in results.points if not each.is_step}

    def named(self, entry: JsonObject, key: str = "name") -> Point:
        name = entry.text(key)
        # Of a search, only a step may have run at that load.
        point = self._by_name.get(name) or self._by_name.get(f"{name}/step")
        if point is None:
            raise entry.wrong(key, "the name of a row")
        return point


def read_findings(document: JsonObject, identities: Identities, results: Results) -> None:
    points = _Points(results)
    for entry in document.children("cases"):
        _read_case(entry, points.named(entry))
    for entry in document.children("peaks"):
        peak = _peak(entry, points)
        results.peaks[peak.case.series, peak.case.work] = peak
    results.comparisons = {
        points.named(entry).case:
        _ratio(entry, points.named(entry), points.named(entry, "baseline_name"))
        for entry in document.children("comparisons")}
    results.capacities = [_capacity(entry, identities, points)
                          for entry in document.children("capacity")]
    results.limits = distinct([*map(parse_limit, document.texts("limits")),
                               *(each.limit for each in results.capacities)])
    results.bottlenecks = [
        Bottleneck(identities.case(entry), points.named(entry, "hsm_name").case.series,
                   _limit(entry), entry.text("summary"),
                   (_ceiling(entry, THROUGHPUT), _ceiling(entry, f"hsm_{THROUGHPUT}")))
        for entry in document.children("bottlenecks")]
    results.trends = [_track(entry, identities) for entry in document.children("trends")]
    results.setup_changes = [
        SetupChange(run_of(entry, identities.runs),
                    *(entry.text(key) for key in ("source", "what", "before", "after")))
        for entry in document.children("setup_changes")]
    results.answers, results.trust = (list(map(_answer, document.children(key)))
                                      for key in ("answers", "trust"))


def _read_case(entry: JsonObject, point: Point) -> None:
    spoiled = entry.array("left_out")
    rows = group_by(point.rows, lambda row: row.figures.get("repetition_index") in spoiled)
    point.rows, point.left_out = rows.get(False, point.rows), rows.get(True, [])
    point.is_paced = entry.flag("paced", False)
    point.earned_digits = entry.whole("digits")
    point.interval = entry.interval(THROUGHPUT)
    half_widths = entry.child("ci95")
    point.half_widths = {figure: half_widths.number(figure) for figure in half_widths.values}
    point.notes = entry.texts("notes")
    point.judgements = {
        _limit(each): Judgement(each.text("verdict"), [
            PartVerdict(part.text("name"), _limit(part), part.text("verdict"))
            for part in each.children("parts")])
        for each in entry.children("verdicts")}


def _limit(entry: JsonObject) -> Limit:
    return parse_limit(entry.text("slo", ""))


def _peak(entry: JsonObject, points: _Points) -> Peak:
    case, point = points.named(entry).case, points.named(entry, "case")
    is_of_one_load, ratio = entry.flag("over_shared_loads", False), None
    if "baseline" in entry.values:
        baseline = points.named(
            entry, "baseline_case" if "baseline_case" in entry.values else "baseline_name")
        alike = points.by_case.get(case._replace(level=baseline.case.level))
        ratio = _ratio(entry, alike if alike and is_of_one_load else point, baseline)
    return Peak(
        case, point, Estimate(entry.number(THROUGHPUT), entry.interval(THROUGHPUT)),
        name=entry.text("name"), is_saturated=entry.flag("saturated"),
        is_transient=entry.flag("transient", False),
        may_be_library=entry.flag("may_be_library", False),
        threads_needed=entry.whole("threads_needed", 0) or None,
        limited_by=entry.text("limited_by"),
        two_process_ratio=entry.optional_number("two_process_ratio"),
        held_back=entry.text("held_back", ""), ratio=ratio, verdict=entry.text("verdict", ""),
        is_over_shared_loads=is_of_one_load,
        lightest_latency_us=entry.optional_number("lightest_latency_us"),
        latency_is_lower_bound=entry.flag("latency_is_lower_bound", False),
        latency_text=entry.text("latency_text", ""))


def _ratio(entry: JsonObject, own: Point, baseline: Point) -> Ratio:
    value = entry.optional_number("ratio")
    return Ratio(own, baseline, Estimate(value, entry.interval("ratio")) if value else None,
                 entry.text("ratio_text", ""), entry.text("withheld", ""),
                 entry.text("no_interval", ""), entry.text("added_text", ""),
                 entry.texts("cautions"))


def _ceiling(entry: JsonObject, key: str) -> Ceiling:
    return Ceiling(entry.number(key, 0), entry.optional_number(f"{key}_high"))


def _capacity(entry: JsonObject, identities: Identities, points: _Points) -> Capacity:
    work = identities.work(entry)
    return Capacity(
        identities.series(entry), work, _limit(entry),
        throughput=entry.number(THROUGHPUT) if entry.flag("met") else None,
        max_level=entry.optional_number("max_rate" if work.load == "rate" else "max_concurrency"),
        limited_by=entry.text("limited_by"), note=entry.text("note", ""),
        searched=entry.flag("searched"), required_rate=entry.optional_number("required_rate"),
        required_rate_verdict=entry.text("required_rate_verdict", ""),
        per_person_rate=entry.optional_number("per_person_rate"),
        people_supported=entry.optional_number("people_supported"),
        throughput_high=entry.optional_number("items_per_second_high"),
        failed_level=entry.optional_number("failed_level"), certainty=entry.text("certainty", ""),
        outages=entry.whole("outages", 0), failed_part=entry.text("failed_part", ""),
        headroom=entry.number("headroom", 0), spares=entry.whole("spares", 0),
        units_needed=entry.whole("units_needed", 0) or None,
        fewer_units_may_do=entry.flag("fewer_units_may_do", False), sizing=entry.text("sizing", ""),
        run=run_of(entry, identities.runs),
        point=points.named(entry, "case") if "case" in entry.values else None,
        held_back=entry.text("held_back", ""), has_baseline="baseline" in entry.values,
        ratio_text=entry.text("ratio_text", ""), cautions=entry.texts("cautions"))


def _track(entry: JsonObject, identities: Identities) -> Track:
    is_case = "algorithm" in entry.values
    has_level = is_case and not entry.flag("searched", False)
    return Track(
        entry.text("name"),
        identities.series(entry) if is_case else Series(identities.source(entry)),
        identities.work(entry) if is_case else None,
        identities.case(entry).level if has_level else _limit(entry),
        entry.text("figure"), entry.text("figure_text"),
        [Reading(run_of(each, identities.runs), each.number("value"), each.text("text"))
         for each in entry.children("readings")],
        entry.number("threshold"), entry.text("verdict"),
        Estimate(entry.number("ratio"), entry.interval("ratio")), entry.text("text"),
        entry.text("interval_text", ""), entry.whole("step_at", 0), entry.whole("since", 0),
        entry.number("scatter", 0))


def _answer(entry: JsonObject) -> Answer:
    return Answer(entry.text("kind"), entry.text("text"), entry.texts("details"),
                  _TONES.get(entry.text("tone", ""), ""), entry.texts("cases"))
