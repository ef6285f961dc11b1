"""Reads one judged results file, as docs/results.md describes it."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..inputs import InputError, printable, read_text
from .findings import Absence, Results
from .findings_file import read_findings
from .histogram import Histogram
from .identity import Run, Source
from .identity_file import Identities, run_of
from .json_object import JsonObject, is_figure
from .model import THROUGHPUT, TIME, Point, Record
from .timeline_file import read_timeline

_MICROSECONDS_IN = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6}


def read_results(path: Path) -> Results:
    document = _open_document(path)
    runs = [_run(Path(entry.text("file")), entry) for entry in document.children("runs")]
    entries = document.child("context").children("sources")
    if entries and not runs:  # As its run wrote it.
        runs = [_run(path, document)]
    sources = {entry.text("name"): _source(entry, runs) for entry in entries}
    rows = document.children("repetitions") + document.children("benchmarks")
    identities = Identities(sources, runs, rows + [
        entry for key in ("peak_runs", "partial", "skipped", "failed", "capacity")
        for entry in document.children(key)])
    points, peak_runs = (_points(each, identities)
                         for each in (rows, document.children("peak_runs")))
    results = Results(
        runs, list(sources.values()), points, peak_runs,
        partial=[_partial(entry, identities) for entry in document.children("partial")],
        skipped=[_absence(entry, identities) for entry in document.children("skipped")],
        failed=[_absence(entry, identities) for entry in document.children("failed")
                if "algorithm" in entry.values])
    read_findings(document, identities, results)
    for run in runs:
        run.sources = [source for source in results.sources if source.run is run or any(
            point.run is run and point.case.series.source is source for point in points)]
    return results


def _open_document(path: Path) -> JsonObject:
    try:
        parsed = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, or is truncated or damaged: {error}") from error
    document = JsonObject(parsed, str(path))
    if "answers" not in document.values:
        raise InputError(f"{path} has not been judged; give it to p11bench report, or to "
                         "p11bench summary with --out")
    if document.child("context").whole("p11bench_schema") != 1:
        raise InputError(f"{path} is in a newer results format; use a newer p11bench")
    # The file that p11bench hands over has no name that the user knows.
    document.place = ", ".join(run.text("file") for run in document.children("runs")) or str(path)
    return document


def _run(path: Path, holder: JsonObject) -> Run:
    context = holder.child("context")
    return Run(path, context.plain_values(), context.flag("complete"), context.texts("hosts"))


def _source(entry: JsonObject, runs: Sequence[Run]) -> Source:
    steps, label = entry.child("start_up_us"), entry.text("name")
    return Source(entry.text("given_name", label), label, entry.text("kind"),
                  run_of(entry, runs), entry.plain_values(), entry.flag("in_process", False),
                  entry.flag("service", False),
                  start_up_us={printable(step): steps.number(step) for step in steps.values})


def _absence(entry: JsonObject, identities: Identities) -> Absence:
    return Absence(identities.case(entry), entry.text("reason"),
                   entry.text("cause") == "wrong-bytes")


def _points(entries: list[JsonObject], identities: Identities) -> list[Point]:
    found: dict[str, Point] = {}
    for entry in entries:
        if entry.text("run_type") == "iteration":
            point = found.setdefault(entry.text("name"), Point(identities.case(entry), []))
            point.rows.append(_record(entry, identities, ("requests", THROUGHPUT, TIME)))
    return list(found.values())


def _partial(entry: JsonObject, identities: Identities) -> Point:
    row = _record(entry, identities, ("requests",))
    if not (row.timeline and row.timeline.steps):
        raise entry.wrong("timeline", "a list of one step or more")
    return Point(identities.case(entry), [row])


def _record(entry: JsonObject, identities: Identities, required: tuple[str, ...]) -> Record:
    unit = _MICROSECONDS_IN.get(entry.text("time_unit", "us"))
    if unit is None:
        raise entry.wrong("time_unit", "ns, us, ms or s")
    figures = {key: float(value) for key, value in entry.values.items() if is_figure(value)}
    figures |= {key: entry.number(key) for key in required}
    figures |= {key: figures[key] * unit for key in (TIME, "cpu_time") if key in figures}
    errors = entry.child("errors_by_code")
    return Record(
        entry.text("name"), figures,
        latencies=_histogram(entry, "latency_histogram"),
        unfinished_ages=_histogram(entry, "unfinished_histogram"),
        search=entry.text("search", ""), verified=entry.text("verified", ""),
        variant=entry.child("variant").plain_values(),
        fallbacks=entry.child("fallbacks").plain_values(),
        warnings={warning.text("code"): warning.text("message")
                  for warning in entry.children("warnings")},
        errors_by_code={printable(code): errors.number(code) for code in errors.values},
        rank_rates=list(filter(is_figure, entry.array("rank_items_per_second"))),
        computes_on_client=entry.flag("computes_on_client", False),
        steadiness=entry.text("steadiness", ""), lower_bounds=entry.texts("latency_lower_bounds"),
        timeline=read_timeline(entry), reason=entry.text("reason", ""),
        parts=identities.parts(entry), mix=entry.text("mix", ""),
        run=run_of(entry, identities.runs))


def _histogram(entry: JsonObject, key: str) -> Histogram:
    buckets = entry.array(key)
    for bucket in buckets:
        if not (isinstance(bucket, list) and len(bucket) == 3 and all(map(is_figure, bucket))):
            raise entry.wrong(key, "a list of [low_us, high_us, count]")
    return Histogram((low, high, int(count)) for low, high, count in buckets)
