"""Which figures are like for like, and what still differs between them."""

from collections.abc import Sequence

from . import units
from .grouping import distinct
from .identity import Series, Setup, setup_order
from .model import Point

_VARIANT_NAMES = {"oaep_hash": "OAEP hash", "gcm_iv": "GCM IV", "operate": "a visit's operation"}


def compatible(one: Setup, other: Setup) -> bool:
    """True if they agree on every field that both have."""
    return all(mine == theirs or mine in ("", None) or theirs in ("", None)
               for mine, theirs in zip(one, other))


def nearest_baseline(series: Series, measured: Sequence[Series]) -> Series | None:
    """The first source's setup that is most like that of `series`; None for the baseline itself.

    The first source's other setups are held against its own first, to show what they cost.
    """
    first = measured[0]
    if series.source is first.source:
        return None if series == first else first
    return min((each for each in measured if each.source is first.source), key=lambda each: (
        not compatible(series.setup, each.setup),
        sum(mine != theirs for mine, theirs in zip(series.setup, each.setup)),
        setup_order(each.setup)))


def variants(points: Sequence[Point]) -> dict[str, str]:
    values: dict[str, set[str]] = {}
    for point in points:
        for row in point.rows:
            for key, value in row.variant.items():
                values.setdefault(key, set()).add(value)
    return {key: " or ".join(sorted(found)) for key, found in values.items()}


def variant_name(key: str) -> str:
    return _VARIANT_NAMES.get(key, key.replace("_", " "))


def series_differences(series: Series, baseline: Series) -> list[str]:
    """Each reads 'ours against the baseline's'."""
    found = []
    if series.source.is_reference or baseline.source.is_reference:
        found.append("measured elsewhere")
    elif series.source.run.machine != baseline.source.run.machine:
        found.append("another machine")
    ours, theirs = series.setup, baseline.setup
    # A source that lacks a field is like the default; only a departure from it is flagged.
    has_service = series.source.is_service or baseline.source.is_service
    if not has_service and (ours.key_storage or "session") != (theirs.key_storage or "session"):
        found.append(f"{ours.key_storage or 'in-memory'} keys against "
                     f"{theirs.key_storage or 'in-memory'} keys")
    if (ours.key_lookup or "once") != (theirs.key_lookup or "once"):
        found.append(f"key lookup {ours.key_lookup or 'none'} against "
                     f"{theirs.key_lookup or 'none'}")
    if (ours.api or "classic") != (theirs.api or "classic"):
        found.append(f"{ours.api or 'classic'} API against "
                     + (f"{theirs.api} API" if theirs.api else "none"))
    if ours.processes != theirs.processes:
        found.append(f"{ours.processes} against {theirs.processes} processes")
    delays = [setup.added_rtt_us or 0 for setup in (ours, theirs)]
    if delays[0] != delays[1]:
        found.append("simulated round trip " + " against ".join(
            units.exact_duration(delay) if delay else "none" for delay in delays))
    return found


def variant_differences(points: Sequence[Point],
                        baseline: Sequence[Point]) -> list[str]:
    ours, theirs = variants(points), variants(baseline)
    found = [f"{variant_name(key)} {value} against {theirs[key]}"
             for key, value in ours.items() if theirs.get(key, value) != value]
    for which, side, other in (("", points, theirs), ("the baseline", baseline, ours)):
        found += distinct(
            f"{which or point.case.series.source.label} has {row.variant['key_storage']} keys "
            "unasked"
            for point in side for row in point.rows
            if "key_storage" in row.variant and "key_storage" not in other)
    return found


def row_differences(points: Sequence[Point], baseline: Sequence[Point]) -> list[str]:
    found = variant_differences(points, baseline)
    found += distinct(f"measured on a {point.disturbance.removeprefix('client-')} client"
                      for point in (*points, *baseline) if point.disturbance and not point.is_step)
    ranks = [max((point.ranks for point in side), default=0) for side in (points, baseline)]
    if all(ranks) and ranks[0] != ranks[1]:
        found.append(f"{units.counted(ranks[0], 'client')} against {ranks[1]}")
    return found
