"""Reads the rates that a vendor's datasheet claims."""

from ..results.identity import Run
from .model import Claim
from .spreadsheet import CsvRow, Layout, Sheet
from .task_names import bare, our_names

DATASHEET = Layout(("algorithm", "operation", "key_bits"), ("throughput_per_s",),
                   ("parameter_set", "series"), ("payload_bytes",), may_be_empty=("key_bits",),
                   round_figures=True, name="a datasheet")


def read_claims(sheet: Sheet, run: Run) -> list[Claim]:
    claims = [_claim(sheet, record, run) for record in sheet.records]
    keys = [(each.series.casefold(), bare(each.algorithm), bare(each.operation), each.key_bits,
             bare(each.parameter_set), each.payload_bytes) for each in claims]
    sheet.one_each([(key, each.throughput) for key, each in zip(keys, claims)],
                   "algorithm, operation and size")
    return list(dict(zip(keys, claims)).values())


def _claim(sheet: Sheet, record: CsvRow, run: Run) -> Claim:
    throughput = sheet.number(record, "throughput_per_s")
    if not throughput:
        raise sheet.error(record, "throughput_per_s must be above zero; remove the line if "
                                  "nothing is claimed")
    size, parameter_set = _filled(record, "key_bits"), _filled(record, "parameter_set")
    # Datasheets list curves such as P-256 among the key sizes.
    is_named = size[:1].isalpha() and any(map(str.isdigit, size))
    return Claim(
        run, *our_names(record.cells["algorithm"], record.cells["operation"]),
        key_bits=sheet.count(record, "key_bits") if size and not is_named else 0,
        throughput=throughput,
        payload_bytes=(sheet.count(record, "payload_bytes") or None
                       if _filled(record, "payload_bytes") else None),
        parameter_set=parameter_set or (size if is_named else ""),
        series=record.cells.get("series", ""))


def _filled(record: CsvRow, column: str) -> str:
    """Empty for a dash or N/A too."""
    text = record.cells.get(column, "")
    return "" if bare(text) in ("", "na", "none") else text
