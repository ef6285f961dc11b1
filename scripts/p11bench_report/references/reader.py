"""Reads figures from elsewhere: a load tool's files, a table, or a datasheet."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

from ..grouping import distinct, group_by
from ..inputs import InputError, printable, read_text
from ..results.findings import Results
from ..results.identity import Case, Run, Series, Source, Work
from ..results.model import THROUGHPUT, TIME, Point, Record
from .bursts import compare_bursts
from .datasheet import DATASHEET, read_claims
from .k6 import K6, K6_CSV_STREAM, K6_REMEDY, read_k6
from .load_test_table import LOAD_TEST, read_load_tests
from .load_tests import load_test_capacity
from .locust import LOCUST, LOCUST_OTHERS, LOCUST_REMEDY, LOCUST_STATS, read_locust
from .model import LoadPoint, LoadTest
from .spreadsheet import Layout, Sheet, read_sheet
from .task_names import our_names

_BURSTS = Layout(("algorithm", "operation"), ("key_bits", "payload_bytes", "requests", "time_us"),
                 ("series",), name="burst times")
_OUR_CSV = Layout(("source", "algorithm", "items_per_second"), (), (), refusal=(
    "is a table from a p11bench report; give the run's results file instead, without --reference"))
_LAYOUTS = (LOAD_TEST, _BURSTS, DATASHEET, LOCUST_STATS, *LOCUST_OTHERS, K6_CSV_STREAM, _OUR_CSV)
_REMEDIES = {K6: K6_REMEDY, LOCUST: LOCUST_REMEDY}


def add_references(paths: Sequence[Path], baseline: str | None, results: Results) -> None:
    """Adds their figures, judged by the results' limits. `baseline` may name one of them."""
    works = [point.case.work for point in results.points]
    for index, path in enumerate(paths):
        if path.resolve() in [earlier.resolve() for earlier in paths[:index]]:
            raise InputError(f"{path} is given twice")
        found = read_reference(path, works)
        results.runs += found.runs
        results.sources += found.sources
        results.points += found.points
        results.load_tests += found.load_tests
        results.claims += found.claims
    _tell_apart(results.sources)
    if baseline is not None:
        _put_first(baseline, results.sources)
    results.capacities += [load_test_capacity(test, limit) for limit in results.limits
                           if limit.is_set for test in results.load_tests]
    compare_bursts(results)


def _tell_apart(sources: Sequence[Source]) -> None:
    """Adds its file's name to a reference's, or its whole path where files are named alike."""
    for label, namesakes in group_by(sources, lambda source: source.label).items():
        stems = {source.run.path.stem for source in namesakes}
        for source in namesakes if len(namesakes) > 1 else ():
            tag = source.run.path.stem if len(stems) == len(namesakes) else str(source.run.path)
            source.label = f"{label} ({printable(tag)})" if source.is_reference else label


def _put_first(label: str, sources: list[Source]) -> None:
    first = next((source for source in sources if source.label == label), None)
    if first is None:
        known = ", ".join(f"'{source.label}'" for source in sources) or "none"
        raise InputError(f"--baseline: no source is named '{label}'; the sources are {known}")
    if not first.is_reference and first is not sources[0]:
        raise InputError("--baseline: to change that of a judged file, use p11bench report")
    sources.sort(key=lambda source: source is not first)


def read_reference(path: Path, our_works: Iterable[Work] = ()) -> Results:
    """A burst takes the workload name of its like in `our_works`, to stand beside it."""
    if path.is_dir():
        return _read_folder(path)
    run, text = Run(path), read_text(path)
    if _is_json(text):
        return _tool_results(run, path.stem, [(K6, read_k6(path, text))])
    sheet = read_sheet(path, text, _LAYOUTS)
    if sheet.layout is LOCUST_STATS:
        return _tool_results(run, path.stem.removesuffix("_stats"),
                             [(LOCUST, point) for point in read_locust(sheet)])
    if sheet.layout is DATASHEET:
        return Results(runs=[run], claims=read_claims(sheet, run))
    sources: dict[str, Source] = {}
    owners = []
    for record in sheet.records:
        name = record.cells.get("series") or run.file_name
        owners.append(sources.setdefault(name.casefold(), Source(name, name, "reference", run)))
    results = Results(runs=[run], sources=distinct(owners))
    if sheet.layout is LOAD_TEST:
        results.load_tests = read_load_tests(sheet, owners)
    else:
        named = {work._replace(workload=""): work for work in our_works}
        results.points = _bursts(sheet, owners, named)
    return results


def _is_json(text: str) -> bool:
    """A table may have a title such as [Draft] above it."""
    start = "".join(text[:1000].split())
    return start.startswith(("{", "[{")) or start == "[]"


def _read_folder(folder: Path) -> Results:
    """The load tools' files in it are one test at different loads."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    loads = []
    for path in paths:
        if path.suffix.lower() == ".json":
            loads.append((K6, read_k6(path, read_text(path))))
        elif path.name.lower().endswith("_stats.csv"):
            sheet = read_sheet(path, read_text(path), [LOCUST_STATS])
            loads += [(LOCUST, point) for point in read_locust(sheet)]
    if not loads:
        raise InputError(f"{folder} is a folder with no summary of k6's (*.json) or Locust's "
                         "(*_stats.csv); give any other reference by its own name")
    named = folder.resolve() if folder.name in ("", "..") else folder
    return _tool_results(Run(named), named.name, loads)


def _tool_results(run: Run, name: str, loads: Sequence[tuple[str, LoadPoint]]) -> Results:
    tests = []
    for tool, own in group_by(loads, lambda load: load[0]).items():
        label = tool if name.lower() in ("", tool.lower()) else f"{tool} ({printable(name)})"
        points = sorted(distinct(point for _, point in own), key=_heaviness)
        tests.append(LoadTest(Source(label, label, "reference", run), points, tool,
                              _REMEDIES[tool]))
    return Results(runs=[run], sources=[test.source for test in tests], load_tests=tests)


def _heaviness(point: LoadPoint) -> tuple[float, float]:
    """Where the users do not tell, rate times latency gives the requests in flight."""
    return point.users or 0, point.offered * (point.latency_us(Fraction(50)) or 1)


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
