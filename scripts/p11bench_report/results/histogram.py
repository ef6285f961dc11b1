"""Latency histograms as the results file stores them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

Bucket = tuple[float, float, int]  # low_us <= t < high_us, count


def _enough_samples(count: float, percent: Fraction) -> bool:
    """A percentile p needs 1 / (1 - p) samples."""
    return int(count) * (100 - percent) >= 100


class Histogram:
    """Buckets in any order; equal ones add up, which is how repetitions merge."""

    def __init__(self, buckets: Iterable[Bucket]) -> None:
        counts: Counter[tuple[float, float]] = Counter()
        for low, high, count in buckets:
            counts[low, high] += count
        self.buckets = [(low, high, count) for (low, high), count in sorted(counts.items())]
        self.total = sum(counts.values())

    def percentile(self, percent: Fraction,
                   unfinished: "Histogram | None" = None) -> float | None:
        """The middle of the bucket of the nearest-rank sample; None with too few samples.

        An unfinished request counts while it is older than the answer, which is then a lower bound.
        """
        ages = {(low, high): count for low, high, count in unfinished.buckets} if unfinished else {}
        done = {(low, high): count for low, high, count in self.buckets}
        within, total = 0, self.total + sum(ages.values())
        for bounds in sorted(done.keys() | ages.keys()):
            counted = total
            within += done.get(bounds, 0)
            total -= ages.get(bounds, 0)
            if within * 100 * percent.denominator >= total * percent.numerator:
                return sum(bounds) / 2 if _enough_samples(counted, percent) else None
        return None
