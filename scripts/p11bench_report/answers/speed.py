"""How much slower is one source than another, and what time does it add?"""

from collections.abc import Sequence
from itertools import combinations

from .. import units, words
from ..charts import Axis, Dot, DotChart
from ..contrasts import Contrast, contrasts
from ..document import Answer
from ..grouping import distinct, group_by
from ..identity import Series
from ..intervals import Estimate
from ..labels import key_storage_label, series_label
from ..precision import earned_digits
from ..study import Study
from .clients import scalings
from .wording import Names, Reply, dot_chart, ends, request_at

_WITHHELD = {
    "paced": "the load set the pace for one of them or both",
    "no-shared-load": "they have no load in common",
    "client-paused": "this machine was paused",
}
_Speeds = Sequence[tuple[Contrast, Estimate]]


def sound_contrasts(study: Study) -> list[Contrast]:
    return [each for each in contrasts(study).values() if not any(
        study.wrong_bytes.spoil(sweep.series.source, sweep.work)
        for sweep in (each.sweep, each.baseline))]


def _ranked(own: Sequence[Contrast]) -> _Speeds:
    """The slowest first."""
    return sorted(((each, each.speed) for each in own if each.speed),
                  key=lambda each: each[1].value)


def _shown(speeds: _Speeds) -> _Speeds:
    return [(contrast, speed) for contrast, speed in speeds if contrast.is_clear(speed)]


def _one_range(shown: _Speeds) -> str:
    """The words for all of them together, if the worst cannot be told from the best."""
    if len({words.speed(speed) for _, speed in shown}) == 1:
        return words.speed(shown[0][1])
    intervals = [speed.interval for _, speed in shown if speed.interval]
    if len(intervals) < len(shown) or intervals[0][1] < intervals[-1][0]:
        return ""
    whole = Estimate(shown[0][1].value, (min(low for low, _ in intervals),
                                         max(high for _, high in intervals)))
    return words.speed(whole) if words.shows_difference(whole) else ""


def _headline(ours: str, theirs: str, speeds: _Speeds) -> str:
    shown = _shown(speeds)
    if not shown:
        return f"No clear difference in throughput was found between {ours} and {theirs}."
    together = _one_range(shown)
    first = together or words.speed(shown[0][1])
    start = f"{ours} is {first} {'as' if first.endswith('as fast') else 'than'} {theirs}"
    start += "" if together else f" at worst, and {words.speed(shown[-1][1])} at best"
    if len(shown) == len(speeds):
        return f"{start}."
    return (f"For {len(shown)} of {len(speeds)} kinds of request, {start}. No clear difference "
            f"was found for the {'other' if len(speeds) - len(shown) == 1 else 'others'}.")


def _peak_sentences(names: Names, speeds: _Speeds) -> list[str]:
    shown = _shown(speeds)
    storage = " or ".join(distinct(key_storage_label(each.sweep.series, each.sweep.work)
                                   for each, _ in speeds if each.sweep.series.setup.key_storage))
    worst, *best = (each for each, _ in ends(shown) or speeds[:1])
    ours, theirs = (units.requests_a_second(point.throughput, earned_digits(point))
                    for point in worst.peaks)
    basis = ("The comparison is of peak throughput" + (f" with {storage}" if storage else "")
             + (f", over {len(speeds)} kinds of request." if len(speeds) > 1 else "."))
    reach = [max(speed.interval[1], 1 / speed.interval[0]) for _, speed in speeds if speed.interval]
    if not shown and len(reach) == len(speeds):
        basis += f" Any difference is within {words.margin(max(reach))}."
    task, figures = names.task(worst.sweep.work), f"{ours} against {theirs.partition(' req')[0]}"
    if best and not _one_range(shown):
        return [basis, f"The worst is {task}, at {figures}. The best is "
                       f"{names.task(best[0].sweep.work)}."]
    return [f"{basis} For {task}, it is {figures}."]


def _added(names: Names, own: Sequence[Contrast]) -> tuple[str, list[str]]:
    """A sentence for the headline, and any more detail."""
    timed = group_by(((each, each.added_us) for each in own if each.added_us),
                     lambda each: request_at(each[0].sweep.work.load,
                                             each[0].lightest[0].case.level))
    if not timed:
        return "", []
    what, every = max(timed.items(), key=lambda each: len(each[1]))
    added = sorted((each for each in every if each[0].is_clear(each[0].time_ratio)
                    and words.is_beyond_zero(each[1])), key=lambda each: each[1].value)
    if not added:
        return f"It adds no time that could be measured to {what}.", []
    # The time that it adds is the buyer's risk, so that leads wherever there is any.
    adds = added[-1][1].value > 0
    most = words.added_milliseconds(added[-1 if adds else 0][1])
    target = f"{'to' if adds else 'on'} {what}"
    if len(added) == len(every) and {words.added_milliseconds(time) for _, time in added} == {most}:
        return f"It {most} {target}.", []
    each_end = " and ".join(f"{words.added_milliseconds(time)} for {names.task(each.sweep.work)}"
                            for each, time in ends(added))
    return (f"It {most.replace(' ', ' up to ' if 'about' in most else ' as much as ', 1)} {target}"
            + (", but saves time on some." if adds and added[0][1].value < 0 else "."),
            [f"It {each_end}."])


def _answer(names: Names, ours: Series, theirs: Series, own: Sequence[Contrast]) -> Answer:
    pair = names.who(ours), names.who(theirs)
    speeds, (added, added_details) = _ranked(own), _added(names, own)
    if not speeds:
        why = _WITHHELD.get(own[0].ratio.withheld, own[0].ratio.withheld)
        return Answer(f"Against {pair[1]}, {pair[0]}{added.removeprefix('It')}" if added else
                      f"This run does not show how {pair[0]} and {pair[1]} differ in speed.",
                      [*added_details, f"Their peak throughputs cannot be compared, since {why}."])
    left_out = len(own) - len(speeds)
    if not _shown(speeds):
        added = added.replace("It", pair[0], 1)
    elif _shown(speeds)[0][1].value > 1 and added.startswith("It adds") and " ms" in added:
        added = "It serves more at once, but" + added.removeprefix("It")
    return Answer(f"{_headline(*pair, speeds)} {added}".strip(), [
        *_peak_sentences(names, speeds), *added_details,
        *([f"{units.counted(left_out, 'more kind')} of request could not be compared."]
          if left_out else [])])


def _chart(names: Names, pairs: dict[tuple[Series, Series], list[Contrast]]) -> DotChart | None:
    """Against one baseline, so that the axis means one thing."""
    baseline = next((theirs for (_, theirs), own in pairs.items() if _ranked(own)), None)
    if baseline is None:
        return None
    shown = _ranked([each for (_, theirs), own in pairs.items() if theirs == baseline
                     for each in own])
    ours = distinct(contrast.sweep.series for contrast, _ in shown)
    return dot_chart(
        f"{series_label(ours[0])} against {series_label(baseline)}, at peak throughput"
        if len(ours) == 1 else f"Peak throughput against {series_label(baseline)}",
        "Each bar is a 95% interval." if any(speed.interval for _, speed in shown)
        else "These figures have no interval.",
        Axis("", "slowness"),
        [Dot(contrast.sweep.series, names.row(contrast.sweep.work), *words.inverse(speed),
             text=words.speed(speed)) for contrast, speed in shown], (1, ""))


def speed(study: Study, names: Names) -> Reply:
    told = {frozenset((each.case.series.source, each.hsm.source))
            for each in study.results.bottlenecks}
    told |= {frozenset(pair) for each in scalings(study)
             for pair in combinations((peak.case.series.source for peak in each.peaks), 2)}
    pairs = group_by((each for each in sound_contrasts(study)
                      if {each.sweep.series.source, each.baseline.series.source} not in told),
                     lambda each: (each.sweep.series, each.baseline.series))
    # Two devices are what a run with both is about. OpenSSL beside them is a yardstick.
    pairs = dict(sorted(pairs.items(), key=lambda each: (
        each[0][0].source.is_reference, each[0][0].source is each[0][1].source,
        each[0][0].source.in_process)))
    return Reply([_answer(names, *pair, own) for pair, own in pairs.items()], _chart(names, pairs))
