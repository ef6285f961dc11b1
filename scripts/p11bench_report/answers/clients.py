"""Do more clients get more from a source?"""

from typing import NamedTuple

from .. import units
from ..document import Answer
from ..grouping import group_by
from ..model import Point
from ..precision import earned_digits
from ..ratios import is_paced
from ..sections.clients import best_loads, scaling_charts
from ..study import Study
from .wording import Names, Reply, ends


class Scaling(NamedTuple):
    """One work on one source, in files with different numbers of clients."""

    peaks: list[Point]  # The fewest clients first.

    @property
    def gain(self) -> float:
        return self.peaks[-1].throughput / self.peaks[0].throughput


def scalings(study: Study) -> list[Scaling]:
    """The least gain first."""
    peaks = (peak for work in study.sweeps if not work.is_part for peak in best_loads(study, work)
             if peak.throughput and not study.wrong_bytes.spoil(peak.case.series.source, work))
    groups = group_by(peaks, lambda peak: (peak.case.series.source.name, peak.case.series.setup,
                                           peak.case.work))
    return sorted((Scaling(sorted(own, key=lambda peak: peak.ranks)) for own in groups.values()
                   if len(own) == len({peak.ranks for peak in own}) > 1),
                  key=lambda each: each.gain)


def _figures(scaling: Scaling) -> str:
    fewest, most = scaling.peaks[0], scaling.peaks[-1]
    return (f"{units.requests_a_second(most.throughput, earned_digits(most))} with "
            f"{units.counted(most.ranks, 'client')}, against "
            f"{earned_digits(fewest)(fewest.throughput)} with "
            f"{units.counted(fewest.ranks, 'client')}")


def _answer(names: Names, name: str, own: list[Scaling]) -> Answer:
    least, *most = ends(own)
    details = [f"That is for {names.task(least.peaks[0].case.work)}"
               + (", which gained least." if most else ", each at its best load.")]
    details += [f"For {names.task(each.peaks[0].case.work)}, it served {_figures(each)}."
                for each in most]
    if any(map(is_paced, least.peaks)):
        details.append("The load set the pace, so it may be able to serve more.")
    return Answer(f"{name} served {_figures(least)}.", details)


def clients(study: Study, names: Names) -> Reply:
    found = scalings(study)
    by_name = group_by(found, lambda each: each.peaks[0].case.series.source.name)
    return Reply([_answer(names, name, own) for name, own in by_name.items()],
                 scaling_charts(found[0].peaks[0].case.work, found[0].peaks)[0] if found else None)
