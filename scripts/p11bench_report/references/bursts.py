"""Holds bursts that were measured elsewhere against ours. They have no interval."""

from collections.abc import Iterable

from .. import units
from ..results.findings import Peak, Ratio, Results, Sweep
from ..results.model import Estimate, Point
from ..results.study import shared_levels


def about(ratio: float) -> str:
    factor = max(ratio, 1 / ratio)
    if factor < 2:
        return f"about {ratio:.1f} times as fast"
    return f"about {units.significant(factor, 2)} times {'slower' if ratio < 1 else 'faster'}"


def _best(sweep: Sweep, levels: Iterable[float]) -> Point:
    return max((sweep.by_level[level] for level in levels), key=lambda point: point.throughput)


def _against(peak: Peak, sweep: Sweep, baseline: Sweep) -> Peak:
    """Over the loads that both ran, or a longer sweep would win."""
    levels = shared_levels([sweep, baseline])
    if not levels:
        return peak._replace(ratio=Ratio(baseline.points[0], None, withheld="no-shared-load"))
    ours, theirs = _best(sweep, levels), _best(baseline, levels)
    ratio = ours.throughput / theirs.throughput
    return peak._replace(
        ratio=Ratio(theirs, Estimate(ratio), about(ratio), cautions=["measured elsewhere"]),
        latency_text="", is_over_shared_loads=len(levels) < max(len(sweep.by_level),
                                                                len(baseline.by_level)))


def compare_bursts(results: Results) -> None:
    """Gives each reference a peak, and a ratio wherever it or the baseline is a reference."""
    for work, sweeps in results.sweeps_by_work().items():
        fixed = [sweep for sweep in sweeps if not sweep.searched]
        for sweep in fixed:
            if not (sweep.series.source.is_reference or fixed[0].series.source.is_reference):
                continue
            peak = results.peaks.get((sweep.series, work)) or Peak(_best(sweep, sweep.by_level))
            results.peaks[sweep.series, work] = (
                peak if sweep is fixed[0] else _against(peak, sweep, fixed[0]))
