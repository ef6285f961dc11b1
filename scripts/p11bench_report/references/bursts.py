"""Holds bursts that were measured elsewhere against ours. They have no interval."""

from __future__ import annotations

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


def _ratio(sweep: Sweep, baseline: Sweep) -> Ratio:
    """Burst against burst, and over the sizes that both ran, or a longer sweep would win."""
    levels = shared_levels([sweep, baseline])
    if not levels:
        return Ratio(sweep.points[0], baseline.points[0], None, withheld="no-shared-load")
    ours, theirs = _best(sweep, levels), _best(baseline, levels)
    ratio = ours.throughput / theirs.throughput
    return Ratio(ours, theirs, Estimate(ratio), about(ratio), cautions=["measured elsewhere"])


def _peak(results: Results, sweep: Sweep) -> Peak | None:
    if not sweep.series.source.is_reference:
        return results.peaks.get((sweep.series, sweep.work))
    best = _best(sweep, sweep.by_level)
    return Peak(best.case, best, Estimate(best.throughput), is_transient=True)


def compare_bursts(results: Results) -> None:
    """Gives each reference a peak, and a ratio wherever it or the baseline is a reference."""
    for work, sweeps in results.sweeps_by_work().items():
        peaks = {sweep: peak for sweep in sweeps if (peak := _peak(results, sweep))}
        for sweep, peak in peaks.items():
            first = next(iter(peaks))
            if sweep.series.source.is_reference or first.series.source.is_reference:
                results.reference_peaks[sweep.series, work] = peak._replace(
                    ratio=None if sweep is first else _ratio(sweep, first), latency_text="",
                    is_over_shared_loads=False)
