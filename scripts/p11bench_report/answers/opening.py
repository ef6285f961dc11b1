"""Puts the first screen together: the questions that the run asked, most pointed first."""

from ..claims import check_claims
from ..document import Opening
from ..identity import Series
from ..model import Sweep
from ..ratios import is_paced, peak_of
from ..study import Study
from .alerts import alerts
from .bottleneck import bottleneck
from .capacity import capacity
from .clients import clients, scalings
from .datasheet import datasheet
from .load_tests import load_tests
from .outages import outages, watched
from .peaks import peaks
from .speed import sound_contrasts, speed
from .trust import trust
from .wording import Names

_QUESTIONS = (outages, datasheet, bottleneck, capacity, load_tests, clients, speed)


def _unanswered(study: Study) -> list[Sweep]:
    """The sweeps of each series that no other answer speaks of."""
    told: set[Series] = {each.series for each in study.capacities}
    told |= {check.point.case.series for check in check_claims(study.results) if check.point}
    told |= {sweep.series for each in sound_contrasts(study) if each.speed
             for sweep in (each.sweep, each.baseline)}
    told |= {peak.case.series for each in scalings(study) for peak in each.peaks}
    timed = {window.case[:2] for windows in watched(study).values() for window in windows}
    return [sweep for work, sweeps in study.sweeps.items() for sweep in sweeps
            if sweep.by_level and not (work.is_part or sweep.series in told
                                       or (sweep.series, work) in timed and is_paced(peak_of(sweep))
                                       or study.wrong_bytes.spoil(sweep.series.source, work))]


def opening(study: Study) -> Opening:
    names = Names(study)
    replies = [question(study, names) for question in _QUESTIONS]
    replies.append(peaks(study, names, _unanswered(study)))
    return Opening(alerts(study), [answer for reply in replies for answer in reply.answers],
                   next((reply.chart for reply in replies if reply.chart), None),
                   trust(study, sound_contrasts(study)))
