"""Puts the sections in order and writes the folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from .. import units
from ..charts.drawing import Painter
from ..charts.specs import Chart, DotChart
from ..grouping import distinct
from ..results.findings import Results
from ..results.study import Study
from .csv_tables import capacity_csv, outages_csv, peaks_csv, results_csv, timeline_csv, trend_csv
from .document import Document, Section
from .folder import ReportFolder
from .opening import opening
from .pages import html_page, markdown_page, slug
from .sections.batches import batches
from .sections.bottlenecks import bottlenecks
from .sections.bursts import bursts
from .sections.capacities import capacities
from .sections.claims import claims
from .sections.clients import clients
from .sections.comparisons import comparisons
from .sections.elsewhere import elsewhere
from .sections.method import method
from .sections.mixes import mixes
from .sections.notices import notices
from .sections.over_time import OVER_TIME, over_time
from .sections.repetitions import repetitions
from .sections.settings import payloads, round_trips
from .sections.steps import steps
from .sections.summary import summary
from .sections.sustained import sustained
from .sections.trend import changes_of_setup, trend_charts, trend_figures

# Each with what a reader will find in it.
_SECTIONS: Sequence[tuple[Callable[[Study], Section], str]] = (
    (claims, "Each claim beside what was measured"),
    (bottlenecks, "What the service adds, and which gives out first"),
    (capacities, "What each source carries within the limit, and the units needed"),
    (summary, "Latency and peak throughput for each kind of request"),
    (mixes, "The latency of each kind of request in the mix"),
    (steps, "Where a short-lived client's time goes"),
    (notices, "Each cause, with the cases that it touched"),
    (over_time, "Outages and changes of speed, step by step"),
    (elsewhere, "Others' figures beside ours"),
    (batches, "Many items in one request"),
    (bursts, "Many requests at the same instant"),
    (sustained, "Throughput and percentiles at each load"),
    (comparisons, "Every load against the baseline's"),
    (payloads, "What more bytes cost"),
    (round_trips, "What more distance would cost"),
    (clients, "What more client processes give"),
    (repetitions, "How much each case varied"),
    (method, "The machine, the sources and the command"),
)
_MOST_NAMES_IN_TITLE = 4


def _description(results: Results) -> str:
    """The one that all the results files have, if they agree."""
    found = {run.context.get("description", "").strip() for run in results.runs
             if "p11bench_schema" in run.context}
    return found.pop() if len(found) == 1 else ""


def _document(study: Study, kind: str, extent: str, sections: Sequence[Section]) -> Document:
    results = study.results
    names = distinct(source.run.file_name if source.is_reference else source.name
                     for source in results.sources)
    subject = (units.listed(names) if 0 < len(names) <= _MOST_NAMES_IN_TITLE
               else units.counted(len(names), "source"))
    plain_title, description = f"p11bench {kind}: {subject}", _description(results)
    days = sorted({run.context.get("date", "")[:10] for run in results.runs} - {""})
    facts = [plain_title if description else "", extent,
             *distinct(run.context.get("cpu_model", "") for run in results.runs),
             " to ".join(distinct(days[:1] + days[-1:]))]
    return Document(description or plain_title, " · ".join(filter(None, facts)), opening(study),
                    [section for section in sections if section.blocks])


def build_document(study: Study) -> Document:
    results = study.results
    if results.trends:
        return _document(study, "trend", units.counted(len(results.runs), "run"), [
            replace(section, gist=gist) for section, gist in (
                (trend_figures(results), "How far each figure has moved"),
                (trend_charts(results), "Each case against the dates of its runs"),
                (changes_of_setup(results), "Firmware, libraries and machines"),
                (notices(study), dict(_SECTIONS)[notices]),
                (method(study, [max(results.runs, key=lambda run: run.date)]),
                 "Of the latest run"))])
    cases = sum(not (point.is_step or point.case.work.is_part
                     or point.case.series.source.is_reference) for point in results.points)
    sections = [replace(build(study), gist=gist) for build, gist in _SECTIONS]
    # The first one is unfolded, so it is the one behind the first answer.
    if any(answer.kind == "outage" for answer in results.answers):
        sections.sort(key=lambda section: section.title != OVER_TIME)
    return _document(study, "report", f"{units.counted(cases, 'case')} measured" if cases else "",
                     sections)


def _chart_stems(charts: Iterable[Chart], first: Chart | None) -> dict[Chart, str]:
    stems = {}
    taken: Counter[str] = Counter()
    for chart in charts:
        # Any but a dot chart is about one case, which its subtitle's first sentence names.
        subject = "" if isinstance(chart, DotChart) else chart.subtitle.split(". ")[0]
        stem = "answer" if chart is first else slug(f"{chart.title} {subject}")
        taken[stem] += 1
        # A slug has no double hyphen, so a numbered name cannot be another chart's.
        stems[chart] = f"charts/{stem}" + (f"--{taken[stem]}" if taken[stem] > 1 else "")
    return stems


def write_report(study: Study, out: Path) -> Document:
    document = build_document(study)
    stems = _chart_stems(document.charts(), document.opening.chart)
    texts = {
        "report.md": markdown_page(document, {chart: f"{stems[chart]}.svg" for chart in stems}),
        "results.csv": results_csv(study.results.points),
        "capacity.csv": capacity_csv(study.capacities),
        "peaks.csv": peaks_csv(study.results.peaks.values()),
    }
    if any(window.timeline.steps for window in study.windows):
        texts |= {"timeline.csv": timeline_csv(study.windows),
                  "outages.csv": outages_csv(study.windows)}
    if study.results.trends:
        texts["trend.csv"] = trend_csv(track for track in study.results.trends if track.work)
    folder = ReportFolder(out, ["index.html", *texts, *(
        f"{stem}.{suffix}" for stem in stems.values() for suffix in ("svg", "png"))])
    painter = Painter(study.results)
    pictures = {chart: painter.draw(chart) for chart in stems}
    texts["index.html"] = html_page(document, pictures)
    files = {name: text.encode() for name, text in texts.items()}
    for chart, stem in stems.items():
        files |= {f"{stem}.svg": pictures[chart].svg, f"{stem}.png": pictures[chart].png}
    folder.write(files)
    return document
