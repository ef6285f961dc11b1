"""Reads the statistics that Locust's --csv option writes."""

from __future__ import annotations

import re
from fractions import Fraction

from ..inputs import InputError
from .model import LoadPoint, Quantile
from .spreadsheet import CsvRow, Layout, Sheet

LOCUST = "Locust"
LOCUST_REMEDY = "add it to locust.stats.PERCENTILES_TO_REPORT in the locustfile"
_EXTREMES = {"min_response_time": Fraction(0), "max_response_time": Fraction(100)}
LOCUST_STATS = Layout(
    ("name",), ("request_count", "failure_count", "requests_per_s"), ("type",),
    (*_EXTREMES, "average_response_time", "users"), may_be_empty=("name",),
    name="Locust's _stats.csv")
_INSTEAD = "give the _stats.csv beside it"
LOCUST_OTHERS = (
    Layout(("timestamp", "user_count", "total_request_count"), (), (), refusal=(
        "is Locust's _stats_history.csv, whose percentiles mix each load with those before it; "
        f"{_INSTEAD}, from a test of its own for each load")),
    Layout(("method", "name", "error", "occurrences"), (), (),
           refusal=f"is Locust's _failures.csv, which has no rates; {_INSTEAD}"),
    Layout(("count", "message", "traceback", "nodes"), (), (),
           refusal=f"is Locust's _exceptions.csv, which has no rates; {_INSTEAD}"),
)
# The heading 99.9% arrives as 99_9, or as 0_999 if a spreadsheet made a number of it.
_PERCENT_COLUMN = re.compile(r"\d{1,2}(_\d{1,12})?")


def read_locust(sheet: Sheet) -> list[LoadPoint]:
    """A load for each Aggregated row, of which files pasted together have several."""
    totals = [record for record in sheet.records
              if record.cells.get("name", "").lower() == "aggregated"
              and record.cells.get("type", "").lower() in ("", "none")]
    if not totals:
        raise InputError(f"{sheet.path} has no row named Aggregated; give the file as Locust "
                         "wrote it")
    return [_load(sheet, record) for record in totals]


def _load(sheet: Sheet, record: CsvRow) -> LoadPoint:
    requests, failed = sheet.whole(record, "request_count"), sheet.whole(record, "failure_count")
    rate = sheet.number(record, "requests_per_s")  # Failures included.
    if not requests or not rate:
        raise sheet.error(record, "the test made no requests, or ended before it had a rate")
    if failed > requests:
        raise sheet.error(record, "Failure Count is above Request Count")
    quantiles = []
    for column, text in record.cells.items():
        percent = _EXTREMES.get(column, _percent(column))
        if percent is not None and text.upper() not in ("", "N/A", "#N/A"):
            milliseconds = sheet.number(record, column)
            rounding = 0 if column in _EXTREMES else _rounding(milliseconds)
            quantiles.append(Quantile(percent, round(milliseconds * 1000, 6), not failed,
                                      rounding * 1000))
    return LoadPoint(sheet.whole(record, "users") if record.cells.get("users") else None,
                     rate * ((requests - failed) / requests), tuple(quantiles),
                     errors=rate * (failed / requests), requests=requests)


def _percent(column: str) -> Fraction | None:
    """None for 100% too, since the maximum has a column that is not rounded."""
    if not _PERCENT_COLUMN.fullmatch(column) or column == "1":
        return None
    number = Fraction(column.replace("_", "."))
    return 100 * number if number < 1 else number


def _rounding(milliseconds: float) -> float:
    """Locust keeps whole milliseconds below 100, and two digits from there up to 100 s."""
    return next(step for least, step in ((10_000, 1000), (1000, 100), (100, 10), (0, 1))
                if milliseconds >= least) / 2
