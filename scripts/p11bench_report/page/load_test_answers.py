"""Did the load tests that were made elsewhere meet the limit?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .. import units
from ..charts.specs import THROUGHPUT_AXIS, Chart, small_dot_chart
from ..grouping import ends, group_by
from ..results.findings import Answer, Capacity
from ..results.limits import Limit
from ..results.study import Study
from .sections.capacities import capacity_dot

_KIND = "load-test"


def _outcome(capacity: Capacity) -> str:
    name = capacity.series.source.label
    if not capacity.judged:
        return f"{name} cannot be judged by the limit of {capacity.limit}."
    if not capacity.throughput:
        why = ", since too many requests failed" if capacity.limited_by == "errors" else ""
        return f"{name} did not meet the limit of {capacity.limit}{why}."
    return (f"{name} carried {'at least ' if capacity.is_lower_bound else ''}"
            f"{units.requests_a_second(units.rounded_down(capacity.throughput))}, "
            f"with {float(capacity.limit.percent):.12g}% of requests done within "
            f"{units.exact_duration(capacity.limit.latency_us)}.")


def _notes(own: Sequence[Capacity]) -> list[str]:
    """The most common first."""
    counts = Counter(each.note for each in own if each.note)
    return [f"{note[:1].upper()}{note[1:]}." if count == len(own)
            else f"For {count} of them: {note}." for note, count in counts.most_common()]


def _answer(limit: Limit, own: Sequence[Capacity]) -> Answer:
    met = sum(bool(each.throughput) for each in own)
    judged = sum(each.judged for each in own)
    if len(own) == 1:
        return Answer(_KIND, _outcome(own[0]), _notes(own),
                      "good" if met else "bad" if judged else "warn")
    ranked = sorted(own, key=lambda each: (not each.judged, -(each.throughput or 0)))
    share = f"{met} of the {len(own)}" if met < len(own) else "Both" if met == 2 else f"All {met}"
    return Answer(
        _KIND, f"{share} load tests from elsewhere met the limit of {limit} at some load"
        + (f", and {len(own) - judged} cannot be judged by it." if judged < len(own) else "."),
        [*map(_outcome, ends(ranked[:judged] or ranked)), *_notes(own)[:1]])


def _by_limit(study: Study) -> dict[Limit, list[Capacity]]:
    return group_by(study.capacities_by_work.get(None, []), lambda each: each.limit)


def load_test_answers(study: Study) -> list[Answer]:
    if study.results.load_tests and not _by_limit(study):
        return [Answer(
            _KIND, "The load tests from elsewhere were not judged, since no limit was given.",
            ["Add one, as in --slo=p90:250ms, to see what each carries within it."], "warn")]
    return [_answer(*each) for each in _by_limit(study).items()]


def load_test_chart(study: Study, _: Sequence[Answer]) -> Chart | None:
    if not _by_limit(study):
        return None
    limit, first = next(iter(_by_limit(study).items()))
    return small_dot_chart(
        f"Capacity at {limit}", "These figures are their authors', and have no interval.",
        THROUGHPUT_AXIS, [capacity_dot(each, each.series.source.label) for each in sorted(
            first, key=lambda each: -(each.throughput or 0)) if each.throughput])
