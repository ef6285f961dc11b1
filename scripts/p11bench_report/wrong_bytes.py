"""Which algorithms a source gave wrong bytes for, so that none of their figures is trusted."""

from .identity import Source, Work
from .model import Results


def _algorithms(work: Work) -> list[str]:
    """A mix stands or falls together."""
    ingredients = work.mix.ingredients if work.mix else ()
    return [each.algorithm for each in ingredients] or [work.algorithm]


class WrongBytes:
    def __init__(self, results: Results) -> None:
        self.blamed: list[tuple[Source, str]] = []
        for absence in results.failed:
            if not absence.has_wrong_bytes:
                continue
            source, work = absence.case.series.source, absence.case.work
            named = [algorithm for algorithm in _algorithms(work)
                     if algorithm == absence.part.partition("/")[0]]
            # A mix that fails for an earlier case's bytes is no witness against its other parts.
            if named or not self.spoil(source, work):
                self.blamed += [(source, each) for each in dict.fromkeys(named or _algorithms(work))
                                if (source, each) not in self.blamed]

    def spoil(self, source: Source, work: Work) -> bool:
        return any((source, algorithm) in self.blamed for algorithm in _algorithms(work))
