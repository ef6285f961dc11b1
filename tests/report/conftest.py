import csv
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import synthetic
from p11bench_report.cli import main
from p11bench_report.document import Table
from p11bench_report.limits import parse_limits
from p11bench_report.merge import read_all
from p11bench_report.report import build_document
from p11bench_report.study import Study

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def published():
    return Path(__file__).parent.parent / "data" / "published"


@pytest.fixture
def run(capsys):
    """Runs the command line in this process."""
    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return SimpleNamespace(status=status, out=captured.out, err=captured.err)
    return run_command


@pytest.fixture
def save(tmp_path):
    """Saves rows, or a whole document, and returns the path."""
    def save_results(content, name="results.json"):
        document = synthetic.results(content) if isinstance(content, list) else content
        return synthetic.save(tmp_path / name, document)
    return save_results


@pytest.fixture
def study(save):
    def make_study(*contents, slo=None, references=(), baseline=None):
        paths = [save(content, f"run{index}.json") for index, content in enumerate(contents, 1)]
        return Study(read_all(paths, references, baseline), parse_limits(slo) if slo else [])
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
            headlines=[answer.headline for answer in document.opening.answers],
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
