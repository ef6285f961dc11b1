"""Reads CSV as spreadsheets save it, and refuses to guess where it is ambiguous."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..grouping import Key
from ..inputs import InputError, printable
from ..results.json_object import is_figure

Figures = TypeVar("Figures")

_DELIMITERS = ",;\t|"
_TOTAL = re.compile(r"(grand )?totals?:?|sum|average", re.IGNORECASE)
_ROUND_THOUSANDS = re.compile(r"\d+[.,]\d00")
_MARK_NAMES = {".": "decimal point", ",": "decimal comma"}


class CsvRow(NamedTuple):
    line: int
    cells: dict[str, str]


class Layout(NamedTuple):
    """The columns that a table must have, and may have."""

    texts: tuple[str, ...]
    numbers: tuple[str, ...]
    optional: tuple[str, ...]
    optional_numbers: tuple[str, ...] = ()
    may_be_empty: tuple[str, ...] = ()  # Of the required ones.
    round_figures: bool = False  # Typed from a brochure, where 20,000 is never twenty.
    name: str = ""  # As messages call it. Without one, they do not offer it.
    refusal: str = ""  # For a file that is recognised only to be turned away.

    @property
    def required(self) -> tuple[str, ...]:
        return self.texts + self.numbers


@dataclass
class Sheet:
    path: Path
    layout: Layout
    records: list[CsvRow]
    decimal_marks: str  # Both, if the file does not show which it uses.

    def error(self, record: CsvRow, cause: str) -> InputError:
        return InputError(f"{self.path}, line {record.line}: {cause}")

    def number(self, record: CsvRow, column: str) -> float:
        text = record.cells[column]
        readings = {_read_number(text, mark) for mark in self.decimal_marks}
        values = sorted(value for value in readings if value is not None)
        if not values or not is_figure(values[0]):
            raise self.error(record, f"{column} is '{text}'; it must be a number, zero or more, "
                                     "with no unit")
        if len(values) > 1:
            raise self.error(record, f"{column} '{text}' could be {values[0]:g} or {values[1]:g}; "
                                     "save it with no thousands separator, or with other than "
                                     "three decimals")
        return values[0]

    def whole(self, record: CsvRow, column: str) -> int:
        value = self.number(record, column)
        if not value.is_integer():
            raise self.error(record, f"{column} is '{record.cells[column]}'; it must be a whole "
                                     "number")
        return int(value)

    def count(self, record: CsvRow, column: str) -> int:
        """As `whole`, for a size: 2,048 bits can only be thousands, whatever the other numbers."""
        text = record.cells[column]
        if re.fullmatch(r"[1-9]\d{0,2}([.,](?!000)\d{3})", text):
            return int(re.sub(r"\D", "", text))
        return self.whole(record, column)

    def one_each(self, rows: list[tuple[Key, Figures]], what: str) -> dict[Key, Figures]:
        """`rows` has an entry for each record. A line pasted twice is harmless; a rival is not."""
        first: dict[Key, tuple[CsvRow, Figures]] = {}
        for record, (key, figures) in zip(self.records, rows):
            earlier, earlier_figures = first.setdefault(key, (record, figures))
            if earlier_figures != figures:
                raise self.error(record, f"line {earlier.line} has other figures for the same "
                                         f"{what}; keep one, or give each its own series")
        return dict(rows)


def read_sheet(path: Path, text: str, layouts: Sequence[Layout]) -> Sheet:
    """Finds the header of one of `layouts` in the file's text, whatever stands above it."""
    nearest_share, nearest_miss = 0.0, "no header found"
    for delimiter in _DELIMITERS:
        lines = _split(text, delimiter, path)
        for index, (line, cells) in enumerate(lines):
            header = [_column_name(cell) for cell in cells]
            for layout in layouts:
                missing = [column for column in layout.required if column not in header]
                if not missing and layout.refusal:
                    raise InputError(f"{path} {layout.refusal}")
                if not missing:
                    records = _records(path, layout, lines[index:], delimiter)
                    return Sheet(path, layout, records,
                                 _decimal_marks(path, layout, records, delimiter))
                found = len(layout.required) - len(missing)
                if layout.name and found > 1 and found / len(layout.required) > nearest_share:
                    nearest_share = found / len(layout.required)
                    nearest_miss = f"the header on line {line} lacks {', '.join(missing)}"
    expected = "; ".join(f"{layout.name} ({', '.join(layout.required)})"
                         for layout in layouts if layout.name)
    raise InputError(f"{path}: {nearest_miss}. A reference is k6's summary JSON, or a CSV file "
                     f"with the columns of one of these: {expected}")


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower().replace("μ", "u").replace("/", " per ")).strip("_")


def _split(text: str, delimiter: str, path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    lines, line = [], 1
    try:
        for row in reader:
            cells = [" ".join(unicodedata.normalize("NFKC", cell).split()) for cell in row]
            if any(cells):
                lines.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not CSV: {error}") from error
    return lines


def _with_thousands_joined(cells: list[str], column: int, width: int) -> list[str]:
    """An unquoted 20,000 arrives as two cells."""
    cells = list(cells)
    while (len(cells) > column + 1 and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})*", cells[column])
           and re.fullmatch(r"\d{3}" if column + 1 == width else r"0\d\d", cells[column + 1])):
        cells[column] += "," + cells.pop(column + 1)
    return cells


def _records(path: Path, layout: Layout, lines: list[tuple[int, list[str]]],
             delimiter: str) -> list[CsvRow]:
    header_line, header_cells = lines[0]
    header = [_column_name(cell) for cell in header_cells]
    for column in layout.required + layout.optional + layout.optional_numbers:
        if header.count(column) > 1:
            raise InputError(f"{path}, line {header_line}: two columns are named {column}")
    width = max(index for index, cell in enumerate(header_cells) if cell) + 1
    body = lines[1:]
    # A sum under the table is no measurement. A series named "total" would have more rows.
    totals = [entry for entry in body if _TOTAL.fullmatch(next(filter(None, entry[1])))]
    if len(body) > 1 and totals == body[-1:]:
        body.pop()
    records = []
    for line, cells in body:
        if cells == header_cells or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if layout.round_figures and delimiter == ",":
            cells = _with_thousands_joined(cells, header.index(layout.numbers[-1]), width)
        if any(cells[width:]):
            raise InputError(f"{path}, line {line}: more cells than the header has columns; "
                             "quote a value that holds the separator, such as a decimal comma")
        values = {column: printable(cell) for column, cell in zip(header, cells)}
        for column in layout.required:
            if not values.get(column) and column not in layout.may_be_empty:
                raise InputError(f"{path}, line {line}: {column} is empty; fill it in, or remove "
                                 "the line if it is a note")
        records.append(CsvRow(line, values))
    if not records:
        raise InputError(f"{path} has no rows below its header on line {header_line}")
    return records


def _read_number(text: str, decimal_mark: str) -> float | None:
    grouping = f"[ '’{',' if decimal_mark == '.' else '.'}]"
    whole = rf"(?:\d*|[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+)"
    if not re.fullmatch(rf"\+?(?=\D?\d){whole}(?:[{decimal_mark}]\d*)?(?:[eE][-+]?\d+)?", text):
        return None
    return float(re.sub(grouping, "", text).replace(",", "."))


def _decimal_marks(path: Path, layout: Layout, records: Sequence[CsvRow], delimiter: str) -> str:
    """A number that reads only one way, such as 38,2, settles 160,425 for the whole file."""
    texts = [(record.line, record.cells.get(column, "")) for record in records
             for column in layout.numbers + layout.optional_numbers]
    evidence: dict[str, str] = {}
    for line, text in texts:
        marks = [mark for mark in _MARK_NAMES if _read_number(text, mark) is not None]
        if len(marks) == 1:
            evidence.setdefault(marks[0], f"'{text}' on line {line} implies a "
                                          f"{_MARK_NAMES[marks[0]]}")
    if len(evidence) > 1:
        raise InputError(f"{path}: {' but '.join(evidence.values())}; use one of them throughout")
    if evidence:
        return next(iter(evidence))
    marks_seen = {mark for _, text in texts for mark in _MARK_NAMES if mark in text}
    is_round = any(_ROUND_THOUSANDS.fullmatch(text) for _, text in texts)
    if layout.round_figures and len(marks_seen) == 1 and (is_round or delimiter in marks_seen):
        return "." if marks_seen == {","} else ","
    return "." if delimiter == "," and "," not in marks_seen else ".,"
