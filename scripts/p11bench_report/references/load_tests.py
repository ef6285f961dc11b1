"""The capacity of a load test that was made elsewhere, by as much as its file proves.

Failed, dropped and slow requests share the limit's one allowance. A file gives a few percentiles
and no histogram, so the slow ones are known only within bounds.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from .. import units
from ..results.findings import Capacity
from ..results.identity import Series
from ..results.limits import Limit, percentile_name
from .model import LoadPoint, LoadTest

_SLACK = 1e-9  # Of a share. Exactly one failure in ten must meet p90.


class Finding(NamedTuple):
    """Of one load. The outcome of a miss is its cause."""

    outcome: Literal["met", "unknown", "latency", "errors"]
    reason: str = ""


def share_of_load(point: LoadPoint, rate: float) -> str:
    percent = 100 * (rate / point.offered)
    if 99.5 <= percent < 100:
        return "over 99%"
    return f"{percent:.0f}%" if percent >= 10 else f"{units.exact(float(f'{percent:.2g}'))}%"


def losses(point: LoadPoint) -> str:
    """Its failed and dropped requests, as a clause; empty if there are none."""
    if not point.throughput:
        return "every request failed" if point.errors else "no request succeeded"
    return " and ".join(
        f"{share_of_load(point, rate)} of requests {what}"
        for rate, what in ((point.errors, "failed"), (point.dropped, "were never sent")) if rate)


def _most_slow(point: LoadPoint, limit: Limit) -> float:
    """The highest rate of slow successes that the percentiles leave possible."""
    return min([point.throughput] + [
        _beyond(each.percent, limit) * (point.throughput + (0 if each.of_successes
                                                            else point.errors))
        for each in point.quantiles if each.latency_us + each.rounding_us <= limit.latency_us])


def _misses_exceed(point: LoadPoint, limit: Limit) -> float:
    """A rate that the misses are above, by the percentiles that are beyond the limit."""
    # A percentile of all requests may owe its slowness to the very ones that failed.
    return max([0.0] + [
        point.dropped + (point.errors + _beyond(each.percent, limit) * point.throughput
                         if each.of_successes
                         else _beyond(each.percent, limit) * (point.throughput + point.errors))
        for each in point.quantiles if each.latency_us - each.rounding_us > limit.latency_us])


def _beyond(percent: Fraction | None, limit: Limit) -> float:
    """The share of requests beyond a percentile. One with no name is taken to be the limit's."""
    return float(1 - (limit.percent if percent is None else percent) / 100)


def judge_load(test: LoadTest, point: LoadPoint, limit: Limit) -> Finding:
    allowed, slack = _beyond(limit.percent, limit) * point.offered, _SLACK * point.offered
    lost = point.errors + point.dropped
    if not point.throughput or lost > allowed + slack:
        return Finding("errors", losses(point))
    if _misses_exceed(point, limit) >= allowed - slack:
        clean = point._replace(errors=0, dropped=0)
        if not lost or judge_load(test, clean, limit).outcome == "latency":
            return Finding("latency")
        return Finding("errors", f"{losses(point)}, and others were too slow")
    if point.requests is not None and point.requests * (100 - limit.percent) < 100:
        return Finding("unknown", f"{units.counted(point.requests, 'request')} cannot give a "
                                  f"{percentile_name(limit.percent)}; run the test for longer")
    if lost + point.suspect + _most_slow(point, limit) <= allowed + slack:
        return Finding("met")
    return Finding("unknown", _why_unknown(test, point, limit))


def _why_unknown(test: LoadTest, point: LoadPoint, limit: Limit) -> str:
    if point.suspect and judge_load(test, point._replace(suspect=0), limit).outcome == "met":
        return ("checks failed on requests that count as successes; make the script count "
                "those requests as failed")
    own = [each for each in point.quantiles if each.percent in (None, limit.percent)]
    if not own:
        given = [percentile_name(each) for each in test.percents if each]
        return (f"its latency is {units.listed(given) or 'at no percentile'}, which cannot settle "
                f"{percentile_name(limit.percent)}; {test.remedy}")
    if any(each.rounding_us and abs(each.latency_us - limit.latency_us) <= each.rounding_us
           for each in own):
        return f"{test.tool} rounds its percentiles, and this one is too near the limit to tell"
    return (f"{losses(point) or 'checks failed'}, and the file cannot show that few enough "
            f"others were slow; that takes a higher percentile: {test.remedy}")


def _at(point: LoadPoint, reason: str, points: Sequence[LoadPoint]) -> str:
    if not reason or len(points) == 1:
        return reason
    load = units.counted(point.users, "user") if point.users else "one load"
    return f"at {load}, {reason}"


def load_test_capacity(test: LoadTest, limit: Limit) -> Capacity:
    """The best throughput among the loads that are proved to meet the limit."""
    points = test.points
    findings = [(point, judge_load(test, point, limit)) for point in points]
    met = [point for point, finding in findings if finding.outcome == "met"]
    capacity = Capacity(
        Series(test.source), None, limit, limited_by="load-limit",
        throughput=max((point.throughput for point in met), default=None),
        max_level=max((point.users for point in met if point.users), default=None))
    assumed = (f"latency taken to be {percentile_name(limit.percent)}"
               if None in test.percents else "")
    heavier = findings[max(index for index, point in enumerate(points) if point in met) + 1
                       if met else 0:]
    open_loads = [(point, finding) for point, finding in findings if finding.outcome == "unknown"
                  and point.throughput > (capacity.throughput or 0)]
    # A row of no users is where a published curve begins, and no load that failed.
    missed = [(point, finding) for point, finding in heavier
              if finding.outcome != "unknown" and (point.users != 0 or len(points) == 1)]
    reason = ""
    if open_loads:
        point, finding = open_loads[0]
        reason = (finding.reason if len(open_loads) == len(points)
                  else _at(point, finding.reason, points))
        if not met:
            capacity.judged, capacity.limited_by = False, ""
    elif missed:
        point, finding = missed[0]
        capacity.limited_by, reason = finding.outcome, _at(point, finding.reason, points)
    capacity.note = "; ".join(filter(None, [assumed, reason]))
    return capacity
