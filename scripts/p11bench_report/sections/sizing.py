"""How many units the required rate needs, in the sentences of each capacity."""

from ..document import Block, Bullets
from ..grouping import group_by
from ..labels import series_label, work_label
from ..model import Capacity
from ..sizing import ASSUMPTION
from ..study import Study


def _entry(capacity: Capacity) -> str:
    """Without the assumption, which the first screen states once for all."""
    return f"{series_label(capacity.series)}: {capacity.sizing.replace(' ' + ASSUMPTION, '')}"


def sizing(study: Study) -> list[Block]:
    sources = study.results.sources
    return [
        Bullets(f"Sizing for {work_label(work)}, at {limit}", [_entry(each) for each in sorted(
            own, key=lambda each: sources.index(each.series.source))],
            "" if all(each.units_needed for each in own) else "warn",
            (work, *(each.series.source for each in own)))
        for (work, limit), own in group_by(
            (each for each in study.capacities if each.sizing),
            lambda each: (each.work, each.limit)).items() if work]
