"""Whatever should make a reader careful: partial runs, failures, skips and warnings."""

from collections.abc import Sequence

from .. import units
from ..document import Block, Bullets, Paragraph, Section, Tone
from ..grouping import distinct, group_by
from ..identity import Case, Work
from ..labels import levels_label, series_label, work_label
from ..model import Absence, Point
from ..study import Study
from ..wrong_bytes import WrongBytes
from .events import event_alerts

TITLE = "Warnings, skips and failures"


def _warned(study: Study) -> list[Point]:
    """Search steps are short by design and no figure rests on them.

    A part that only repeats the warnings of its whole is left to the whole.
    """
    points = [point for point in study.results.points if point.warning_codes and not point.is_step]
    repeated = {point for whole in points for _, point in study.parts.of(whole)
                if point and set(point.warning_codes) <= set(whole.warning_codes)}
    return [point for point in points if point not in repeated]


def _with_errors(study: Study) -> list[Point]:
    """A whole counts the errors of its parts."""
    results = study.results
    return [point for point in results.points + results.peak_runs
            if point.total("errors") and not point.case.work.is_part]


def alerts(study: Study) -> list[Paragraph]:
    found = [Paragraph(f"Partial results: the run in {run.file_name} was interrupted or is still "
                       "going, so cases may be missing.", "warn")
             for run in study.results.runs if not run.complete]
    found += event_alerts(study)
    if not (study.results.points or study.results.partial or study.results.load_tests):
        found.append(Paragraph("Nothing was measured.", "bad"))
    found += [Paragraph(f"{source.label} failed outside any case: {reason}", "bad")
              for source, reason in study.results.source_failures]
    found += [Paragraph(f"Objects may be left on {source.label}: {text}", "bad")
              for source in study.results.sources for text in source.left_on_token]
    found += [Paragraph(f"{source.label} gave wrong bytes for {algorithm}, so no figure for that "
                        "algorithm on it can be trusted.", "bad")
              for source, algorithm in WrongBytes(study.results).blamed]
    errors = _with_errors(study)
    counts = [f"{units.counted(count, 'case')} {what}" for count, what in (
        (study.parts.count_cases(study.failed), "failed"), (len(errors), "had failed requests"),
        (study.parts.count_cases(study.skipped), "could not run (skipped)"),
        (study.parts.count_cases([point.case for point in _warned(study)]), "drew a warning"),
    ) if count]
    if counts:
        found.append(Paragraph(f"{units.listed(counts)}. See “{TITLE}”.",
                               "bad" if study.failed or errors else "warn"))
    return found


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


def _absences(study: Study, verb: str, absences: Sequence[Absence], tone: Tone) -> list[Block]:
    groups = group_by(absences, lambda absence: (absence.case.series, absence.reason))
    return [Bullets(f"{verb} on {series_label(series)}: {reason}",
                    _case_list(study, [absence.case for absence in own]), tone)
            for (series, reason), own in groups.items()]


def _errors(study: Study) -> list[Block]:
    blocks: list[Block] = []
    for series, points in group_by(_with_errors(study), lambda point: point.case.series).items():
        codes = distinct(code for point in points for row in point.rows
                         for code in row.errors_by_code)
        count = units.counted(sum(point.total("errors") for point in points), "request")
        blocks.append(Bullets(f"{count} failed on {series_label(series)}: {'; '.join(codes)}",
                              _case_list(study, [point.case for point in points]), "bad"))
    return blocks


def _warnings(study: Study) -> list[Block]:
    occurrences = [(point.case, code, message) for point in _warned(study) for row in point.rows
                   for code, message in row.warnings.items()]
    blocks: list[Block] = []
    groups = group_by(occurrences, lambda each: (each[0].series, each[1]))
    for (series, code), own in groups.items():
        messages = distinct(message for _, _, message in own)
        cases = distinct(case for case, _, _ in own)
        blocks.append(Bullets(
            f"† {code} on {series_label(series)}, "
            f"{units.counted(study.parts.count_cases(cases), 'case')}"
            f"{'. For example' if len(messages) > 1 else ''}: {messages[0]}",
            _case_list(study, cases), "warn"))
    return blocks


def notices(study: Study) -> Section:
    return Section(TITLE, [
        *_absences(study, "Failed", study.results.failed, "bad"), *_errors(study),
        *_absences(study, "Skipped", study.results.skipped, "warn"), *_warnings(study)])
