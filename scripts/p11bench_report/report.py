"""The report command: puts the sections in order and writes the folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from . import units
from .answers.opening import opening
from .answers.outages import watched
from .answers.trend import trend_opening
from .charts import Chart, DotChart
from .csv_tables import capacity_csv, outages_csv, results_csv, timeline_csv, trend_csv
from .document import Document, Opening, Section
from .drawing import Painter
from .folder import ReportFolder
from .grouping import distinct
from .history import History
from .model import Results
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
from .study import Study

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


def _document(results: Results, kind: str, extent: str, first_screen: Opening,
              sections: Sequence[Section]) -> Document:
    names = distinct(source.run.file_name if source.is_reference else source.name
                     for source in results.sources)
    subject = (units.listed(names) if 0 < len(names) <= _MOST_NAMES_IN_TITLE
               else units.counted(len(names), "source"))
    plain_title, description = f"p11bench {kind}: {subject}", _description(results)
    days = sorted({run.context.get("date", "")[:10] for run in results.runs} - {""})
    facts = [plain_title if description else "", extent,
             *distinct(run.context.get("cpu_model", "") for run in results.runs),
             " to ".join(distinct(days[:1] + days[-1:]))]
    return Document(description or plain_title, " · ".join(filter(None, facts)), first_screen,
                    [section for section in sections if section.blocks])


def build_document(study: Study) -> Document:
    cases = sum(not (point.is_step or point.case.work.is_part
                     or point.case.series.source.is_reference) for point in study.results.points)
    sections = [replace(build(study), gist=gist) for build, gist in _SECTIONS]
    # The first one is unfolded, so it is the one behind the first answer.
    sections.sort(key=lambda section: not (section.title == OVER_TIME and watched(study)))
    return _document(study.results, "report",
                     f"{units.counted(cases, 'case')} measured" if cases else "", opening(study),
                     sections)


def build_trend_document(history: History) -> Document:
    study = history.study
    return _document(
        study.results, "trend", units.counted(len(history.runs), "run"), trend_opening(history),
        [replace(section, gist=gist) for section, gist in (
            (trend_figures(history), "How far each figure has moved"),
            (trend_charts(history), "Each case against the dates of its runs"),
            (changes_of_setup(history), "Firmware, libraries and machines"),
            (notices(study), dict(_SECTIONS)[notices]),
            (method(study, history.runs[-1:]), "Of the latest run"))])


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


def write_report(study: Study, history: History | None, out: Path) -> Document:
    """With a history it is the report of a trend."""
    document = build_trend_document(history) if history else build_document(study)
    stems = _chart_stems(document.charts(), document.opening.chart)
    texts = {
        "report.md": markdown_page(document, {chart: f"{stems[chart]}.svg" for chart in stems}),
        "results.csv": results_csv(study.results.points),
        "capacity.csv": capacity_csv(study.capacities),
    }
    if any(window.timeline.steps for window in study.windows):
        texts |= {"timeline.csv": timeline_csv(study.windows),
                  "outages.csv": outages_csv(study.windows)}
    if history:
        texts["trend.csv"] = trend_csv(history.tracks)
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
