"""The page's filter by algorithm and source, which is CSS alone and so needs no script."""

from collections.abc import Iterable, Sequence

from ..charts.specs import DotChart, LineChart, TimeChart
from ..grouping import distinct
from ..results.identity import About, Source, Work
from .document import Band, Bullets, Cell, Code, Document, Gallery, Paragraph, Section, Table


def _algorithms(about: About) -> list[str]:
    """A mix also goes by the algorithms of its parts."""
    return [name for each in about if isinstance(each, Work) for name in (
        each.subject, *(part.algorithm for part in (each.mix.ingredients if each.mix else ())))]


def _sources(about: About) -> list[str]:
    return [each.label for each in about if isinstance(each, Source)]


_KINDS = {"algorithm": _algorithms, "source": _sources}


def _own(node: object) -> About:
    if isinstance(node, LineChart):
        return (*node.about, *(line.series.source for line in node.lines))
    if isinstance(node, DotChart):
        return (*node.about, *(dot.series.source for dot in node.dots))
    if isinstance(node, list):
        return _own(node[0]) if node else ()
    return node.about if isinstance(node, (Cell, Band, Table, Bullets, TimeChart)) else ()


def _children(node: object) -> Sequence[object]:
    if isinstance(node, Section):
        return [block for block in node.blocks if not isinstance(block, (Paragraph, Code))]
    if isinstance(node, Gallery):
        return node.charts
    if isinstance(node, Table):
        return node.bands
    return node.rows if isinstance(node, Band) else []


def _names(node: object, kind: str) -> list[str]:
    """What it is shown for. With none it is always shown, and so is whatever holds it."""
    if own := _KINDS[kind](_own(node)):
        return distinct(own)
    inner = [_names(child, kind) for child in _children(node)]
    return distinct(name for each in inner for name in each) if all(inner) else []


def _every_name(nodes: Iterable[object], kind: str) -> list[str]:
    return distinct(name for node in nodes
                    for name in _KINDS[kind](_own(node)) + _every_name(_children(node), kind))


class Filters:
    """A choice's id is also the class of all that it shows. Users' text is in neither."""

    def __init__(self, document: Document) -> None:
        self.choices = {kind: {name: f"{kind[0]}{index}" for index, name in enumerate(names)}
                        for kind in _KINDS
                        if len(names := _every_name(document.sections, kind)) > 1}

    def classes(self, node: object) -> str:
        """For a section, a block, a chart, a band or a row."""
        return " ".join(
            word for kind, ids in self.choices.items() if (names := _names(node, kind))
            for word in (f"by-{kind}", *(ids[name] for name in names)))
