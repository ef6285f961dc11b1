"""The gate's findings as Markdown that fits in a comment on a pull request."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import gate_words
from .gate_findings import Difference, Finding, Findings, Note
from .inputs import printable
from .markdown import escape
from .results_file import RATES

# GitHub refuses a comment of over 65,536 characters. The rest is for a CI job's own lines.
MOST_BYTES = 60_000
_FIRST_SHARE = 2_500  # What each table gets before the more important ones take the rest.
_LONGEST_CELL = 400
_MOST_UNFOLDED = 20
# GitHub finds @names, #numbers and :emoji: after it has removed the escapes. An unseen word joiner
# breaks them up.
_REFERENCE = re.compile(r"(?<=[@#])|(?<=GH)(?=-\d)|(?<=:)(?=[\w+-]+:)", re.IGNORECASE)
_JOINER = "\u2060"


def _text(text: str) -> str:
    text = printable(text)
    if len(text) > _LONGEST_CELL:
        text = text[:_LONGEST_CELL] + "…"
    return escape(_REFERENCE.sub(_JOINER, text)).replace(_JOINER, "&#8288;")


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _size(text: str) -> int:
    return len(text.encode()) + 1


@dataclass
class _Table:
    """Users' text goes only in cells, where it cannot open a list, a heading or a block."""

    title: str
    headings: Sequence[str]
    rows: list[str]
    folded: bool = True
    shown: int = 0

    def take(self, room: int) -> int:
        """Shows as many more rows as fit, and returns the bytes that they need."""
        used = 0
        while self.shown < len(self.rows) and used + _size(self.rows[self.shown]) <= room:
            used += _size(self.rows[self.shown])
            self.shown += 1
        return used

    def __str__(self) -> str:
        title = f"{self.title} ({len(self.rows):,})"
        body = "\n".join([_row(self.headings), "|" + "---|" * len(self.headings),
                          *self.rows[:self.shown]])
        if left_out := len(self.rows) - self.shown:
            body += (f"\n\n{left_out:,} of these {len(self.rows):,} rows are left out to fit a "
                     "comment. `--format=json` has them all.")
        if self.folded or self.shown > _MOST_UNFOLDED:
            return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>"
        return f"### {title}\n\n{body}"


def _slowdown(difference: Difference) -> float:
    ratio = difference.change.ratio
    return 1 / ratio if difference.metric in RATES else ratio


def _figures(title: str, differences: Sequence[Difference], folded: bool = True) -> _Table:
    headings = ["Source", "Case", "Figure", "BASE", "NEW", "Change", "95% interval", "Time", "Note"]
    rows = []
    for each in differences:
        *cells, verdict = gate_words.cells(each)
        rows.append([each.series, each.case, *cells,
                     verdict.removeprefix(each.verdict.value).strip(" ()")])
    used = [any(row[column] for row in rows) for column in range(len(headings))]
    return _Table(title, [each for each, keep in zip(headings, used) if keep],
                  [_row(each for each, keep in zip(row, used) if keep) for row in rows], folded)


def _notes(title: str, notes: Iterable[Note], usual: str = "", folded: bool = True) -> _Table:
    return _Table(title, ["Source", "Case", "What happened"], [
        _row([note.series, note.subject.label, note.reason or usual]) for note in notes], folded)


def _tables(findings: Findings) -> list[_Table]:
    """The most important first."""
    worst = sorted(findings.having(Finding.REGRESSION), key=_slowdown, reverse=True)
    rest = worst[_MOST_UNFOLDED:]
    failed_on = findings.failed_on
    tables = [
        _figures("The worst regressions" if rest else "Regressions", worst[:_MOST_UNFOLDED], False),
        _figures("More regressions", rest),
        _notes(gate_words.NOW_FAILING, findings.newly_failing, folded=False),
        _notes("Missing", findings.missing, gate_words.NOT_IN_NEW, "missing" not in failed_on),
        _figures("Inconclusive", findings.having(Finding.INCONCLUSIVE),
                 "inconclusive" not in failed_on),
        _Table("What differs between the set-ups", ["Source", "What", "BASE", "NEW"],
               [_row([pair.label, *change]) for pair in findings.pairs
                for change in gate_words.setup_rows(pair)], False),
        _Table("Take care", ["Caution"], [_row([each]) for each in findings.cautions], False),
        _Table("Warnings", ["Side", "Warning", "Cases", "Sources", "Message"],
               [_row([each.side, each.code, f"{each.cases:,}", ", ".join(each.sources),
                      gate_words.warning_text(each)]) for each in findings.warnings]),
        _notes("Capacity and sizing", findings.capacity_changes),
        _figures("Improved", findings.having(Finding.IMPROVED)),
        _notes("Not compared", (note for note in findings.only_in_base + findings.not_compared
                                if not note.is_missing), gate_words.NOT_IN_NEW),
        _notes("Only in NEW", findings.only_in_new, "BASE does not have it"),
        _Table("Mixes", ["Mix"], [_row([each]) for each in findings.mixes]),
        _figures("Within the threshold", findings.having(Finding.UNCHANGED)),
    ]
    return [table for table in tables if table.rows]


def as_markdown(findings: Findings, threshold: float) -> str:
    verdict, _, counts = gate_words.verdict_line(findings, threshold).partition(": ")
    base, new = (_text(str(run.path)) for run in findings.runs)
    if not findings.failed_on and findings.count(Finding.INCONCLUSIVE) == len(findings.differences):
        verdict += ", but no figure could be judged"
    opening = [f"## p11bench: {verdict}", _text(gate_words.why(findings)),
               f"NEW is {new} and BASE is {base}: {counts}"]
    closing = list(map(_text, gate_words.explanations(findings)))
    tables = _tables(findings)

    def page() -> str:
        return "\n\n".join([*opening, *map(str, tables), *closing])

    # With no rows, each table already has its frame and its note on what is left out.
    room = MOST_BYTES - _size(page()) - 50 * len(tables)
    for share in (_FIRST_SHARE, MOST_BYTES):
        for table in tables:
            room -= table.take(min(share, room))
    return page()
