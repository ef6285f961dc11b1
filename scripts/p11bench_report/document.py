"""The report's content, before it is HTML or Markdown. All of its text is plain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .charts import Chart

Tone = Literal["", "good", "warn", "bad"]


@dataclass(frozen=True)
class Cell:
    """`note` is a lesser line under the text, and `caution` one that must be seen."""

    text: str = ""
    note: str = ""
    caution: str = ""
    tone: Tone = ""


@dataclass
class Band:
    """Rows under a heading that spans the table; it may be empty."""

    title: str
    rows: list[list[Cell]]


@dataclass
class Table:
    """The first `text_columns` columns are words; the rest are figures."""

    title: str
    headings: list[str]
    bands: list[Band]
    text_columns: int = 1

    def without_empty_columns(self) -> "Table":
        rows = [row for band in self.bands for row in band.rows]
        kept = [index for index in range(len(self.headings))
                if any(row[index] != Cell() for row in rows)]
        return Table(self.title, [self.headings[index] for index in kept],
                     [Band(band.title, [[row[index] for index in kept] for row in band.rows])
                      for band in self.bands],
                     sum(index < self.text_columns for index in kept))


@dataclass
class Paragraph:
    text: str
    tone: Tone = ""


@dataclass
class Bullets:
    lead: str
    entries: list[str]
    tone: Tone = ""


@dataclass
class Code:
    text: str


@dataclass
class Gallery:
    charts: Sequence[Chart]


Block = Table | Paragraph | Bullets | Code | Gallery


@dataclass
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)


@dataclass
class Document:
    title: str
    subtitle: str
    alerts: list[Paragraph]
    sections: list[Section]

    def charts(self) -> Iterator[Chart]:
        for section in self.sections:
            for block in section.blocks:
                if isinstance(block, Gallery):
                    yield from block.charts


def section(title: str, introduction: str, blocks: Sequence[Block]) -> Section:
    """With nothing to show it has no blocks at all, and the report leaves it out."""
    shown = [block for block in blocks if not isinstance(block, Gallery) or block.charts]
    return Section(title, [Paragraph(introduction), *shown] if shown else [])
