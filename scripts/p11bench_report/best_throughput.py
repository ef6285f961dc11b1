"""The most that a sweep was shown to carry, and whether the source could do more."""

import math
from statistics import fmean
from typing import NamedTuple

from . import units
from .intervals import Estimate, around, half_width_of_sum
from .model import THROUGHPUT, Capacity, Point, Results, Sweep
from .pairing import by_batch, by_repetition, has_turns_enough
from .ratios import is_paced, peak_of

_STILL_RISING = 1.05
_NOTABLE_UPKEEP = 0.1  # Calls a request. Less is the sampled checks alone.
_CLIENT_TROUBLE = {"client-saturated": "the client was saturated",
                   "client-busy": "the client was busy", "client-paused": "the client was paused"}


class Best(NamedTuple):
    point: Point
    held_back: str  # Why it is only a lower bound, as a clause; empty if it is not one.


def is_plain(sweep: Sweep) -> bool:
    """Its throughput counts single operations, done at the source's own speed."""
    work = sweep.work
    return bool(sweep.by_level) and not (work.mix or work.is_part or work.batch > 1
                                         or sweep.series.setup.added_rtt_us)


def best_throughput(results: Results, sweep: Sweep) -> Best:
    if not sweep.searched:
        point = peak_of(sweep)
        return Best(point, _trouble(point) or _too_light(sweep, point))
    confirmed = [(found, capacity) for capacity in results.capacities
                 if (capacity.series, capacity.work) == (sweep.series, sweep.work)
                 and (found := capacity.point_among(sweep.points))]
    if not confirmed:
        return Best(peak_of(sweep), "the search confirmed no capacity")
    point, capacity = max(confirmed, key=lambda each: each[0].throughput)
    return Best(point, _trouble(point) or _stopped_early(capacity))


def throughput_estimate(point: Point) -> Estimate:
    """With an interval if it has turns or repetitions."""
    if not point.throughput or not (has_turns_enough(point) or len(point.rows) > 1):
        return Estimate(point.throughput)
    figure = (by_batch if has_turns_enough(point) else by_repetition)(point, THROUGHPUT)
    half = math.hypot(half_width_of_sum(figure.influences(), 0.95), figure.bias)
    return Estimate(point.throughput, around(point.throughput, half))


def _trouble(point: Point) -> str:
    """What kept this one load from the source's full speed."""
    for code, clause in _CLIENT_TROUBLE.items():
        if code in point.warning_codes:
            return clause
    if point.was_held:
        return "--max_rate set the pace"
    if point.outages:
        return f"the run held {units.counted(point.outages, 'outage')}"
    if any(row.workers_limited_by in ("option", "login") for row in point.rows):
        return "the client had fewer workers than requests"
    if point.case.series.setup.key_lookup == "per-request":
        return "each request also looked its key up"
    if fmean(point.samples("upkeep_calls") or [0]) >= _NOTABLE_UPKEEP:
        return "the source also had to check and destroy the keys that were made"
    return ""


def _too_light(sweep: Sweep, peak: Point) -> str:
    """Empty if some load was heavy enough to show that the source can do no more."""
    if is_paced(peak):
        return "the load set the pace"
    if sweep.work.load == "rate":
        return ""
    *lighter, heaviest = sweep.by_level.values()
    if not lighter:
        return "only one load was tried"
    # Loads that lie close together cannot rise by much.
    rise = min(_STILL_RISING, math.sqrt(heaviest.case.level / (lighter[-1].case.level or 1)))
    if heaviest.throughput > rise * max(point.throughput for point in lighter):
        return "throughput was still rising at the heaviest load"
    return ""


def _stopped_early(capacity: Capacity) -> str:
    if capacity.limited_by == "client":
        return "the client limited the search"
    if capacity.limited_by == "load-limit":
        return "the search ended before the source gave out"
    if capacity.limit.is_set and capacity.limited_by == "latency":
        return f"the limit {capacity.limit} held the capacity back"
    return ""
