"""Is the service the bottleneck, or the HSM behind it?"""

from collections.abc import Sequence

from .. import units
from ..charts import THROUGHPUT_AXIS, Dot
from ..document import Answer
from ..grouping import distinct, group_by
from ..labels import series_label, setup_label
from ..model import Bottleneck
from ..study import Study
from .wording import Names, Reply, bounds_legend, dot_chart, kinds

_MOST_NAMED = 2
_HEADLINES = {
    "service": "The service is the bottleneck{kinds}: {service} gives out before {hsm} does.",
    "hsm": "The HSM is the bottleneck{kinds}: {service} carries about all that {hsm} can give.",
    "not-behind": "{service} outruns {hsm}{kinds}, so it does not ask that HSM for every request.",
}


def _headline(own: Sequence[Bottleneck]) -> str:
    pair = {"service": series_label(own[0].case.series), "hsm": own[0].hsm.source.label}
    by_work = [{each.gives_out_first for each in alike}
               for alike in group_by(own, lambda each: each.case.work).values()]
    verdicts = {each.gives_out_first for each in own} & _HEADLINES.keys()
    if not verdicts:
        return "It is not known whether {service} or {hsm} gives out first.".format(**pair)
    if any(len(found) > 1 for found in by_work) or len(verdicts) > 1:
        cause = ("how the service uses the HSM" if any(len(found) > 1 for found in by_work)
                 else "the kind of request")
        return "Whether {service} or {hsm} gives out first depends on ".format(**pair) + (
            f"{cause}.")
    return _HEADLINES[min(verdicts)].format(kinds=kinds(by_work.count(verdicts), len(by_work)),
                                            **pair)


def _answer(names: Names, own: Sequence[Bottleneck]) -> Answer:
    # One of each verdict comes before a second of any.
    named = distinct([*(alike[0] for alike in group_by(
        own, lambda each: each.gives_out_first).values()), *(
        each for each in own if each.hsm == own[0].hsm and each.summary != own[0].summary)])
    return Answer(_headline(own), [
        f"For {names.task(each.case.work)}"
        + (f", with {setup} on the HSM" if (setup := setup_label(each.hsm.setup)) else "")
        + f": {each.summary}" for each in named[:_MOST_NAMED]])


def bottleneck(study: Study, names: Names) -> Reply:
    every = study.results.bottlenecks
    pairs = group_by(every, lambda each: (each.case.series, each.hsm.source))
    dots = distinct(
        Dot(series, names.row(each.case.work), units.rounded_down(carried),
            (carried, high) if high and high > carried else None, high is None)
        for each in every for series, (carried, high) in zip((each.case.series, each.hsm),
                                                             each.ceilings) if carried)
    return Reply([_answer(names, own) for own in pairs.values()], dot_chart(
        "The service beside the HSM", bounds_legend(dots), THROUGHPUT_AXIS, dots))
