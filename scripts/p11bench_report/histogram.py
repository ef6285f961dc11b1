"""Latency histograms as the results file stores them."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from itertools import accumulate

Bucket = tuple[float, float, int]  # low_us <= t < high_us, count


def enough_samples(count: float, percent: Fraction) -> bool:
    """A percentile p needs 1 / (1 - p) samples."""
    return int(count) * (100 - percent) >= 100


class Histogram:
    """Buckets in any order; equal ones add up, which is how repetitions merge."""

    def __init__(self, buckets: Iterable[Bucket]) -> None:
        counts: Counter[tuple[float, float]] = Counter()
        for low, high, count in buckets:
            counts[low, high] += count
        self.buckets = [(low, high, count) for (low, high), count in sorted(counts.items())]
        self._running_totals = list(accumulate(count for _, _, count in self.buckets))
        self.total = self._running_totals[-1] if self.buckets else 0

    def reaching_above(self, limit_us: float) -> int:
        return sum(count for _, high, count in self.buckets if high > limit_us)

    def percentile(self, percent: Fraction) -> float | None:
        """The middle of the bucket of the nearest-rank sample; None with too few samples."""
        if not enough_samples(self.total, percent):
            return None
        rank = math.ceil(self.total * percent / 100)
        low, high, _ = self.buckets[bisect_left(self._running_totals, rank)]
        return (low + high) / 2
