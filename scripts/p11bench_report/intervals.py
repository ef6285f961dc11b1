"""Student-t intervals over repetitions, and over batches of turns."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import ndtri, stdtrit

Interval = tuple[float, float]


class Estimate(NamedTuple):
    """A figure, and its 95% interval if it has one."""

    value: float
    interval: Interval | None = None


def student_t(degrees_of_freedom: float, confidence: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + confidence) / 2))


def normal(confidence: float) -> float:
    """How many deviations either way hold that share of a normal distribution."""
    return float(ndtri((1 + confidence) / 2))


def half_width(samples: Sequence[float], confidence: float = 0.95) -> float:
    """Of the interval of the mean. Needs two samples."""
    return student_t(len(samples) - 1, confidence) * stdev(samples) / math.sqrt(len(samples))


def around(ratio: float, log_half_width: float) -> Interval:
    factor = math.exp(min(log_half_width, 100))
    return ratio / factor, ratio * factor


class Quotient(NamedTuple):
    """A figure that is one total over another, by batch. `bias` is shared by every batch."""

    numerators: Sequence[float]
    denominators: Sequence[float]
    bias: float = 0

    def influences(self) -> list[float]:
        """How much each batch moved the figure's logarithm."""
        top, bottom = sum(self.numerators) or 1, sum(self.denominators) or 1
        return [numerator / top - denominator / bottom
                for numerator, denominator in zip(self.numerators, self.denominators)]


def half_width_of_sum(influences: Sequence[float], confidence: float) -> float:
    """Neighbours that stray together tell less than as many independent batches."""
    alone = sum(each ** 2 for each in influences)
    together = sum(first * second for first, second in zip(influences, influences[1:]))
    return (half_width(influences, confidence) * len(influences)
            * math.sqrt(1 + 2 * together / alone if together > 0 else 1))


def paired_half_width(ours: Quotient, theirs: Quotient, confidence: float = 0.95,
                      weights: tuple[float, float] = (1, 1)) -> float:
    """Of the logarithm of their ratio; or, weighted by the two figures, of their difference."""
    net = [weights[0] * our - weights[1] * their
           for our, their in zip(ours.influences(), theirs.influences())]
    bias = math.hypot(weights[0] * ours.bias, weights[1] * theirs.bias)
    return math.hypot(half_width_of_sum(net, confidence),
                      bias * normal(confidence) / normal(0.95))


def unpaired_half_width(sides: Sequence[Quotient], confidence: float = 0.95) -> float:
    """Welch's, for the logarithm of the ratio of two. Both biases are left out.

    A side of one batch is taken to scatter as much as the other side's batches do.
    """
    influences = [side.influences() for side in sides if len(side.numerators) > 1]
    terms = [stdev(each) ** 2 * len(each) for each in influences]
    variance = sum(terms)
    if variance == 0:
        return 0
    freedom = 1 / sum((term / variance) ** 2 / (len(each) - 1)
                      for term, each in zip(terms, influences))
    if len(influences) == 1:
        variance *= len(influences[0]) + 1
    return student_t(freedom, confidence) * math.sqrt(variance)


def relative_deviation(samples: Sequence[float]) -> float:
    return stdev(samples) / (fmean(samples) or 1)
