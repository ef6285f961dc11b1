"""Reads measurements made elsewhere: a load test, or a table of burst times."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from .datasheet import DATASHEET, read_claims
from .grouping import distinct, group_by
from .identity import Case, Run, Series, Source, Work
from .inputs import printable
from .limits import parse_percentile
from .model import THROUGHPUT, TIME, Point, Record, Results
from .reference_model import LoadPoint, LoadTest
from .spreadsheet import CsvRow, Layout, Sheet, read_sheet
from .task_names import our_names

_LOAD_TEST = Layout(("series",), ("users", "throughput_per_s", "latency_ms"), ("percentile",))
_BURSTS = Layout(("algorithm", "operation"), ("key_bits", "payload_bytes", "requests", "time_us"),
                 ("series",))


def read_reference(path: Path, our_works: Iterable[Work] = ()) -> Results:
    """A burst takes the workload name of its like in `our_works`, to stand beside it."""
    sheet = read_sheet(path, (_LOAD_TEST, _BURSTS, DATASHEET))
    run = Run(path)
    if sheet.layout is DATASHEET:
        return Results(runs=[run], claims=read_claims(sheet, run))
    sources: dict[str, Source] = {}
    owners = []
    for record in sheet.records:
        name = record.cells.get("series") or printable(path.stem)
        owners.append(sources.setdefault(name.casefold(), Source(name, name, "reference", run)))
    results = Results(runs=[run], sources=distinct(owners))
    if sheet.layout is _LOAD_TEST:
        results.load_tests = _load_tests(sheet, owners)
    else:
        named = {work._replace(workload=""): work for work in our_works}
        results.points = _bursts(sheet, owners, named)
    return results


def _percentile(sheet: Sheet, record: CsvRow) -> Fraction | None:
    text = record.cells.get("percentile")
    if not text:
        return None
    percent = parse_percentile(text.replace(",", "."))
    if percent is None or percent < 1:
        raise sheet.error(record, f"percentile is '{text}'; write it as p90 or 99.9")
    return percent


def _load_tests(sheet: Sheet, owners: list[Source]) -> list[LoadTest]:
    rows = []
    for source, record in zip(owners, sheet.records):
        point = LoadPoint(sheet.whole(record, "users"), sheet.number(record, "throughput_per_s"),
                          round(sheet.number(record, "latency_ms") * 1000, 6))
        rows.append(((source, _percentile(sheet, record), point.users), point))
    points = sheet.one_each(rows, "series and users")
    return [LoadTest(source, percent, sorted(points[key] for key in keys))
            for (source, percent), keys in group_by(points, lambda key: key[:2]).items()]


def _bursts(sheet: Sheet, owners: list[Source], named: dict[Work, Work]) -> list[Point]:
    rows = []
    for source, record in zip(owners, sheet.records):
        algorithm, operation = our_names(record.cells["algorithm"], record.cells["operation"])
        work = Work(algorithm, operation, sheet.whole(record, "key_bits"),
                    sheet.whole(record, "payload_bytes"), "burst")
        requests, time_us = sheet.whole(record, "requests"), sheet.number(record, "time_us")
        if not requests or not time_us:
            raise sheet.error(record, "requests and time_us must be above zero")
        rows.append((Case(Series(source), named.get(work, work), requests), time_us))
    return [Point(case, [Record("", {TIME: time_us, THROUGHPUT: case.level / time_us * 1e6})])
            for case, time_us in sheet.one_each(rows, "case").items()]
