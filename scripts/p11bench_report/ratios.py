"""Peak throughputs as a multiple of the baseline's, by the rules of docs/results.md."""

from collections.abc import Sequence

from .model import Point, Ratio, Results, Sweep
from .study import shared_levels

_BACKLOG_SHARE = 0.02


def peak_of(sweep: Sweep, levels: Sequence[float] = ()) -> Point:
    return max((sweep.by_level[level] for level in levels or sweep.by_level),
               key=lambda point: point.throughput)


def is_paced(point: Point) -> bool:
    """True if the load, and not the source, set the throughput."""
    if point.case.work.load == "rate":
        return point.total("unfinished") <= _BACKLOG_SHARE * point.total("requests")
    return point.case.work.think_us > point.time_us


def peak_ratio(results: Results, sweep: Sweep, baseline: Sweep) -> Ratio:
    """The stored ratio; worked out only for an older file, or against another baseline."""
    for point in baseline.points:
        stored = results.ratios.get((sweep.series, sweep.work, point.rows[0].name))
        if stored and baseline.series.source.run is sweep.series.source.run:
            return stored
    # Over the loads that both ran, or a longer sweep would win.
    levels = shared_levels([sweep, baseline])
    if not levels:
        return Ratio(None, "no-shared-load")
    ours, theirs = peak_of(sweep, levels), peak_of(baseline, levels)
    if any(row.was_much_paused for row in ours.rows + theirs.rows):
        return Ratio(None, "client-paused")
    if is_paced(ours) or is_paced(theirs) or not theirs.throughput:
        return Ratio(None, "paced")
    return Ratio(ours.throughput / theirs.throughput)
