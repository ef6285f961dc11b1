"""Each sweep against its baseline's: how much slower at its peak, and what time it adds."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .changes import added_time, change_of
from .identity import Work
from .intervals import Estimate
from .matching import nearest_baseline, row_differences, series_differences
from .model import THROUGHPUT, TIME, Point, Ratio, Sweep
from .pairing import difference_of, has_true_time, ratio_of
from .ratios import peak_of, peak_ratio
from .study import Study, shared_levels
from .words import shows_difference

# By how much two windows of one source may differ.
_MACHINE_DRIFT, _DEVICE_DRIFT = 1.2, 1.05


class Contrast(NamedTuple):
    """`peaks` and `lightest` are each the source's point and the baseline's, if they have any."""

    sweep: Sweep
    baseline: Sweep
    ratio: Ratio
    peaks: Sequence[Point] = ()
    lightest: Sequence[Point] = ()
    time_ratio: Estimate | None = None  # At the lightest load.
    added_us: Estimate | None = None
    cautions: Sequence[str] = ()

    @property
    def speed(self) -> Estimate | None:
        return None if self.ratio.value is None else Estimate(self.ratio.value, self.ratio.interval)

    def is_clear(self, ratio: Estimate | None) -> bool:
        """Whether one of its ratios shows a difference, or with no interval more than drift."""
        if ratio is None or ratio.interval:
            return ratio is not None and shows_difference(ratio)
        computes = any(point.rows[0].computes_on_client for point in self.peaks)
        return max(ratio.value, 1 / ratio.value) >= (_MACHINE_DRIFT if computes else _DEVICE_DRIFT)


def swept_works(study: Study) -> dict[Work, list[Sweep]]:
    """Those that have a peak. A search has none: its answer is the capacity."""
    return {work: fixed for work, sweeps in study.sweeps.items() if not work.is_part
            and (fixed := [sweep for sweep in sweeps if not sweep.searched])}


@lru_cache(maxsize=1)
def contrasts(study: Study) -> dict[Sweep, Contrast]:
    found = {}
    for sweeps in swept_works(study).values():
        by_series = {sweep.series: sweep for sweep in sweeps}
        for sweep in sweeps:
            if nearest := nearest_baseline(sweep.series, list(by_series)):
                found[sweep] = _contrast(study, sweep, by_series[nearest])
    return found


def _are_of_two_runs(ours: Point, theirs: Point) -> bool:
    return ours.run is not theirs.run and not any(
        point.case.series.source.is_reference for point in (ours, theirs))


def _contrast(study: Study, sweep: Sweep, baseline: Sweep) -> Contrast:
    ratio, levels = peak_ratio(study.results, sweep, baseline), shared_levels([sweep, baseline])
    if not levels:
        return Contrast(sweep, baseline, Ratio(None, "no-shared-load"))
    ours, theirs = peak_of(sweep, levels), peak_of(baseline, levels)
    if ratio.value and _are_of_two_runs(ours, theirs):
        # The same interval as compare gives.
        if interval := change_of(theirs, ours, THROUGHPUT, study.drift).at(0.95).interval:
            ratio = Ratio(ratio.value, interval=interval)
    cautions = (series_differences(sweep.series, baseline.series)
                + row_differences([ours], [theirs]))
    if ours is not peak_of(sweep) or theirs is not peak_of(baseline):
        cautions.append("over the loads that both ran")
    lightest = sweep.by_level[levels[0]], baseline.by_level[levels[0]]
    return Contrast(sweep, baseline, ratio, (ours, theirs), lightest, *_times(study, *lightest),
                    cautions)


def _times(study: Study, ours: Point, theirs: Point) -> tuple[Estimate | None, Estimate | None]:
    """Our time over theirs, and ours less theirs. Neither, if either time is in doubt."""
    if not all(point.time_us and has_true_time(point, TIME) and not point.outages
               and not any(row.was_much_paused for row in point.rows) for point in (ours, theirs)):
        return None, None
    plain = Estimate(ours.time_us - theirs.time_us)
    if _are_of_two_runs(ours, theirs):
        return (change_of(theirs, ours, TIME, study.drift).at(0.95),
                added_time(theirs, ours, TIME, study.drift) or plain)
    return ratio_of(ours, theirs, TIME), difference_of(ours, theirs) or plain
