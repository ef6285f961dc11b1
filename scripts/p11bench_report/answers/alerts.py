"""What went so wrong that it must be read before any answer."""

from .. import units
from ..document import Paragraph
from ..grouping import distinct
from ..sections.notices import TITLE, with_errors
from ..study import Study


def _failures(study: Study) -> list[Paragraph]:
    """Wrong bytes have an alert of their own, and an outage tells of its failed requests."""
    broken = [absence for absence in study.results.failed if not absence.has_wrong_bytes]
    failed = study.parts.count_cases({absence.case for absence in broken})
    errors = [point for point in with_errors(study) if point.total("errors") > sum(
        outage.failed_requests for row in point.rows if row.timeline
        for outage in row.timeline.outages)]
    sentences = []
    if failed:
        first = broken[0]
        sentences.append(f"{units.counted(failed, 'case')} failed, "
                         f"{'on' if failed == 1 else 'the first on'} "
                         f"{first.case.series.source.label}: {first.reason.rstrip('.')}.")
    if errors:
        sentences.append(
            f"{units.counted(sum(point.total('errors') for point in errors), 'request')} failed on "
            f"{units.listed(distinct(point.case.series.source.label for point in errors))}, and "
            "no throughput or latency counts them.")
    return [Paragraph(" ".join([*sentences, f"See “{TITLE}”."]), "bad")] if sentences else []


def alerts(study: Study) -> list[Paragraph]:
    results = study.results
    stopped = [each.source.run for each in results.source_failures if each.is_stop]
    found = [Paragraph(f"Partial results: the run in {run.file_name} was interrupted or is still "
                       "going, so cases may be missing.", "warn")
             for run in results.runs if not run.complete and run not in stopped]
    found += [Paragraph(f"{run.file_name} is from a dry run, whose figures are too brief to quote.",
                        "warn") for run in results.runs if "dry_run" in run.context]
    if not (results.points or results.partial or results.load_tests or results.claims):
        found.append(Paragraph("Nothing was measured.", "bad"))
    found += [Paragraph(f"The run was stopped to protect {source.label}: {reason}. What it had "
                        "measured is below; to judge that by a limit, give the report --slo."
                        if is_stop else f"{source.label} failed outside any case: {reason}", "bad")
              for source, reason, is_stop in results.source_failures]
    found += [Paragraph(f"Objects may be left on {source.label}: {text}", "bad")
              for source in results.sources for text in source.left_on_token]
    found += [Paragraph(f"{source.label} gave wrong bytes for {algorithm}, so no figure for that "
                        "algorithm on it can be trusted.", "bad")
              for source, algorithm in study.wrong_bytes.blamed]
    return found + _failures(study)
