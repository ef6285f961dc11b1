"""Student-t intervals over repetitions."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit


class Change(NamedTuple):
    """A relative change of the mean (0.1 is 10% more), and its 95% interval if there is one."""

    estimate: float
    interval: tuple[float, float] | None


def _student_t(degrees_of_freedom: float, confidence: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + confidence) / 2))


def half_width(samples: Sequence[float], confidence: float = 0.95) -> float:
    """Of the interval of the mean. Needs two samples."""
    return _student_t(len(samples) - 1, confidence) * stdev(samples) / math.sqrt(len(samples))


def relative_change(base: Sequence[float], new: Sequence[float]) -> Change:
    """Welch's interval for the logarithm of the ratio of two positive means.

    A single run is taken to scatter as much as the other side's repetitions do.
    """
    ratio = fmean(new) / fmean(base)
    repeated = [samples for samples in (base, new) if len(samples) > 1]
    if not repeated:
        return Change(ratio - 1, None)
    terms = [(stdev(samples) / fmean(samples)) ** 2 / len(samples) for samples in repeated]
    variance = sum(terms)
    if variance == 0:
        return Change(ratio - 1, (ratio - 1, ratio - 1))
    freedom = 1 / sum((term / variance) ** 2 / (len(samples) - 1)
                      for term, samples in zip(terms, repeated))
    if len(repeated) == 1:
        variance *= len(repeated[0]) + 1
    factor = math.exp(_student_t(freedom, 0.95) * math.sqrt(variance))
    return Change(ratio - 1, (ratio / factor - 1, ratio * factor - 1))
