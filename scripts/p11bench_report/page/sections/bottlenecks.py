"""What each service adds to the HSM that may be behind it, and which gives out first."""

from ...grouping import group_by
from ...results.labels import series_label, work_label
from ...results.study import Study
from ..document import Bullets, Section, section


def bottlenecks(study: Study) -> Section:
    pairs = group_by(study.results.bottlenecks,
                     lambda each: (each.case.series, each.hsm, each.case.work.subject))
    return section(
        "The service or the HSM",
        "Each was given the same work by itself. To see which gives out first, one direct caller "
        "is timed on the HSM while the service is at its peak.",
        [Bullets(f"{series_label(service)} against {series_label(hsm)}",
                 [f"{work_label(each.case.work)}: {each.summary}" for each in own],
                 about=(service.source, hsm.source, own[0].case.work))
         for (service, hsm, _), own in pairs.items()])
