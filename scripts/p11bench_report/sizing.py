"""How many units a required rate needs, and the sentences that say so.

tests/data/boundary_cases.json holds this to the program's own numbers and words.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from .identity import Part
from .limits import Limit, percentile_name
from .model import Capacity
from .units import rounded_down, whole_duration

ASSUMPTION = "This assumes that units add up."
_UNSIZED = "No load was shown to meet the limit, so no number of units can be given."


def sized(capacity: Capacity, parts: Sequence[Part] = ()) -> Capacity:
    """With its sizing worked out from its throughput and its goals."""
    required, carried, high = capacity.required_rate, capacity.throughput, capacity.throughput_high
    if not required or not carried:
        return replace(capacity, units_needed=None, fewer_units_may_do=False,
                       sizing=_UNSIZED if required else "")
    headroom, spares = capacity.headroom, capacity.spares
    working = _units_for(required, headroom, carried)
    fewer_may_do = not high or _units_for(required, headroom, high) < working
    sentences = [
        f"One unit carries {'at least ' if high is None else ''}"
        f"{_grouped(rounded_down(carried))}/s of this traffic"
        f"{_within(capacity.limit, parts)}.",
        f"{_grouped(required)}/s" + (f" with {100 * headroom:g}% headroom" if headroom else "")
        + f" needs {'at most ' if fewer_may_do else ''}{working:,}"
        + (f", plus {spares} spare{'' if spares == 1 else 's'}." if spares else "."),
        ASSUMPTION]
    if capacity.limited_by == "cpu":
        sentences.append("The source computes on the client, so a unit is a machine like it.")
    elif capacity.series.source.details.get("high_availability") == "yes":
        sentences.append("The source is an HA group, so a unit is the whole group.")
    return replace(capacity, units_needed=working + spares, fewer_units_may_do=fewer_may_do,
                   sizing=" ".join(sentences))


def _units_for(required: float, headroom: float, throughput: float) -> int:
    # Nudged down, or 700 / (1000 x 0.7) could come to two.
    return math.ceil(required / (throughput * (1 - headroom)) * (1 - 1e-12))


def _grouped(number: float) -> str:
    return f"{Decimal(repr(number)).normalize():,f}"


def _within(limit: Limit, parts: Sequence[Part]) -> str:
    if not limit.is_set:
        return ""
    own = sum(bool(part.limits) for part in parts)
    if own and own == len(parts):
        return " within its parts' limits"
    return (f" within {percentile_name(limit.percent)} {' '.join(whole_duration(limit.latency_us))}"
            + (", or a part's own limit" if own else ""))
