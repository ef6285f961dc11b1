"""Reads one results file, as docs/results.md describes it."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from .histogram import Histogram
from .identity import Case, Run, Source
from .identity_file import Identities
from .inputs import InputError, printable, read_text
from .json_object import JsonObject, is_figure
from .limits import NO_LIMIT, parse_limit
from .model import (STORED_PERCENTILES, THROUGHPUT, TIME, Absence, Batch, Bottleneck, Capacity,
                    Ceiling, Point, Ratio, Record, Results, SourceFailure, Verdict)
from .older_rows import check_older_row
from .timeline_file import read_timeline

SCHEMA_VERSION = 1
RATES = (THROUGHPUT, "bytes_per_second")
TIMES = (
    TIME, "cpu_time", "latency_min_us", "latency_mean_us", *STORED_PERCENTILES.values(),
    "latency_max_us", "service_mean_us", "service_p50_us", "service_p99_us",
    "start_lag_mean_us", "start_lag_p50_us", "start_lag_p99_us",
)
FIGURES = (
    "repetition_index", "ranks", "requests", "window_us", *RATES, *TIMES, "errors",
    "window_errors", "unfinished", "workers", "peak_in_flight", "round_trips", "cpu_utilization",
)
# Apart, so that results.csv keeps its columns where they were.
LATER_FIGURES = ("checked_outputs", "upkeep_calls", "upkeep_mean_us", "warmup_us",
                 "client_paused_us", "turns")
SAFETY_FIGURES = ("rate_limit", "sessions", "session_wait_us")
RECONNECT_FIGURES = ("reconnects", "lost_requests", "recovery_us")
MIX_FIGURES = ("weight", "keys_used")
SERVICE_FIGURES = ("batch_items_per_second", "reconnections")
_REQUIRED_FIGURES = (THROUGHPUT, TIME, "requests")
_MICROSECONDS_IN = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6}
_VERDICTS = {verdict.word: verdict for verdict in Verdict}


def read_results(path: Path, continued: Iterable[Source] = ()) -> Results:
    """The file's sources of the same names as those in `continued` add their cases to those."""
    document = _open_document(path)
    context = document.child("context")
    run = Run(path, context.plain_values(), context.flag("complete"),
              [printable(str(host)) for host in context.array("hosts")])
    sources: dict[str, Source] = {}
    for entry in context.children("sources"):
        name = entry.text("name")
        if name in sources:
            raise InputError(f"{entry.place}: a second source is named '{name}'")
        kind = entry.text("kind")
        # Version 0.1.0 did not write in_process.
        sources[name] = Source(name, name, kind, run, entry.plain_values(),
                               entry.flag("in_process", kind == "openssl"),
                               entry.flag("service", False))
        steps = entry.child("start_up_us")
        sources[name].start_up_us = {printable(step): steps.number(step) for step in steps.values}
    sources |= {source.name: source for source in continued}
    run.sources = list(sources.values())
    rows = document.children("repetitions") + document.children("benchmarks")
    identities = Identities(sources, rows + [
        entry for key in ("peak_runs", "partial", "skipped", "failed", "capacity")
        for entry in document.children(key)])
    for entry in document.children("left_on_token"):
        identities.source(entry).left_on_token.append(_left_on_token(entry))
    failed = document.children("failed")
    results = Results(
        runs=[run],
        sources=list(run.sources),
        points=_points(rows, identities),
        peak_runs=_points(document.children("peak_runs"), identities),
        partial=[_partial(entry, identities) for entry in document.children("partial")],
        skipped=[_absence(entry, identities) for entry in document.children("skipped")],
        failed=[_absence(entry, identities) for entry in failed if "algorithm" in entry.values],
        source_failures=[SourceFailure(identities.source(entry), entry.text("reason"),
                                       _cause(entry)[0] == "stop-if")
                         for entry in failed if "algorithm" not in entry.values],
        capacities=[_capacity(entry, identities) for entry in document.children("capacity")],
        bottlenecks=_bottlenecks(document.children("bottlenecks"), rows, identities),
        ratios={(identities.series(entry), identities.work(entry), entry.text("baseline_name")):
                _ratio(entry) for entry in document.children("peaks")
                if "baseline_name" in entry.values},
    )
    for point in results.points + results.peak_runs + results.partial:
        for row in point.rows:
            row.run = run
    for capacity in results.capacities:
        capacity.run = run
    return results


def _open_document(path: Path) -> JsonObject:
    text = read_text(path)
    if not text.lstrip().startswith(("{", "[")):
        hint = "; give a CSV file to report's --reference" if path.suffix.lower() == ".csv" else ""
        raise InputError(f"{path} is not a p11bench results file: it is not JSON{hint}")
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is truncated or damaged JSON: {error}") from error
    context = parsed.get("context") if isinstance(parsed, dict) else None
    if not isinstance(context, dict) or "p11bench_schema" not in context:
        raise InputError(f"{path} is not a p11bench results file: "
                         "it has no context.p11bench_schema")
    document = JsonObject(parsed, str(path))
    version = document.child("context").whole("p11bench_schema")
    if version > SCHEMA_VERSION:
        raise InputError(f"{path} is in results format {version} and this p11bench reads format "
                         f"{SCHEMA_VERSION}; use a newer p11bench")
    if version < 1:
        raise document.child("context").wrong("p11bench_schema", "1 or more")
    if context.get("complete", False) is None:
        raise InputError(f"{path} has rows that are void: its run found wrong bytes and could "
                         "not save that. Repeat the run with --resume")
    if "benchmarks" not in document.values:
        raise document.wrong("benchmarks", "a list")
    return document


def _left_on_token(entry: JsonObject) -> str:
    command = entry.text("command", "")
    return f"{entry.text('reason')}." + (f" To remove its keys: {command}" if command else "")


def _ceiling(entry: JsonObject, key: str) -> Ceiling:
    return Ceiling(entry.number(key, 0), entry.optional_number(f"{key}_high"))


def _bottlenecks(entries: list[JsonObject], rows: list[JsonObject],
                 identities: Identities) -> list[Bottleneck]:
    # A search step's name goes on after its case's.
    by_name = {row.text("name").removesuffix("/step"): row for row in rows if entries}
    return [Bottleneck(identities.case(entry), identities.series(by_name[entry.text("hsm_name")]),
                       entry.text("gives_out_first"), entry.text("summary"),
                       (_ceiling(entry, THROUGHPUT), _ceiling(entry, f"hsm_{THROUGHPUT}")))
            for entry in entries if entry.text("hsm_name") in by_name]


def _absence(entry: JsonObject, identities: Identities) -> Absence:
    cause, part = _cause(entry)
    # A search that never began has no load.
    return Absence(identities.case(entry, 0), entry.text("name"), entry.text("reason"),
                   cause == "wrong-bytes", part)


def _cause(entry: JsonObject) -> tuple[str, str]:
    """Its kind and its part. Files of version 0.1.0 say them only in words."""
    if "cause" in entry.values:
        return entry.text("cause"), entry.text("part", "")
    if entry.text("name", "").endswith("/stop_if"):
        return "stop-if", ""
    reason = entry.text("reason")
    part = re.search(r"in its part (\S+): ", reason)
    return "wrong-bytes" if "wrong bytes: " in reason else "error", part[1] if part else ""


def _points(entries: list[JsonObject], identities: Identities) -> list[Point]:
    found: dict[tuple[Case, bool], Point] = {}
    for entry in entries:
        if entry.text("run_type") != "iteration":
            continue
        case, row = identities.case(entry), _row(entry)
        row.parts = identities.parts(entry)
        if "checked_outputs" not in row.figures:
            check_older_row(case, row)
        rows = found.setdefault((case, row.search == "step"), Point(case, [])).rows
        if rows and rows[0].name != row.name:
            raise InputError(f"{entry.place}: '{row.name}' has the same identity fields as "
                             f"'{rows[0].name}', so the two cannot be told apart")
        rows.append(row)
    return list(found.values())


def _partial(entry: JsonObject, identities: Identities) -> Point:
    row = replace(_record(entry, ("requests",)), reason=entry.text("reason"))
    if not (row.timeline and row.timeline.steps):
        raise entry.wrong("timeline", "a list of one step or more")
    return Point(identities.case(entry), [row])


def _record(entry: JsonObject, required: tuple[str, ...], time_unit: float = 1) -> Record:
    """The fields that a partial row shares with a full one."""
    errors = entry.child("errors_by_code")
    return Record(
        name=entry.text("name"),
        figures={key: entry.number(key) * (time_unit if key in (TIME, "cpu_time") else 1)
                 for key in FIGURES + LATER_FIGURES + SAFETY_FIGURES + RECONNECT_FIGURES
                 + MIX_FIGURES + SERVICE_FIGURES if key in entry.values or key in required},
        search=entry.text("search", ""),
        verified=entry.text("verified", ""),
        variant=entry.child("variant").plain_values(),
        fallbacks=entry.child("fallbacks").plain_values(),
        errors_by_code={printable(code): errors.number(code) for code in errors.values},
        timeline=read_timeline(entry),
    )


def _row(entry: JsonObject) -> Record:
    unit = _MICROSECONDS_IN.get(entry.text("time_unit"))
    if unit is None:
        raise entry.wrong("time_unit", "ns, us, ms or s")
    rank_rates = entry.array("rank_items_per_second")
    if not all(map(is_figure, rank_rates)):
        raise entry.wrong("rank_items_per_second", "a list of rates")
    return replace(
        _record(entry, _REQUIRED_FIGURES, unit),
        latencies=_histogram(entry, "latency_histogram"),
        unfinished_ages=_histogram(entry, "unfinished_histogram"),
        warnings={warning.text("code"): warning.text("message")
                  for warning in entry.children("warnings")},
        rank_rates=rank_rates,
        computes_on_client=entry.flag("computes_on_client", False),
        workers_limited_by=entry.text("workers_limited_by", ""),
        steadiness=entry.text("steadiness", ""),
        lower_bounds=[printable(str(name)) for name in entry.array("latency_lower_bounds")],
        resumes=entry.whole("resumes", 0),
        turn_set=entry.whole("turn_set", 0),
        batches=_batches(entry),
        mix=entry.text("mix", ""),
    )


def _batches(entry: JsonObject) -> list[Batch]:
    batches = entry.array("turn_batches")
    for batch in batches:
        if not (isinstance(batch, list) and len(batch) >= 3 + len(STORED_PERCENTILES)
                and all(map(is_figure, batch)) and batch[1]):
            raise entry.wrong("turn_batches", "a list of [requests, window_us, latency_mean_us] "
                                              "and five counts")
    return [Batch(batch[0], batch[1], batch[2], tuple(batch[3:])) for batch in batches]


def _ratio(entry: JsonObject) -> Ratio:
    value, low, high = (entry.optional_number(key) for key in ("ratio", "ratio_low", "ratio_high"))
    if value == 0:
        raise entry.wrong("ratio", "above zero")
    return Ratio(value, entry.text("withheld", ""), (low, high) if low and high else None,
                 entry.text("no_interval", ""))


def _histogram(entry: JsonObject, key: str) -> Histogram:
    buckets = entry.array(key)
    for bucket in buckets:
        if not (isinstance(bucket, list) and len(bucket) == 3 and all(map(is_figure, bucket))):
            raise entry.wrong(key, "a list of [low_us, high_us, count]")
    return Histogram((low, high, int(count)) for low, high, count in buckets)


def _capacity(entry: JsonObject, identities: Identities) -> Capacity:
    slo, work = entry.text("slo", ""), identities.work(entry)
    try:
        limit = parse_limit(slo) if slo or not entry.flag("searched", False) else NO_LIMIT
    except InputError as error:
        raise InputError(f"{entry.place}: {error}") from error
    if entry.number("headroom", 0) >= 1:
        raise entry.wrong("headroom", "a share below 1")
    return Capacity(
        identities.series(entry), work, limit,
        throughput=entry.number(THROUGHPUT) if entry.flag("met") else None,
        max_level=entry.optional_number("max_rate" if work.load == "rate" else "max_concurrency"),
        limited_by=entry.text("limited_by", ""), note=entry.text("note", ""),
        searched=entry.flag("searched", False),
        required_rate=entry.optional_number("required_rate"),
        per_person_rate=entry.optional_number("per_person_rate"),
        verdicts={load.number("level"): _verdict(load) for load in entry.children("loads")},
        stored_rate_verdict=entry.text("required_rate_verdict", ""),
        throughput_high=entry.optional_number("items_per_second_high"),
        failed_level=entry.optional_number("failed_level"), certainty=entry.text("certainty", ""),
        outages=entry.whole("outages", 0), failed_part=entry.text("failed_part", ""),
        headroom=entry.number("headroom", 0), spares=entry.whole("spares", 0),
        units_needed=entry.whole("units_needed", 0) or None,
        fewer_units_may_do=entry.flag("fewer_units_may_do", False), sizing=entry.text("sizing", ""),
    )


def _verdict(load: JsonObject) -> Verdict:
    if load.text("verdict") not in _VERDICTS:
        raise load.wrong("verdict", "one of " + ", ".join(_VERDICTS))
    return _VERDICTS[load.text("verdict")]
