import csv
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import synthetic
from p11bench_report.page.document import Table
from p11bench_report.page.report import build_document
from program import judged, p11bench, study_of

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def published():
    return Path(__file__).parent.parent / "data" / "published"


@pytest.fixture
def run():
    return p11bench


@pytest.fixture
def save(tmp_path):
    """Saves rows, or a whole document, and returns the path."""
    def save_results(content, name="results.json"):
        document = synthetic.results(content) if isinstance(content, list) else content
        return synthetic.save(tmp_path / name, document)
    return save_results


@pytest.fixture
def study(save, tmp_path):
    def make_study(*contents, slo=None, references=(), baseline=None):
        paths = [save(content, f"run{index}.json") for index, content in enumerate(contents, 1)]
        flags = [f"--slo={slo}"] * bool(slo) + [f"--baseline={baseline}"] * bool(baseline)
        return study_of(judged(tmp_path, *paths or [save([])], *flags), references, bool(paths))
    return make_study


@pytest.fixture
def content(study):
    """The report's content, without the cost of drawing it."""
    def make_content(*contents, **options):
        document = build_document(study(*contents, **options))
        sections = {section.title: section.blocks for section in document.sections}

        def tables(title):
            return [block for block in sections[title] if isinstance(block, Table)]

        return SimpleNamespace(
            alerts=[alert.text for alert in document.opening.alerts],
            headlines=[answer.text for answer in document.opening.answers],
            details=[text for answer in document.opening.answers for text in answer.details],
            trust=[note.text for note in document.opening.trust], chart=document.opening.chart,
            sections=sections, tables=tables,
            rows=lambda title: [dict(zip(table.headings, row)) for table in tables(title)
                                for band in table.bands for row in band.rows],
            charts=lambda title: [chart for chart in document.charts() if chart.title == title])
    return make_content


@pytest.fixture(scope="session")
def read_csv():
    def read(path):
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))
    return read
