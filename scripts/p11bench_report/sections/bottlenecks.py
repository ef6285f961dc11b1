"""What each service adds to the HSM that may be behind it, and which gives out first."""

from ..document import Block, Bullets
from ..grouping import group_by
from ..labels import series_label, work_label
from ..study import Study


def bottlenecks(study: Study) -> list[Block]:
    pairs = group_by(study.results.bottlenecks, lambda each: (each.case.series, each.hsm))
    return [Bullets(f"{series_label(service)} against {series_label(hsm)}, if that HSM is the one "
                    "behind it", [f"{work_label(each.case.work)}: {each.summary}" for each in own])
            for (service, hsm), own in pairs.items()]
