"""How well one case's figures are known, and so how many digits they have earned."""

import math
from functools import partial
from statistics import fmean

from . import units
from .intervals import Interval, around, half_width, half_width_of_sum
from .model import THROUGHPUT, Point
from .pairing import bias_of, by_batch, has_turns_enough

_FEW_REQUESTS = 100


def log_half_width(point: Point, figure: str = THROUGHPUT) -> float | None:
    """Of the figure's 95% interval, from repetitions or else from turns. One window has none."""
    samples = point.samples(figure)
    if len(samples) > 1 and all(samples):
        return half_width(samples) / fmean(samples)
    if not has_turns_enough(point):
        return None
    return math.hypot(half_width_of_sum(by_batch(point, figure).influences(), 0.95),
                      bias_of(point))


def throughput_interval(point: Point) -> Interval | None:
    reach = log_half_width(point)
    return None if reach is None else around(point.throughput, reach)


def earned_digits(point: Point) -> units.Formatter:
    """The last digit is the one that the interval leaves in doubt."""
    reach = log_half_width(point)
    if reach is None:
        # This machine's speed wanders by several percent from one window to the next.
        is_rough = point.rows[0].computes_on_client or 0 < point.total("requests") < _FEW_REQUESTS
        return partial(units.significant, digits=2 if is_rough else 3)

    def digits(value: float) -> str:
        earned = (units.magnitude(value) - units.magnitude(value * reach) + 1
                  if value and reach else 3)
        # A leading 1 alone could be out by half.
        least = 2 if f"{value:.0e}"[0] in "12" else 1
        return units.significant(value, min(3, max(least, earned)))

    return digits
