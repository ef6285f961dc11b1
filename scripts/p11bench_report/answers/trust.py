"""How far the answers can be trusted: each cause once, however many cases it touched."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from .. import units
from ..causes import is_of_setup
from ..contrasts import Contrast
from ..document import Paragraph
from ..grouping import distinct, group_by
from ..identity import Source
from ..model import Point
from ..sections.notices import warned
from ..study import Study
from .outages import watched

_MOST_NAMES = 3
_BUSY = ("Something else was using this machine in {cases}, so {who} may be faster than shown. "
         "Measure again when it is quiet.")
_BACKLOG = ("In {cases}, {who} had not settled or fell behind the load, so latency there would "
            "grow if the load went on.")
# By a warning's code. Failed requests and outages are told of above, and not again.
_WARNINGS = {
    "errors": "", "outage": "", "window-extended": "",
    "client-busy": _BUSY, "client-paused": _BUSY, "not-steady": _BACKLOG, "overdue": _BACKLOG,
    "client-saturated": "This machine ran out of processor time in {cases}, so {who} may be "
                        "faster than shown. Use a larger machine, or several.",
    "drift": "Speed changed during {cases} on {who}, so those figures are an average of faster "
             "and slower spells.",
    "fewer-workers": "In {cases}, requests queued on this machine for a session or a worker of "
                     "{who}, and that wait is in their latency.",
    "sessions-opened": "In {cases}, requests waited for {who} to open more sessions, and that "
                       "wait is in their latency.",
    "max-rate": "--max_rate held the load back in {cases}, so {who} may be faster than shown.",
    "throttled": "{who} refused requests as too many in {cases}, so those figures show its quota "
                 "and not its speed.",
    "reconnected": "{who} closed connections in {cases}, and opening them again is in the latency.",
    "out-of-step": "In {cases}, the processes did not all load {who} at the same time.",
    "off-mix": "In {cases} on {who}, the mix strayed from its weights. A longer --duration helps.",
    "unbroken": "{who} behaves differently after a rest, so it was measured apart from the other "
                "sources in {cases}.",
    "imprecise": "The precision that was asked for was not reached in {cases} on {who}.",
    "harness-floor": "In {cases} on {who}, p11bench's own work is over a tenth of the latency, so "
                     "the source is somewhat faster than shown.",
    "few-samples": "In {cases}, the highest percentiles are left out for want of requests.",
}
_THREADS = ("{who} ran up to {threads} threads on this machine's {cores}. Under such loads its "
            "latency is mostly a wait for a core.")


def named(sources: Iterable[Source]) -> str:
    """Several files' sources of one name go by that name."""
    names = [own[0].label if len(own) == 1 else name
             for name, own in group_by(distinct(sources), lambda each: each.name).items()]
    return (units.listed(names) if len(names) <= _MOST_NAMES
            else units.counted(len(names), "source"))


def _form(point: Point, code: str, message: str) -> str:
    if code == "client-saturated" and is_of_setup(point, code):
        return _THREADS
    # A later version may know a warning that this one does not.
    return _WARNINGS.get(code, "In {cases} on {who}: "
                         + message.replace("{", "{{").replace("}", "}}"))


def _is_answered(study: Study, point: Point, code: str) -> bool:
    """The backlog of an outage, or of a load that is too much, is what an answer reports.

    A search's answer rests only on the two loads that it lies between.
    """
    if point.outages:
        return code in ("fewer-workers", "sessions-opened", "overdue", "reconnected")
    series, work, level = point.case
    own = [each for each in study.capacities_by_work.get(work, []) if each.series == series]
    if point.rows[0].search and own and all(
            each.max_level and not each.is_lower_bound
            and level not in (each.max_level, each.failed_level) for each in own):
        return True
    return code in ("not-steady", "overdue") and any(
        each.failed_level and level >= each.failed_level for each in own)


def _warning_notes(study: Study) -> list[Paragraph]:
    """Those that put figures in doubt come before those on the set-up."""
    struck = [(is_of_setup(point, code), _form(point, code, message), point)
              for point in warned(study) for row in point.rows
              for code, message in row.warnings.items() if not _is_answered(study, point, code)]
    notes = []
    for (is_note, form), own in group_by(sorted(struck, key=lambda each: each[0]),
                                         lambda each: each[:2]).items():
        points = distinct(point for _, _, point in own)
        cases = units.counted(study.parts.count_cases([point.case for point in points]), "case")
        text = form.format(
            cases=cases if is_note else f"{cases} (†)",
            who=named(point.case.series.source for point in points),
            threads=units.exact(max(max(point.samples("workers"), default=0) for point in points)),
            cores=f"{points[0].run.context.get('usable_cores', '')} cores".strip())
        notes += [Paragraph(text, "" if is_note else "warn")] if text else []
    return notes


def _gaps(study: Study) -> list[str]:
    skipped = study.results.skipped
    cut = sum(window.is_partial and not window.case.work.is_part for window in study.windows)
    rough = [each.series.source for each in study.capacities if each.certainty == "rough"]
    return [text for text, applies in (
        (f"{named(each.case.series.source for each in skipped)} could not run "
         f"{units.counted(study.parts.count_cases(study.skipped), 'case')}, which the answers "
         "leave out.", skipped),
        (f"{units.counted(cut, 'measurement')} {'was' if cut == 1 else 'were'} cut short, and so "
         "neither judged nor compared.", cut),
        (f"The capacity of {named(rough)} is rough, since runs near it disagreed or missed the "
         "limit only narrowly.", rough)) if applies]


def _unlike(compared: Sequence[Contrast]) -> list[str]:
    """Between two set-ups of one source, the difference is the point."""
    counts = Counter(caution for each in compared for caution in distinct(each.cautions)
                     if each.sweep.series.source is not each.baseline.series.source
                     and not caution.startswith(("measured on a", "measured elsewhere")))
    found = [caution + (f" (in {count} of {len(compared)})" if count < len(compared) else "")
             for caution, count in counts.items()]
    return [f"The comparison is not quite like for like: {'; '.join(found)}."] if found else []


def setup_notes(study: Study) -> list[str]:
    results = study.results
    series = distinct(point.case.series for point in results.points)
    computes = {source: {point.rows[0].computes_on_client for point in own} for source, own
                in group_by(results.points, lambda point: point.case.series.source).items()}
    soft = [each for each, found in computes.items()
            if found == {True} and each.details.get("hardware") == "no"]
    on_client = [each for each, found in computes.items()
                 if True in found and "hardware" in each.details and each not in soft]
    modest = [each for each in results.sources
              if each.details.get("hardware") == "no" and each not in soft]
    delayed = [each.source for each in series if each.setup.added_rtt_us]
    elsewhere = [run.file_name for run in results.runs if "p11bench_schema" not in run.context]
    sized = [each for each in study.capacities if (each.units_needed or 0) > 1]
    return [text for text, applies in (
        (f"The work of {named(soft)} is done in software on this machine, so it says nothing of an "
         "HSM's speed.", soft),
        ("--allow_busy_client was given, so other work on this machine may have slowed any source "
         "unnoticed.", any(re.search(r"--allow.busy.client\b", run.context.get("command", ""))
                           for run in results.runs)),
        (f"{named(modest)} {'do' if len({each.name for each in modest}) > 1 else 'does'} not "
         "claim to be hardware.", modest),
        (f"Some of the work of {named(on_client)} was done on this machine by its library, and "
         "not by the device.", on_client),
        (f"The network delay of {named(delayed)} is simulated.", delayed),
        ("The number of units assumes that units add up. Measure the group once you have it.",
         sized),
        (f"The verdict assumes that {named(each.hsm.source for each in results.bottlenecks)} is "
         "the HSM behind the service, which p11bench cannot see.", results.bottlenecks),
        ("p11bench neither measured nor checked the figures in "
         f"{units.listed(elsewhere) if len(elsewhere) <= _MOST_NAMES else 'the references'}.",
         elsewhere),
    ) if applies]


def _intervals(study: Study, compared: Sequence[Contrast]) -> list[str]:
    speeds = [each.speed for each in compared
              if each.speed and not each.sweep.series.source.is_reference]
    lacking = sum(speed.interval is None for speed in speeds)
    found = ["Every range and ± is a 95% interval, for this machine at this time."
             ] if lacking < len(speeds) or any(
                 len(point.rows) > 1 for point in study.results.points) else []
    if lacking:
        found.append("A figure with “about” has no interval, so it may be off by tens of percent. "
                     + ("--precision=5%" if any(each.ratio.no_interval == "too-few-turns"
                                                for each in compared) else "--repetitions=5")
                     + " gives it one.")
    elif not found and not watched(study) and not all(
            point.rows[0].search for point in study.results.points):
        found.append("Each case was measured once. --repetitions=5 shows how much they vary.")
    return [" ".join(found)] if found else []


def trust(study: Study, compared: Sequence[Contrast]) -> list[Paragraph]:
    notes = _warning_notes(study)
    return [*(note for note in notes if note.tone),
            *(Paragraph(text, "warn") for text in _gaps(study) + _unlike(compared)),
            *map(Paragraph, setup_notes(study)), *(note for note in notes if not note.tone),
            *map(Paragraph, _intervals(study, compared))]
