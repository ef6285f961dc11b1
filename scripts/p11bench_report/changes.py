"""How sure a change between two cases is, whether or not they were measured side by side."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from statistics import fmean, median
from typing import NamedTuple

from .identity import Source
from .intervals import (Estimate, Quotient, around, half_width_of_sum, normal, paired_half_width,
                        relative_deviation, unpaired_half_width)
from .model import STORED_PERCENTILES, THROUGHPUT, TIME, Point, Results
from .pairing import (BATCHED, bias_of, by_batch, by_repetition, difference_of, has_true_time,
                      has_turns_enough, paired, turns_pair_up)
from .results_file import RATES

_UNKNOWN_DRIFT = 0.03
_PERCENTS = {figure: percent for percent, figure in STORED_PERCENTILES.items()}


class Change(NamedTuple):
    """NEW's figure over BASE's. `log_half_width` takes a confidence; a single run has none."""

    ratio: float
    log_half_width: Callable[[float], float] | None = None
    is_paired: bool = False

    def at(self, confidence: float) -> Estimate:
        if self.log_half_width is None:
            return Estimate(self.ratio)
        return Estimate(self.ratio, around(self.ratio, self.log_half_width(confidence)))


class Drift:
    """How far each source's figures may move from one run to the next, as a deviation.

    A run shows only the quicker part of that, as the wandering of its throughput within cases.
    """

    def __init__(self, *sides: Results) -> None:
        self._points = [point for side in sides for point in side.points
                        if not (point.is_step or point.case.work.is_part)]
        self._wandering = cache(self._wandering_of)

    def between(self, base: Point, new: Point) -> float:
        known = [self._of(point) for point in (base, new)]
        # A single window shows no wandering, and is taken to have the other side's.
        fallback = max(each or 0 for each in known)
        return math.hypot(*(each or fallback for each in known))

    def _of(self, point: Point) -> float | None:
        computes = point.rows[0].computes_on_client
        wandering = self._wandering(point.case.series.source, computes)
        if wandering is None:
            return None
        # A device's scatter is mostly chance, which averages away. This machine's moods last.
        return max(0.03, 1.5 * wandering) if computes else max(0.005, 0.5 * wandering)

    def _wandering_of(self, source: Source, computes: bool) -> float | None:
        deviations = []
        for point in self._points:
            if point.case.series.source is not source or (
                    point.rows[0].computes_on_client != computes):
                continue
            if has_turns_enough(point):
                deviations.append(relative_deviation([
                    batch.requests / batch.window_us for row in point.rows
                    for batch in row.batches]))
            elif len(point.rows) > 1:
                deviations.append(relative_deviation(point.samples(THROUGHPUT)))
        if not deviations:
            return None
        # The machine's noisy spells are what moves a figure; a device's odd case is not.
        return math.sqrt(fmean(one ** 2 for one in deviations)) if computes else median(deviations)


def _slower_shares(point: Point, figure: str) -> list[float]:
    """How much each batch moved the share of requests that are slower than a percentile."""
    index = list(_PERCENTS).index(figure)
    batches = [batch for row in point.rows for batch in row.batches]
    requests = sum(batch.requests for batch in batches) or 1
    share = sum(batch.slower[index] for batch in batches) / requests
    return [(batch.slower[index] - share * batch.requests) / requests for batch in batches]


def _percentile_reach(point: Point, figure: str, share: float) -> float:
    """How far the percentile's logarithm moves if that share of the requests changes sides."""
    latencies = point.latencies
    if not latencies.total:
        return 0
    percent = _PERCENTS[figure]
    shift = 100 * Fraction(max(share, 1 / latencies.total))
    low, middle, high = (latencies.at_rank(each) for each in (
        percent - shift, percent, percent + shift))
    return math.log(max(high / middle, middle / low))


def _percentile_half_width(base: Point, new: Point, figure: str, confidence: float,
                           in_pairs: bool) -> float:
    """Woodruff's way, which also holds where a percentile jumps between two groups of times."""
    shares = [_slower_shares(point, figure) for point in (base, new)]
    if in_pairs:
        shares = [[ours - theirs for ours, theirs in zip(*shares)]]
    usual, asked = (math.hypot(*(half_width_of_sum(each, level) for each in shares))
                    for level in (0.95, confidence))
    # Scaled from 95%, or a high confidence would reach the one slowest request and show nothing.
    reach = max(_percentile_reach(point, figure, usual) for point in (base, new))
    return reach * asked / usual if usual else reach


def _scatter(point: Point, figure: str) -> Quotient:
    if len(point.rows) == 1 and has_turns_enough(point):
        return by_batch(point, figure if figure in BATCHED else THROUGHPUT)
    return by_repetition(point, figure)


def change_of(base: Point, new: Point, figure: str, drift: Drift) -> Change:
    ratio = fmean(new.samples(figure)) / fmean(base.samples(figure))
    if figure in _PERCENTS and turns_pair_up(new, base):
        rates = by_batch(new, THROUGHPUT), by_batch(base, THROUGHPUT)
        return Change(ratio, lambda confidence: math.hypot(
            paired_half_width(*rates, confidence),
            _percentile_half_width(base, new, figure, confidence, True)), True)
    if pair := paired(new, base, figure):
        return Change(ratio, partial(paired_half_width, *pair), True)
    if not any(len(point.rows) > 1 or point.rows[0].batches for point in (base, new)):
        return Change(ratio)
    sides = [_scatter(point, figure) for point in (base, new)]
    by_turns = figure in _PERCENTS and all(
        len(point.rows) == 1 and has_turns_enough(point) for point in (base, new))
    # Turns too few to show any wandering leave only a guess at it.
    deviation = math.hypot(drift.between(base, new) or _UNKNOWN_DRIFT,
                           math.hypot(bias_of(base), bias_of(new)) / normal(0.95))
    return Change(ratio, lambda confidence: math.hypot(
        unpaired_half_width(sides, confidence), normal(confidence) * deviation,
        _percentile_half_width(base, new, figure, confidence, False) if by_turns else 0))


def added_time(base: Point, new: Point, metric: str, drift: Drift) -> Estimate | None:
    """To a burst or a request, by the time that goes with `metric`."""
    figure = TIME if metric in RATES else metric
    if figure not in BATCHED or not all(
            any(point.samples(figure)) and has_true_time(point, figure)
            for point in (base, new)):
        return None
    change = change_of(base, new, figure, drift)
    if change.is_paired or not change.log_half_width:
        return difference_of(new, base, figure)
    before, after = fmean(base.samples(figure)), fmean(new.samples(figure))
    half = max(before, after) * change.log_half_width(0.95)
    return Estimate(after - before, (after - before - half, after - before + half))
