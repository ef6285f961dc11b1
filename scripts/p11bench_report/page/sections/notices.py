"""Each failure, skip and warning, with the cases that it struck."""

from collections.abc import Sequence

from ... import units
from ...grouping import distinct, group_by
from ...results.findings import Absence, Tone
from ...results.identity import About, Case, Work
from ...results.labels import levels_label, series_label, work_label
from ...results.model import Point
from ...results.study import Study
from ..document import Block, Bullets, Section


def _warned(study: Study) -> list[Point]:
    """Search steps are short by design and no figure rests on them.

    A part that only repeats the warnings of its whole is left to the whole.
    """
    points = [point for point in study.results.points if point.warning_codes and not point.is_step]
    repeated = {point for whole in points for _, point in study.parts.of(whole)
                if point and set(point.warning_codes) <= set(whole.warning_codes)}
    held = [peak.point for peak in study.results.peaks.values()
            if peak.point.is_peak_run and peak.point.is_in_doubt]
    return [point for point in points if point not in repeated] + held


def _with_errors(study: Study) -> list[Point]:
    """A whole counts the errors of its parts."""
    results = study.results
    return [point for point in results.points + results.peak_runs
            if point.total("errors") and not point.case.work.is_part]


def _work_names(study: Study, works: Sequence[Work]) -> list[str]:
    """An algorithm's name stands for all of its operations and sizes."""
    names: list[str] = []
    for (algorithm, load), own in group_by(works, lambda work: (work.subject, work.load)).items():
        is_whole = len(own) > 1 and len(own) == study.work_counts[algorithm, load]
        names += [f"all of {algorithm}"] if is_whole else map(work_label, own)
    return names


def _case_list(study: Study, cases: Sequence[Case]) -> list[str]:
    """A line for each set of loads, since one cause tends to strike the same loads throughout."""
    levels = {work: tuple(sorted({case.level for case in own if case.level}))
              for work, own in group_by(cases, lambda case: case.work).items()}
    return [(f"{levels_label(load, own)}: " if own else "")
            + "; ".join(_work_names(study, works))
            for (load, own), works in
            group_by(levels, lambda work: (work.load, levels[work])).items()]


def _point_list(study: Study, points: Sequence[Point]) -> list[str]:
    """The plan did not name the loads of peak runs, so they are told apart."""
    cases = group_by(points, lambda point: point.is_peak_run)
    return ["While seeking the peak, " * is_peak_run + line for is_peak_run, own in cases.items()
            for line in _case_list(study, [point.case for point in own])]


def _about(cases: Sequence[Case]) -> About:
    return (*distinct(case.work for case in cases),
            *distinct(case.series.source for case in cases))


def _absences(study: Study, verb: str, absences: Sequence[Absence], tone: Tone) -> list[Block]:
    groups = group_by(absences, lambda absence: (absence.case.series, absence.reason))
    return [Bullets(f"{verb} on {series_label(series)}: {reason}",
                    _case_list(study, [absence.case for absence in own]), tone,
                    _about([absence.case for absence in own]))
            for (series, reason), own in groups.items()]


def _errors(study: Study) -> list[Block]:
    blocks: list[Block] = []
    for series, points in group_by(_with_errors(study), lambda point: point.case.series).items():
        codes = distinct(code for point in points for row in point.rows
                         for code in row.errors_by_code)
        count = units.counted(sum(point.total("errors") for point in points), "request")
        blocks.append(Bullets(f"{count} failed on {series_label(series)}: {'; '.join(codes)}",
                              _point_list(study, points), "bad",
                              _about([point.case for point in points])))
    return blocks


def _warnings(study: Study) -> list[Block]:
    """The notes on the set-up come last."""
    occurrences = sorted(((point, code, message) for point in _warned(study) for row in point.rows
                          for code, message in row.warnings.items()),
                         key=lambda each: each[1] in each[0].notes)
    blocks: list[Block] = []
    groups = group_by(occurrences, lambda each: (each[0].case.series, each[1],
                                                 each[1] in each[0].notes))
    for (series, code, is_note), own in groups.items():
        messages = distinct(message for _, _, message in own)
        cases = distinct(point.case for point, _, _ in own)
        blocks.append(Bullets(
            f"{'Note:' if is_note else '†'} {code} on {series_label(series)}, "
            f"{units.counted(study.parts.count_cases(cases), 'case')}"
            f"{'. For example' if len(messages) > 1 else ''}: {messages[0]}",
            _point_list(study, [point for point, _, _ in own]), "" if is_note else "warn",
            _about(cases)))
    return blocks


def notices(study: Study) -> Section:
    return Section("Warnings, skips and failures", [
        *_absences(study, "Failed", study.results.failed, "bad"), *_errors(study),
        *_absences(study, "Skipped", study.results.skipped, "warn"), *_warnings(study)])
