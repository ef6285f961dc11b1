"""Tells a slow creep, or a lasting drop, from the scatter between runs.

docs/methods.md has the method. Each run counts once, whatever its own interval, since it is the
scatter between runs that a creep has to stand out from.
"""

import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy

from .intervals import Estimate, around, student_t

FEWEST_RUNS = 3
_LEAST_DEVIATION = 0.005  # No two runs agree more closely, except by luck.
_MOST_BORROWED_FREEDOM = 4


class Course(Enum):
    CREEP = "CREEP"
    DROP = "DROP"
    FAILING = "NOW FAILING"
    INCONCLUSIVE = "inconclusive"
    IMPROVED = "improved"
    UNCHANGED = "within threshold"
    TOO_FEW_RUNS = "too few runs"

    @property
    def is_flagged(self) -> bool:
        return self in (Course.CREEP, Course.DROP, Course.FAILING)


class Trend(NamedTuple):
    course: Course
    ratio: Estimate  # The latest level over the first.
    step_at: int = 0  # The first run at the new level, if it changed at once.
    scatter: float = 0  # Half the 95% interval of one run's logarithm.
    since: int = 0  # The first run that counts, if the ones before an improvement do not.


class _Fit(NamedTuple):
    """Of the logarithms, to a line or to a step."""

    step_at: int
    change: float
    error: float
    deviation: float
    own_variance: float


def _fits(histories: Sequence[Sequence[float]], borrowed: float) -> list[list[_Fit]]:
    """For each history: a line, and then a step before each run but the first."""
    count = len(histories[0])
    places = numpy.arange(count)
    shapes = numpy.vstack([places / (count - 1), places >= places[1:, None]])
    shapes -= shapes.mean(axis=1, keepdims=True)
    logarithms = numpy.log(histories)
    logarithms -= logarithms.mean(axis=1, keepdims=True)
    spreads = (shapes ** 2).sum(axis=1)
    changes = logarithms @ shapes.T / spreads
    variances = ((logarithms ** 2).sum(axis=1, keepdims=True) - changes ** 2 * spreads) / (
        count - 2)
    # A few runs say little of a figure's scatter, so its fellows' counts for something too.
    deviations = numpy.sqrt(numpy.maximum(
        ((count - 2) * variances + borrowed * variances.mean(axis=0)) / (count - 2 + borrowed),
        _LEAST_DEVIATION ** 2))
    return [[_Fit(index, *each) for index, each in enumerate(zip(*own))] for own in zip(*(
        table.tolist() for table in (changes, deviations / numpy.sqrt(spreads), deviations,
                                     variances)))]


def trends(histories: Sequence[Sequence[float]], higher_is_better: bool, threshold: float,
           chance: float) -> list[Trend]:
    """Each history is one figure of one source, in the same runs.

    `chance` is how often a figure that never changed may be flagged.
    """
    count = len(histories[0])
    if count < FEWEST_RUNS:
        return [Trend(Course.TOO_FEW_RUNS, Estimate(each[-1] / each[0])) for each in histories]
    borrowed = min(_MOST_BORROWED_FREEDOM, (len(histories) - 1) / 8)
    usual, for_line, for_step = (student_t(count - 2 + borrowed, 1 - risk)
                                 for risk in (0.05, chance / 2, chance / 2 / (count - 1)))
    sign = -1 if higher_is_better else 1
    found = []
    for history, fits in zip(histories, _fits(histories, borrowed)):
        shown = [fit for fit in fits
                 if abs(fit.change) > (for_step if fit.step_at else for_line) * fit.error]
        fit = min(shown, key=lambda each: each.own_variance, default=fits[0])
        ratio = math.exp(fit.change)
        interval = around(ratio, usual * fit.error)
        slowdown = round(sign * (ratio - 1), 9)
        if shown and abs(slowdown) > threshold:
            course = (Course.IMPROVED if slowdown < 0 else Course.DROP if fit.step_at
                      else Course.CREEP)
        elif max(sign * (end - 1) for end in interval) > threshold:
            course = Course.INCONCLUSIVE
        else:
            course = Course.UNCHANGED
        trend = Trend(course, Estimate(ratio, interval), fit.step_at, usual * fit.deviation)
        # An upgrade must not hide a slowdown that came after it.
        step = min(fits[1:], key=lambda each: each.own_variance)
        if not course.is_flagged and sign * math.expm1(step.change) < -threshold:
            (later,) = trends([history[step.step_at:]], higher_is_better, threshold, chance / count)
            if later.course.is_flagged:
                trend = later._replace(step_at=step.step_at + later.step_at,
                                       since=step.step_at + later.since)
        found.append(trend)
    return found
