"""The gate's findings for a terminal. The verdict comes last, where a log ends."""

from collections.abc import Iterator, Sequence

from . import gate_words
from .gate_findings import Difference, Findings
from .grouping import group_by
from .inputs import printable


def _aligned(rows: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        yield "  " + "  ".join(f"{cell:{side}{width}}"
                               for cell, side, width in zip(row, sides, widths)).rstrip()


def _table(differences: Sequence[Difference]) -> Iterator[str]:
    rows = [["Case", "Figure", "Field", "BASE", "NEW", "Change", "95% interval", "Time", "Verdict"]]
    for difference in differences:
        figure, *rest = gate_words.cells(difference)
        rows.append([difference.case, figure, difference.metric, *rest])
    if not any(row[-2] for row in rows[1:]):
        rows = [row[:-2] + row[-1:] for row in rows]
    return _aligned(rows, "<<<>>>><<")


def conditions(findings: Findings) -> list[str]:
    """The set-ups' differences, the warnings and the cautions, each with a blank line after it."""
    lines = []
    for pair in findings.pairs:
        if rows := gate_words.setup_rows(pair):
            lines += [f"What differs between the set-ups of {pair.label}:",
                      *_aligned([("What", "BASE", "NEW"), *rows], "<<<"), ""]
    return (lines + _listed("Warnings", list(map(gate_words.warning_line, findings.warnings)))
            + _listed("Take care", findings.cautions))


def _listed(heading: str, entries: Sequence[str]) -> list[str]:
    return [f"{heading}:", *(f"  {entry}" for entry in entries), ""] if entries else []


def describe(findings: Findings, threshold: float) -> str:
    lines = []
    for series, differences in group_by(findings.differences, lambda each: each.series).items():
        lines += [series, *_table(differences), ""]
    lines += _listed("Mixes", findings.mixes)
    for heading, notes in (
            ("Capacity and sizing", findings.capacity_changes),
            ("Only in BASE", findings.only_in_base), ("Only in NEW", findings.only_in_new),
            ("Not compared", findings.not_compared)):
        lines += _listed(heading, list(map(gate_words.note_line, notes)))
    lines += conditions(findings)
    lines += _listed(gate_words.NOW_FAILING,
                     list(map(gate_words.note_line, findings.newly_failing)))
    if explanations := gate_words.explanations(findings):
        lines += [*explanations, ""]
    lines += [gate_words.why(findings), gate_words.verdict_line(findings, threshold)]
    return "\n".join(map(printable, lines))
