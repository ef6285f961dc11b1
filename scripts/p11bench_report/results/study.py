"""Results with all that the report's sections need to look up in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..grouping import distinct, group_by
from .findings import Capacity, Peak, Results, Sweep
from .identity import Work
from .limits import Limit
from .parts import PartPoints
from .windows import windows_of


class Study:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.sweeps = results.sweeps_by_work()
        self.windows = windows_of(results)
        self.parts = PartPoints(results)
        self.capacities = results.capacities
        self.capacities_by_work = group_by(self.capacities, lambda capacity: capacity.work)
        self.failed = {absence.case for absence in results.failed}
        self.skipped = {absence.case for absence in results.skipped}
        self.absences = group_by((absence.case for absence in results.skipped + results.failed),
                                 lambda case: case.work)
        self.work_counts = Counter((work.subject, work.load)
                                   for work in {*self.sweeps, *self.absences})
        # Works that differ in payload alone, smallest first.
        self.payload_families = group_by(sorted(self.sweeps, key=lambda work: work.payload_bytes),
                                         lambda work: work._replace(payload_bytes=0))

    def peak_of(self, sweep: Sweep) -> Peak | None:
        """A search has none, and nor has a sweep in which too many requests failed."""
        key = sweep.series, sweep.work
        return self.results.reference_peaks.get(key) or self.results.peaks.get(key)

    def limits_of(self, work: Work) -> list[Limit]:
        return distinct(capacity.limit for capacity in self.capacities_by_work.get(work, []))

    def capacities_of(self, sweep: Sweep) -> list[Capacity]:
        return [capacity for capacity in self.capacities_by_work.get(sweep.work, [])
                if capacity.series == sweep.series]

    def largest_load_met(self, sweep: Sweep) -> float | None:
        """Within any of its limits."""
        return max((each.max_level for each in self.capacities_of(sweep)
                    if each.max_level and each.max_level in sweep.by_level), default=None)

    def is_featured(self, work: Work) -> bool:
        """Of many payloads only the ends get charts and a summary; of parts, only the whole.

        Batches have a section of their own.
        """
        family = self.payload_families[work._replace(payload_bytes=0)]
        return work in (family[0], family[-1]) and not work.is_part and work.batch == 1


def shared_levels(sweeps: Sequence[Sweep]) -> list[float]:
    """The loads at which every one of `sweeps` was measured, in rising order."""
    return [level for level in sweeps[0].by_level
            if all(level in sweep.by_level for sweep in sweeps)]
