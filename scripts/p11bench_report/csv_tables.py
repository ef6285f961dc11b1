"""The CSV files: the figures at full precision, for spreadsheets and scripts."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from .history import Track
from .identity import Run, Series, Work
from .labels import series_label
from .limits import Limit
from .model import THROUGHPUT, Capacity, Point, Record
from .results_file import (FIGURES, LATER_FIGURES, MIX_FIGURES, RECONNECT_FIGURES, SAFETY_FIGURES,
                           SERVICE_FIGURES)
from .timeline import Outage, Step
from .windows import Window

Value = str | float | bool | datetime | None

_IDENTITY = (
    "series", "source", "file", "workload", "algorithm", "operation", "parameter_set", "key_bits",
    "payload_bytes", "aad_bytes", "documents", "fields", "population", "key_storage", "key_lookup",
    "added_rtt_us", "load", "think_us", "arrivals", "concurrency",
)
_LATER_IDENTITY = ("keys", "key_choice", "chunk_bytes", "api", "mix_id")
_RESULTS = (*_IDENTITY, "offered_rate", "name", "search", *FIGURES, "rank_items_per_second",
            "variant", "verified", "warnings", "complete", "processes", *LATER_FIGURES,
            "steadiness", "latency_lower_bounds", "computes_on_client", "key_storage_asked",
            *SAFETY_FIGURES, "started_at", "outages", *RECONNECT_FIGURES, *_LATER_IDENTITY, "mix",
            *MIX_FIGURES, "batch", *SERVICE_FIGURES)
_CAPACITY = (*_IDENTITY, "slo", "met", THROUGHPUT, "max_concurrency", "max_rate", "limited_by",
             "searched", "required_rate", "required_rate_met", "per_person_rate",
             "people_supported", "note", "required_rate_verdict", "processes",
             "items_per_second_high", "failed_level", "certainty", "key_storage_asked", "outages",
             *_LATER_IDENTITY, "failed_part", "headroom", "spares", "units_needed",
             "fewer_units_may_do", "sizing", "batch")
_WINDOW = ("series", "source", "file", "name", "repetition_index", "search", "partial",
           "window_started_at")
_TIMELINE = (*_WINDOW, "started_at", *Step._fields, THROUGHPUT)
_OUTAGES = (*_WINDOW, *Outage._fields)
_TREND = (*_IDENTITY, "offered_rate", "slo", *_LATER_IDENTITY, "batch", "processes", "figure",
          "date", "value", "verdict", "ratio", "ratio_low", "ratio_high")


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


def _result(point: Point, row: Record) -> dict[str, Value]:
    series, work, level = point.case
    return {
        **_identity(series, work, row.run), **row.figures,
        "offered_rate" if work.load == "rate" else "concurrency": level,
        "name": row.name, "search": row.search, "verified": row.verified, "mix": row.mix,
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


def _window(window: Window) -> dict[str, Value]:
    return {**_identity(window.case.series, None, window.row.run), "name": window.row.name,
            "repetition_index": window.repetition, "search": window.row.search,
            "partial": window.is_partial, "window_started_at": window.timeline.started_at}


def _steps(window: Window) -> Iterable[dict[str, Value]]:
    shared = _window(window)
    return ({**shared, **step._asdict(), "started_at": window.timeline.time_at(step.at_us),
             THROUGHPUT: 1e6 * step.requests / step.length_us} for step in window.timeline.steps)


def results_csv(points: Iterable[Point]) -> str:
    return _table(_RESULTS, (_result(point, row) for point in points for row in point.rows))


def capacity_csv(capacities: Iterable[Capacity]) -> str:
    return _table(_CAPACITY, map(_capacity, capacities))


def timeline_csv(windows: Iterable[Window]) -> str:
    return _table(_TIMELINE, (step for window in windows for step in _steps(window)))


def outages_csv(windows: Iterable[Window]) -> str:
    return _table(_OUTAGES, (_window(window) | outage._asdict()
                             for window in windows for outage in window.timeline.outages))


def _readings(track: Track) -> Iterable[dict[str, Value]]:
    _, figure, _, work, level = track.subject
    course, (ratio, interval), *_ = track.trend
    shared: dict[str, Value] = {
        "series": track.source_label, "figure": figure, "verdict": course.value.lower(),
        "ratio": ratio, **dict(zip(("ratio_low", "ratio_high"), interval or ()))}
    if isinstance(level, Limit):
        shared["slo"] = level.flag
    else:
        shared["offered_rate" if work and work.load == "rate" else "concurrency"] = level
    return ({**_identity(track.series, work, each.run), **shared, "date": each.date,
             "value": each.value} for each in track.readings)


def trend_csv(tracks: Iterable[Track]) -> str:
    return _table(_TREND, (reading for track in tracks for reading in _readings(track)))
