"""Renders a document as one self-contained HTML page, and as Markdown."""

import base64
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate

import jinja2

from ..charts.drawing import Picture
from ..charts.specs import Chart
from ..results.findings import Answer
from .document import Cell, Document
from .filters import Filters

_FIRST_SCREEN_CHARACTERS = 900


def slug(text: str) -> str:
    """Safe as a file name or an anchor, whatever the text."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:90].strip("-")


def escape(text: str) -> str:
    """For Markdown: escapes markup, and what would turn into a link, a list or a heading."""
    return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.|^[-+]|(?<=^\d)[.)](?= )",
                  r"\\\g<0>", text)


def _markdown_cell(cell: Cell) -> str:
    text, note, caution = map(escape, (cell.text, cell.note, cell.caution))
    return " ".join(filter(None, [text, note and f"({note})", caution and f"**⚠ {caution}**"]))


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("p11bench_report.page"), autoescape=name.endswith(".html.j2"),
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True,
        keep_trailing_newline=True)
    environment.filters.update(slug=slug, md=escape, md_cell=_markdown_cell,
                               kind=lambda block: type(block).__name__)
    return environment.get_template(name)


def _unfolded(answers: Sequence[Answer]) -> int:
    """How many show their details, so that the notes on trust still fit on the first screen."""
    room = _FIRST_SCREEN_CHARACTERS - sum(2 * len(answer.text) for answer in answers)
    lengths = accumulate(sum(map(len, answer.details)) for answer in answers)
    return max(1, sum(length <= room for length in lengths))


def html_page(document: Document, pictures: Mapping[Chart, Picture]) -> str:
    images = {chart: base64.b64encode(picture.svg).decode() for chart, picture in pictures.items()}
    return _template("index.html.j2").render(
        document=document, pictures=pictures, images=images, filters=Filters(document),
        unfolded=_unfolded(document.opening.answers))


def markdown_page(document: Document, chart_paths: Mapping[Chart, str]) -> str:
    return _template("report.md.j2").render(document=document, paths=chart_paths)
