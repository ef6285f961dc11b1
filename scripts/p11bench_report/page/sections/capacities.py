"""Capacity at each limit, ours and that of load tests made elsewhere."""

from __future__ import annotations

from collections.abc import Sequence

from ... import units
from ...charts.specs import THROUGHPUT_AXIS, Dot, dot_charts
from ...grouping import group_by
from ...results.findings import Capacity
from ...results.identity import Work
from ...results.labels import key_storage_label, level_label, series_label, work_label
from ...results.limits import Limit
from ...results.study import Study
from ..document import Band, Block, Bullets, Cell, Gallery, Section, Table, section
from .cells import ABSENT, byte_rate_notes, marked, series_cell, work_behind

_CAUSES = {"latency": "latency", "errors": "errors", "cpu": "this machine's cores",
           "client": "this machine", "load-limit": "the loads tried",
           "throughput": "the source's throughput", "process": "its library, in each process"}
_HEADINGS = ["Source", "Limited by", "Capacity", "Largest load", "Against baseline",
             "Required rate", "Units needed", "People supported"]


def _answer(capacity: Capacity) -> Cell:
    if not capacity.judged:
        return Cell("not judged")
    outages = units.counted(capacity.outages, "outage") if capacity.outages else ""
    if capacity.throughput is None and capacity.is_lower_bound and capacity.work:
        return Cell("no verdict", caution=outages, tone="warn")
    if capacity.throughput is None:
        return Cell("not met", caution=outages, tone="bad")
    text = ("≥ " if capacity.is_lower_bound else "") + units.rate(
        units.rounded_down(capacity.throughput))
    point = capacity.point
    bound = capacity.throughput if capacity.is_lower_bound else None
    notes = byte_rate_notes(point, bound) if point else []
    notes += ["searched"] if capacity.searched else []
    notes += [f"a {capacity.certainty} answer"] if capacity.certainty else []
    return Cell(marked(text, point) if point else text,
                ", ".join(notes + (work_behind(point) if point else [])), outages)


def _ratio(capacity: Capacity, peers: Sequence[Capacity]) -> Cell:
    if capacity.work is None or len(peers) == 1:
        return Cell()
    storage = key_storage_label(capacity.series, capacity.work)
    if not capacity.has_baseline:
        return Cell("baseline", storage)
    if capacity.ratio_text:
        return Cell(capacity.ratio_text, storage, "; ".join(capacity.cautions))
    are_bounds = all(peer.throughput for peer in peers)
    return Cell(ABSENT.text, "both are lower bounds" if are_bounds else "")


def _required_rate(capacity: Capacity) -> Cell:
    if capacity.required_rate is None:
        return Cell()
    goal = f"{units.exact(capacity.required_rate)}/s"
    if capacity.required_rate_verdict == "met":
        return Cell("met", goal, tone="good")
    if capacity.required_rate_verdict == "unknown":
        return Cell("unknown", goal, tone="warn")
    return Cell("not met", goal, tone="bad")


def _units_needed(capacity: Capacity) -> Cell:
    if capacity.units_needed is None:
        return ABSENT if capacity.sizing else Cell()
    extras = ([f"{100 * capacity.headroom:g}% headroom"] if capacity.headroom else []) + (
        [units.counted(capacity.spares, "spare")] if capacity.spares else [])
    return Cell(("≤ " if capacity.fewer_units_may_do else "") + units.exact(capacity.units_needed),
                f"with {units.listed(extras)}" if extras else "")


def _row(capacity: Capacity, peers: Sequence[Capacity]) -> list[Cell]:
    load = capacity.work.load if capacity.work else "users"
    people = Cell()
    if capacity.people_supported is not None and capacity.per_person_rate:
        people = Cell("≥ " * capacity.is_lower_bound + units.exact(capacity.people_supported),
                      f"at {units.exact(capacity.per_person_rate)}/s each")
    notes = [f"in {capacity.failed_part}" if capacity.failed_part else "",
             capacity.note if capacity.work else ""]
    return [
        series_cell(capacity.series),
        Cell(_CAUSES.get(capacity.limited_by, capacity.limited_by),
             "; ".join(filter(None, notes))),
        _answer(capacity),
        Cell(level_label(load, capacity.max_level),
             f"not met at {units.exact(capacity.failed_level)}" if capacity.failed_level else "")
        if capacity.max_level else ABSENT,
        _ratio(capacity, peers), _required_rate(capacity), _units_needed(capacity), people,
    ]


def capacity_dot(capacity: Capacity, row: str) -> Dot:
    """Its bar runs up to what the source was shown not to reach."""
    value, high = units.rounded_down(capacity.throughput or 0), capacity.throughput_high
    return Dot(capacity.series, row, value, (value, high) if high and high > value else None,
               capacity.is_lower_bound)


def _group_title(capacity: Capacity) -> str:
    if capacity.work:
        return work_label(capacity.work)
    note = f" ({capacity.note})" if capacity.note else ""
    return f"Measured elsewhere: {capacity.series.source.run.file_name}{note}"


def _at_limit(study: Study, limit: Limit, capacities: Sequence[Capacity]) -> list[Block]:
    groups: dict[tuple[Work | None, str], list[Capacity]] = group_by(
        capacities, lambda capacity: (capacity.work, _group_title(capacity)))
    bands, dots = [], []
    for (work, title), peers in groups.items():
        order = study.results.in_order(peer.series for peer in peers)
        peers.sort(key=lambda peer: order.index(peer.series))
        bands.append(Band(title, [_row(capacity, peers) for capacity in peers],
                          (work,) if work else ()))
        dots += [capacity_dot(peer, title if work else series_label(peer.series))
                 for peer in peers if peer.throughput and not (work and work.is_part)]
    charts = dot_charts(
        f"Capacity at {limit}", "The best throughput within the limit. Further right is better."
        + (" Some are lower bounds." if any(each.is_lower_bound for each in capacities) else ""),
        THROUGHPUT_AXIS, dots)
    return [Table(f"At {limit}", _HEADINGS, bands, text_columns=2).without_empty_columns(),
            Gallery(charts if len({dot.row for dot in dots}) > 1 else [])]


def _sizing(study: Study) -> list[Block]:
    """How many units the required rate needs, in the sentences of each capacity."""
    sized = sorted((each for each in study.capacities if each.sizing),
                   key=lambda each: study.results.sources.index(each.series.source))
    return [Bullets(f"Sizing for {work_label(work)}, at {limit}",
                    [f"{series_label(each.series)}: {each.sizing}" for each in own],
                    "" if all(each.units_needed for each in own) else "warn",
                    (work, *(each.series.source for each in own)))
            for (work, limit), own in group_by(sized, lambda each: (each.work, each.limit)).items()
            if work]


def capacities(study: Study) -> Section:
    by_limit = group_by(study.capacities, lambda capacity: capacity.limit)
    return section(
        "Capacity",
        "The best throughput among the loads that kept within the limit. Failed and overdue "
        "requests count as misses. ≥ marks a lower bound: the source may do more than it was "
        "asked to.",
        [*(block for limit, own in by_limit.items() for block in _at_limit(study, limit, own)),
         *_sizing(study)])
