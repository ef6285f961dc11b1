"""Reads a load test from a table that somebody typed or exported: a row for each load."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from ..grouping import group_by
from ..results.identity import Source
from ..results.limits import parse_percentile
from .model import LoadPoint, LoadTest, Quantile
from .spreadsheet import CsvRow, Layout, Sheet

LOAD_TEST = Layout(("series",), ("users", "throughput_per_s", "latency_ms"), ("percentile",),
                   ("errors_per_s",), name="a load test")
_REMEDY = "add a row with that percentile for each load"


def read_load_tests(sheet: Sheet, owners: Sequence[Source]) -> list[LoadTest]:
    """`owners` has the series of each record."""
    rows = []
    for source, record in zip(owners, sheet.records):
        percent, errors = _percentile(sheet, record), record.cells.get("errors_per_s")
        point = LoadPoint(
            sheet.whole(record, "users"), sheet.number(record, "throughput_per_s"),
            (Quantile(percent, round(sheet.number(record, "latency_ms") * 1000, 6)),),
            errors=sheet.number(record, "errors_per_s") if errors else 0)
        rows.append(((source, percent, point.users), point))
    points = sheet.one_each(rows, "series and users")
    return [LoadTest(source, _by_load([points[key] for key in keys]), remedy=_REMEDY)
            for source, keys in group_by(points, lambda key: key[0]).items()]


def _by_load(rows: Sequence[LoadPoint]) -> list[LoadPoint]:
    """Rows that differ in percentile alone are one load. Its failures may be on only one."""
    loads = group_by(rows, lambda row: (row.users or 0, row.throughput))
    return [own[0]._replace(quantiles=tuple(row.quantiles[0] for row in own),
                            errors=max(row.errors for row in own))
            for _, own in sorted(loads.items())]


def _percentile(sheet: Sheet, record: CsvRow) -> Fraction | None:
    text = record.cells.get("percentile")
    if not text:
        return None
    if text.lower() in ("max", "p100", "100", "100%"):
        return Fraction(100)
    percent = parse_percentile(text.replace(",", "."))
    if percent is None or percent < 1:
        raise sheet.error(record, f"percentile is '{text}'; write it as p90 or 99.9")
    return percent
