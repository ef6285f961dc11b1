"""Throughputs as a multiple of the baseline's, by the rules of docs/methods.md."""

from collections.abc import Sequence

from .model import Point, Ratio, Results, Sweep
from .pairing import ratio_of, took_turns_together
from .study import shared_levels

_BACKLOG_SHARE = 0.02
_NEAR_THE_BEST = 0.85


def peak_of(sweep: Sweep, levels: Sequence[float] = ()) -> Point:
    """Among `levels`, if they are given."""
    if sweep.peak_run and len(levels) in (0, len(sweep.by_level)):
        return sweep.peak_run
    ranked = sorted((sweep.by_level[level] for level in levels or sweep.by_level),
                    key=lambda point: -point.throughput)
    if not ranked[0].rows[0].computes_on_client or is_paced(ranked[0]):
        return ranked[0]
    # This machine's speed wanders, so the highest of several is the luckiest.
    near = sum(point.throughput >= _NEAR_THE_BEST * ranked[0].throughput for point in ranked)
    return ranked[(near - 1) // 2]


def is_paced(point: Point) -> bool:
    """True if the load, and not the source, set the throughput."""
    if point.was_held:
        return True
    if point.case.work.load == "rate":
        return point.total("unfinished") <= _BACKLOG_SHARE * point.total("requests")
    return point.case.work.think_us > point.time_us


def case_ratio(ours: Point, theirs: Point) -> Ratio:
    if any(row.was_much_paused for row in ours.rows + theirs.rows):
        return Ratio(None, "client-paused")
    if is_paced(ours) or is_paced(theirs) or not ours.throughput or not theirs.throughput:
        return Ratio(None, "paced")
    value, interval = ratio_of(ours, theirs)
    return Ratio(value, "", interval, "" if interval else "too-few-turns"
                 if took_turns_together(ours, theirs) else "measured-apart")


def peak_ratio(results: Results, sweep: Sweep, baseline: Sweep) -> Ratio:
    """The stored ratio; worked out only for an older file, or against another baseline."""
    for point in baseline.points:
        stored = results.ratios.get((sweep.series, sweep.work, point.rows[0].name))
        if stored and point.run is sweep.points[0].run:
            return stored
    # Over the loads that both ran, or a longer sweep would win.
    levels = shared_levels([sweep, baseline])
    if not levels:
        return Ratio(None, "no-shared-load")
    return case_ratio(peak_of(sweep, levels), peak_of(baseline, levels))
