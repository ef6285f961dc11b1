"""Is the limit met, is the required rate met, and how many units does it take?"""

from collections.abc import Sequence

from .. import units
from ..charts import THROUGHPUT_AXIS, DotChart
from ..document import Answer, Tone
from ..grouping import group_by
from ..labels import level_label, series_label, setup_label
from ..matching import nearest_baseline
from ..model import Capacity
from ..sections.capacities import capacity_dot, capacity_speed
from ..study import Study
from .wording import Names, Reply, bounds_legend, dot_chart, ends, kinds, within

_WHY_MORE = {"client": "This machine could not keep up, so it may carry more.",
             "load-limit": "No heavier load was shown to be too much, so it may carry more."}


def _carried(capacity: Capacity) -> str:
    return (("at least " if capacity.is_lower_bound else "")
            + units.requests_a_second(units.rounded_down(capacity.throughput or 0)))


def _missed_every_load(capacity: Capacity) -> bool:
    """And not merely for want of requests, or through this machine's fault."""
    return capacity.throughput is None and not capacity.is_lower_bound and all(
        verdict.blames_source for verdict in capacity.verdicts.values())


def _units_sentence(own: Sequence[Capacity]) -> str:
    """For the kind of request that needs the most. Empty if one unit will plainly do."""
    if not all(each.units_needed for each in own):
        return ""
    most = max(own, key=lambda each: (each.units_needed, not each.fewer_units_may_do))
    if most.units_needed == 1:
        return ""
    extras = units.listed([text for text, applies in (
        (f"{100 * most.headroom:g}% headroom", most.headroom),
        (units.counted(most.spares, "spare"), most.spares)) if applies])
    return (f" You need {'at most ' if most.fewer_units_may_do else ''}"
            f"{units.counted(most.units_needed or 0, 'unit')}"
            + (" for the slowest" if len({each.units_needed for each in own}) > 1 else "")
            + (f", counting {extras}." if extras else "."))


def _share(count: int, own: Sequence[Capacity]) -> str:
    is_one_setup = len({each.work for each in own}) == len(own)
    return kinds(count, len(own), "kinds of request" if is_one_setup else "cases")


def _required_headline(name: str, own: Sequence[Capacity]) -> tuple[str, Tone]:
    goal = "the required " + units.requests_a_second(own[0].required_rate or 0, units.exact)
    verdicts = [each.required_rate_verdict for each in own]
    if missed := verdicts.count("not-met"):
        return f"{name} alone falls short of {goal}{_share(missed, own)}.", "bad"
    if unknown := verdicts.count("unknown"):
        return f"It is not known whether {name} carries {goal}{_share(unknown, own)}.", "warn"
    return f"{name} carries {goal}{_share(len(own), own)}.", "good"


def _limit_headline(name: str, own: Sequence[Capacity]) -> tuple[str, Tone]:
    limit = own[0].limit
    if missed := sum(map(_missed_every_load, own)):
        return (f"{name} missed the limit of {limit} at every load{_share(missed, own)}."
                if limit.is_set else f"{name} carried no load{_share(missed, own)}."), "bad"
    if unmet := sum(each.throughput is None for each in own):
        return (f"{name} was not shown to meet the limit of {limit} at any load"
                f"{_share(unmet, own)}."), "warn"
    if not limit.is_set:
        return (f"{name} carries {'' if len(own) == 1 or own[0].is_lower_bound else 'at least '}"
                f"{_carried(own[0])}{_share(len(own), own)}."), ""
    if len(own) == 1:
        return f"{name} meets the limit of {limit}, and carries {_carried(own[0])}.", "good"
    return f"{name} meets the limit of {limit}{_share(len(own), own)}.", "good"


def _task(names: Names, capacity: Capacity) -> str:
    setup = setup_label(capacity.series.setup)
    return (names.task(capacity.work) if capacity.work else "") + (f" with {setup}" * bool(setup))


def _limit(study: Study, capacity: Capacity) -> str:
    has_own = capacity.work in study.sweeps and any(
        part.limits for sweep in study.sweeps[capacity.work]
        for part in sweep.points[0].rows[0].parts)
    return "within its parts' limits" if has_own else within(capacity.limit, capacity.work)


def _detail(study: Study, names: Names, capacity: Capacity) -> str:
    start = f"For {_task(names, capacity)}, "
    part = f" in {capacity.failed_part}" if capacity.failed_part else ""
    if capacity.throughput is None:
        why = capacity.note or {
            "errors": f"too many requests failed{part}", "latency": f"it was too slow{part}",
            "client": "this machine could not keep up"}.get(capacity.limited_by, "")
        return (f"{start}no load was shown to run {_limit(study, capacity)}"
                + (f": {why}." if why else "."))
    text = f"{start}it carries {_carried(capacity)}, {_limit(study, capacity)}."
    if capacity.people_supported is not None:
        text += (" That is enough for "
                 f"{units.exact(units.rounded_down(capacity.people_supported))} people.")
    return text


def _ceiling(capacity: Capacity) -> list[str]:
    """What stood in the way of more."""
    if capacity.throughput is None or not capacity.work:
        return []
    if capacity.is_lower_bound:
        return [_WHY_MORE[capacity.limited_by]]
    if not capacity.failed_level or not capacity.limit.is_set:
        return []
    what = "Too many requests failed" if capacity.limited_by == "errors" else "It was too slow"
    return [f"{what} at {level_label(capacity.work.load, capacity.failed_level)}"
            + (f", in {capacity.failed_part}." if capacity.failed_part else ".")]


def _against_baseline(study: Study, capacity: Capacity) -> list[str]:
    peers = {each.series: each for each in study.capacities_by_work[capacity.work]
             if each.limit == capacity.limit}
    nearest = nearest_baseline(capacity.series, study.results.in_order(peers))
    if nearest is None or nearest.source is capacity.series.source:
        return []
    speed = capacity_speed(capacity, peers[nearest])
    return [f"Against {series_label(nearest)}, that is {speed}."] if speed else []


def _answer(study: Study, names: Names, own: Sequence[Capacity]) -> Answer:
    own = sorted(own, key=lambda each: (each.throughput or 0, not _missed_every_load(each)))
    name = own[0].series.source.label
    headline, tone = (_required_headline if own[0].required_rate else _limit_headline)(name, own)
    headline += _units_sentence(own)
    failed = {case.work for case in study.failed
              if not case.work.is_part and case.series.source is own[0].series.source}
    if broken := len(failed - {each.work for each in own}):
        headline += f" That leaves out {units.counted(broken, 'kind')} of request that failed."
        tone = "warn" if tone == "good" else tone
    lowest, *highest = ends(own)
    return Answer(headline, [
        " ".join([_detail(study, names, lowest), *_ceiling(lowest),
                  *_against_baseline(study, lowest)]),
        *(_detail(study, names, each) for each in highest)], tone)


def _chart(names: Names, capacities: Sequence[Capacity]) -> DotChart | None:
    limit = capacities[0].limit
    shown = [each for each in capacities if each.limit == limit and each.throughput]
    goals = {each.required_rate for each in shown}
    goal = goals.pop() if len(goals) == 1 else None
    is_one_work = len({each.work for each in shown}) == 1
    dots = [capacity_dot(each, series_label(each.series) if is_one_work else names.row(each.work))
            for each in shown if each.work]
    return dot_chart(
        f"Capacity at {limit}", bounds_legend(dots), THROUGHPUT_AXIS, dots,
        (goal, f"required, {units.exact(goal)}/s") if goal else None)


def capacity(study: Study, names: Names) -> Reply:
    ours = [each for each in study.capacities if each.work and not each.work.is_part
            and not study.wrong_bytes.spoil(each.series.source, each.work)]
    if not ours:
        return Reply([])
    order = study.results.sources
    ours.sort(key=lambda each: (each.series.source.in_process, order.index(each.series.source)))
    groups = group_by(ours, lambda each: (each.series.source, each.limit, each.required_rate))
    answers = [_answer(study, names, own) for own in groups.values()]
    if len({limit for _, limit, _ in groups}) > 1:
        for answer, (_, limit, required) in zip(answers, groups):
            answer.headline = (f"At {limit}: " if required else "") + answer.headline
    return Reply(answers, _chart(names, ours))
