"""The report's content, before it is HTML or Markdown. All of its text is plain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Union

from ..charts.specs import Chart
from ..results.findings import Answer, Tone
from ..results.identity import About, Work


@dataclass(frozen=True)
class Cell:
    """`note` is a lesser line under the text, and `caution` one that must be seen."""

    text: str = ""
    note: str = ""
    caution: str = ""
    tone: Tone = ""
    about: About = field(default=(), compare=False)  # Of a row's first cell: what the row is about.


@dataclass
class Band:
    """Rows under a heading that spans the table; it may be empty."""

    title: str
    rows: list[list[Cell]]
    about: About = ()


@dataclass
class Table:
    """The first `text_columns` columns are words; the rest are figures."""

    title: str
    headings: list[str]
    bands: list[Band]
    text_columns: int = 1
    about: About = ()

    def without_empty_columns(self) -> "Table":
        rows = [row for band in self.bands for row in band.rows]
        kept = [index for index in range(len(self.headings))
                if any(row[index] != Cell() for row in rows)]
        return replace(
            self, headings=[self.headings[index] for index in kept],
            bands=[replace(band, rows=[[row[index] for index in kept] for row in band.rows])
                   for band in self.bands],
            text_columns=sum(index < self.text_columns for index in kept))


@dataclass
class Paragraph:
    text: str
    tone: Tone = ""


@dataclass
class Bullets:
    lead: str
    entries: list[str]
    tone: Tone = ""
    about: About = field(default=(), compare=False)


@dataclass
class Code:
    text: str


@dataclass
class Gallery:
    charts: Sequence[Chart]


Block = Union[Table, Paragraph, Bullets, Code, Gallery]


@dataclass
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)
    gist: str = ""  # What a reader will find there, for while it is folded.


@dataclass
class Opening:
    """The first screen. `alerts` spoil or limit the answers, and `trust` qualifies them."""

    alerts: list[Answer]
    answers: list[Answer]
    chart: Chart | None
    trust: list[Answer]


@dataclass
class Document:
    title: str
    subtitle: str
    opening: Opening
    sections: list[Section]

    def charts(self) -> Iterator[Chart]:
        if self.opening.chart:
            yield self.opening.chart
        for section in self.sections:
            for block in section.blocks:
                if isinstance(block, Gallery):
                    yield from block.charts


def concerning(work: Work, blocks: Sequence[Block]) -> list[Block]:
    """Marks them, so that the page's filter knows their algorithm."""
    for block in blocks:
        if isinstance(block, Gallery):
            for chart in block.charts:
                chart.about += (work,)
        elif isinstance(block, Table):
            block.about += (work,)
    return list(blocks)


def section(title: str, introduction: str, blocks: Sequence[Block]) -> Section:
    """With nothing to show it has no blocks at all, and the report leaves it out."""
    shown = [block for block in blocks if not isinstance(block, Gallery) or block.charts]
    return Section(title, [Paragraph(introduction), *shown] if shown else [])
