"""The CSV files: the figures at full precision, for spreadsheets and scripts."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Union

from ..results.findings import Capacity, Peak, Track
from ..results.identity import Run, Series, Work
from ..results.labels import series_label
from ..results.limits import Limit
from ..results.model import THROUGHPUT, Estimate, Point, Record
from ..results.timeline import Outage, Step
from ..results.windows import Window
from .sections.trend import track_source

Value = Union[str, float, bool, datetime, None]

# Scripts may read columns by position, so a new one goes last.
_IDENTITY = (
    "series", "source", "file", "workload", "algorithm", "operation", "parameter_set", "key_bits",
    "payload_bytes", "aad_bytes", "documents", "fields", "population", "key_storage", "key_lookup",
    "added_rtt_us", "load", "think_us", "arrivals", "concurrency")
_RESULTS = (
    *_IDENTITY, "offered_rate", "name", "search", "repetition_index", "ranks", "requests",
    "window_us", "items_per_second", "bytes_per_second", "real_time", "cpu_time", "latency_min_us",
    "latency_mean_us", "latency_p50_us", "latency_p90_us", "latency_p95_us", "latency_p99_us",
    "latency_p999_us", "latency_max_us", "service_mean_us", "service_p50_us", "service_p99_us",
    "start_lag_mean_us", "start_lag_p50_us", "start_lag_p99_us", "errors", "window_errors",
    "unfinished", "workers", "peak_in_flight", "round_trips", "cpu_utilization",
    "rank_items_per_second", "variant", "verified", "warnings", "complete", "processes",
    "checked_outputs", "upkeep_calls", "upkeep_mean_us", "warmup_us", "client_paused_us", "turns",
    "steadiness", "latency_lower_bounds", "computes_on_client", "key_storage_asked", "rate_limit",
    "sessions", "session_wait_us", "started_at", "outages", "reconnects", "lost_requests",
    "recovery_us", "keys", "key_choice", "chunk_bytes", "api", "mix_id", "mix", "weight",
    "keys_used", "batch", "batch_items_per_second", "reconnections")
_CAPACITY = (
    *_IDENTITY, "slo", "met", "items_per_second", "max_concurrency", "max_rate", "limited_by",
    "searched", "required_rate", "required_rate_met", "per_person_rate", "people_supported", "note",
    "required_rate_verdict", "processes", "items_per_second_high", "failed_level", "certainty",
    "key_storage_asked", "outages", "keys", "key_choice", "chunk_bytes", "api", "mix_id",
    "failed_part", "headroom", "spares", "units_needed", "fewer_units_may_do", "sizing", "batch")
_PEAKS = (
    *_IDENTITY, "offered_rate", "processes", "key_storage_asked", "keys", "key_choice",
    "chunk_bytes", "api", "mix_id", "batch", "name", "case", "items_per_second",
    "items_per_second_low", "items_per_second_high", "saturated", "transient", "threads_needed",
    "limited_by", "two_process_ratio", "held_back", "lightest_latency_us", "latency_is_lower_bound",
    "baseline", "ratio", "ratio_low", "ratio_high", "verdict", "ratio_text", "over_shared_loads",
    "withheld")
_WINDOW = ("series", "source", "file", "name", "repetition_index", "search", "partial",
           "window_started_at")
_TIMELINE = (*_WINDOW, "started_at", *Step._fields, THROUGHPUT)
_OUTAGES = (*_WINDOW, *Outage._fields)
_TREND = (
    *_IDENTITY, "offered_rate", "slo", "keys", "key_choice", "chunk_bytes", "api", "mix_id",
    "batch", "processes", "figure", "date", "value", "verdict", "ratio", "ratio_low", "ratio_high")


def _cell(value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
    if isinstance(value, str):
        # A spreadsheet would run it as a formula.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return repr(value).removesuffix(".0")


def _table(columns: Sequence[str], records: Iterable[Mapping[str, Value]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(record.get(column)) for column in columns] for record in records)
    return text.getvalue()


def _identity(series: Series, work: Work | None, run: Run | None) -> dict[str, Value]:
    record: dict[str, Value] = {"series": series_label(series), "source": series.source.name,
                                "file": (run or series.source.run).file_name, "load": "users"}
    if work:
        record |= work._asdict() | series.setup._asdict()
        record["concurrency"] = work.most_in_flight or None
        record["mix_id"] = work.mix.id if work.mix else None
        record["key_storage"] = series.key_storage(work.algorithm)
        record["key_storage_asked"] = series.setup.key_storage
    return record


def _as_in_its_run(name: str, series: Series) -> str:
    """Merging may have named its source after its file."""
    return name.replace(series.source.label, series.source.name, 1)


def _result(point: Point, row: Record) -> dict[str, Value]:
    series, work, level = point.case
    return {
        **_identity(series, work, row.run), **row.figures,
        "offered_rate" if work.load == "rate" else "concurrency": level,
        "name": _as_in_its_run(row.name, series), "mix": _as_in_its_run(row.mix, series),
        "search": row.search, "verified": row.verified,
        "rank_items_per_second": " ".join(map(_cell, row.rank_rates)),
        "variant": " ".join(f"{key}={value}" for key, value in row.variant.items()),
        "warnings": " ".join(row.warnings), "complete": point.run.complete,
        "steadiness": row.steadiness, "latency_lower_bounds": " ".join(row.lower_bounds),
        "computes_on_client": row.computes_on_client,
        "started_at": row.timeline.started_at if row.timeline else None,
        # They are looked for only where there are steps, and only in the whole of a mix.
        "outages": row.timeline.outage_count
        if row.timeline and row.timeline.steps and not work.is_part else None,
    }


def _capacity(capacity: Capacity) -> dict[str, Value]:
    is_rate = capacity.work is not None and capacity.work.load == "rate"
    verdict = capacity.required_rate_verdict
    return {
        **_identity(capacity.series, capacity.work, capacity.run), "slo": capacity.limit.flag,
        "met": capacity.throughput is not None if capacity.judged else None,
        THROUGHPUT: capacity.throughput,
        "max_rate" if is_rate else "max_concurrency": capacity.max_level,
        "limited_by": capacity.limited_by, "searched": capacity.searched,
        "required_rate": capacity.required_rate, "required_rate_verdict": verdict,
        "required_rate_met": verdict == "met" if verdict else None,
        "per_person_rate": capacity.per_person_rate, "people_supported": capacity.people_supported,
        "note": capacity.note, "items_per_second_high": capacity.throughput_high,
        "failed_level": capacity.failed_level, "certainty": capacity.certainty,
        "outages": capacity.outages or None, "failed_part": capacity.failed_part,
        "headroom": capacity.headroom if capacity.sizing else None,
        "spares": capacity.spares if capacity.sizing else None,
        "units_needed": capacity.units_needed, "sizing": capacity.sizing,
        "fewer_units_may_do": capacity.fewer_units_may_do if capacity.units_needed else None,
    }


def _estimate(name: str, figure: Estimate) -> dict[str, Value]:
    return {name: figure.value, **dict(zip((f"{name}_low", f"{name}_high"), figure.interval or ()))}


def _peak(peak: Peak) -> dict[str, Value]:
    (series, work, level), ratio = peak.case, peak.ratio
    record: dict[str, Value] = {
        **_identity(series, work, peak.point.run), **_estimate(THROUGHPUT, peak.throughput),
        "offered_rate" if work.load == "rate" else "concurrency": level,
        "name": _as_in_its_run(peak.name, series),
        "case": _as_in_its_run(peak.point.rows[0].name, series),
        "saturated": peak.is_saturated, "transient": peak.is_transient,
        "threads_needed": peak.threads_needed, "limited_by": peak.limited_by,
        "two_process_ratio": peak.two_process_ratio, "held_back": peak.held_back,
        "lightest_latency_us": peak.lightest_latency_us,
        "latency_is_lower_bound": peak.latency_is_lower_bound}
    if ratio:
        record |= {"baseline": series_label(ratio.baseline.case.series), "verdict": peak.verdict,
                   "ratio_text": ratio.text, "over_shared_loads": peak.is_over_shared_loads,
                   "withheld": ratio.withheld,
                   **(_estimate("ratio", ratio.speed) if ratio.speed else {})}
    return record


def _window(window: Window) -> dict[str, Value]:
    return {**_identity(window.case.series, None, window.row.run),
            "name": _as_in_its_run(window.row.name, window.case.series),
            "repetition_index": window.repetition, "search": window.row.search,
            "partial": window.is_partial, "window_started_at": window.timeline.started_at}


def _steps(window: Window) -> Iterable[dict[str, Value]]:
    shared = _window(window)
    return ({**shared, **step._asdict(), "started_at": window.timeline.time_at(step.at_us),
             THROUGHPUT: 1e6 * step.requests / step.length_us} for step in window.timeline.steps)


def results_csv(points: Iterable[Point]) -> str:
    return _table(_RESULTS, (_result(point, row) for point in points
                             for row in point.every_row))


def capacity_csv(capacities: Iterable[Capacity]) -> str:
    return _table(_CAPACITY, map(_capacity, capacities))


def peaks_csv(peaks: Iterable[Peak]) -> str:
    return _table(_PEAKS, map(_peak, peaks))


def timeline_csv(windows: Iterable[Window]) -> str:
    return _table(_TIMELINE, (step for window in windows for step in _steps(window)))


def outages_csv(windows: Iterable[Window]) -> str:
    return _table(_OUTAGES, (_window(window) | outage._asdict()
                             for window in windows for outage in window.timeline.outages))


def _readings(track: Track) -> Iterable[dict[str, Value]]:
    shared: dict[str, Value] = {
        "series": track_source(track), "figure": track.figure, "verdict": track.verdict,
        **_estimate("ratio", track.ratio)}
    if isinstance(track.level, Limit):
        shared["slo"] = track.level.flag
    else:
        is_rate = track.work and track.work.load == "rate"
        shared["offered_rate" if is_rate else "concurrency"] = track.level
    return ({**_identity(track.series, track.work, each.run), **shared, "date": each.run.date,
             "value": each.value} for each in track.readings)


def trend_csv(tracks: Iterable[Track]) -> str:
    return _table(_TREND, (reading for track in tracks for reading in _readings(track)))
