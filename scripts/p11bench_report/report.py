"""The report command: puts the sections in order and writes the folder."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import units
from .charts import Chart, DotChart
from .csv_tables import capacity_csv, outages_csv, results_csv, timeline_csv
from .document import Document
from .drawing import Painter
from .folder import ReportFolder
from .grouping import distinct
from .limits import Limit
from .model import Results
from .pages import html_page, markdown_page, slug
from .sections.batches import batches
from .sections.bursts import bursts
from .sections.capacities import capacities
from .sections.clients import clients
from .sections.comparisons import comparisons
from .sections.elsewhere import elsewhere
from .sections.method import method
from .sections.mixes import mixes
from .sections.notices import alerts, notices
from .sections.over_time import over_time
from .sections.repetitions import repetitions
from .sections.steps import steps
from .sections.summary import summary
from .sections.sustained import sustained
from .sections.trends import payloads, round_trips
from .study import Study

_SECTIONS = (summary, capacities, mixes, steps, notices, over_time, elsewhere, batches, bursts,
             sustained, comparisons, payloads, round_trips, clients, repetitions, method)
_MOST_NAMES_IN_TITLE = 4


def _description(results: Results) -> str:
    """The one that all the results files have, if they agree."""
    found = {run.context.get("description", "").strip() for run in results.runs
             if "p11bench_schema" in run.context}
    return found.pop() if len(found) == 1 else ""


def build_document(study: Study) -> Document:
    results = study.results
    names = distinct(source.run.file_name if source.is_reference else source.name
                     for source in results.sources)
    subject = (units.listed(names) if 0 < len(names) <= _MOST_NAMES_IN_TITLE
               else units.counted(len(names), "source"))
    cases = sum(not (point.is_step or point.case.work.is_part
                     or point.case.series.source.is_reference) for point in results.points)
    plain_title, description = f"p11bench report: {subject}", _description(results)
    facts = [plain_title if description else "",
             f"{units.counted(cases, 'case')} measured" if cases else "",
             *distinct(run.context.get("cpu_model", "") for run in results.runs),
             *distinct(run.context.get("date", "")[:10] for run in results.runs)]
    sections = [build(study) for build in _SECTIONS]
    return Document(description or plain_title, " · ".join(filter(None, facts)), alerts(study),
                    [section for section in sections if section.blocks])


def _chart_stems(charts: Iterable[Chart]) -> dict[Chart, str]:
    stems = {}
    taken: Counter[str] = Counter()
    for chart in charts:
        # Any but a dot chart is about one case, which its subtitle's first sentence names.
        subject = "" if isinstance(chart, DotChart) else chart.subtitle.split(". ")[0]
        stem = slug(f"{chart.title} {subject}")
        taken[stem] += 1
        # A slug has no double hyphen, so a numbered name cannot be another chart's.
        stems[chart] = f"charts/{stem}" + (f"--{taken[stem]}" if taken[stem] > 1 else "")
    return stems


def write_report(results: Results, limits: Sequence[Limit], out: Path) -> Path:
    """Returns the page's path."""
    study = Study(results, limits)
    document = build_document(study)
    stems = _chart_stems(document.charts())
    texts = {
        "report.md": markdown_page(document, {chart: f"{stems[chart]}.svg" for chart in stems}),
        "results.csv": results_csv(results.points),
        "capacity.csv": capacity_csv(study.capacities),
    }
    if any(window.timeline.steps for window in study.windows):
        texts |= {"timeline.csv": timeline_csv(study.windows),
                  "outages.csv": outages_csv(study.windows)}
    folder = ReportFolder(out, ["index.html", *texts, *(
        f"{stem}.{suffix}" for stem in stems.values() for suffix in ("svg", "png"))])
    painter = Painter(results)
    pictures = {chart: painter.draw(chart) for chart in stems}
    texts["index.html"] = html_page(document, {chart: pictures[chart].svg for chart in stems})
    files = {name: text.encode() for name, text in texts.items()}
    for chart, stem in stems.items():
        files |= {f"{stem}.svg": pictures[chart].svg, f"{stem}.png": pictures[chart].png}
    folder.write(files)
    return out / "index.html"
