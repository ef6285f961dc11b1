"""The real program, which P11BENCH names. It judges what these tests draw."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from p11bench_report.references.reader import add_references
from p11bench_report.results.results_file import read_results
from p11bench_report.results.study import Study

BINARY = os.environ.get("P11BENCH") or Path(__file__).parents[2] / "build" / "bench" / "p11bench"


def p11bench(*arguments, python=sys.executable):
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, encoding="utf-8",
                          env=os.environ | {"P11BENCH_PYTHON": python}, timeout=300)
    return SimpleNamespace(status=done.returncode, out=done.stdout, err=done.stderr)


def judged(folder, *arguments):
    """The path of what `summary` makes of those files and flags."""
    path = folder / "judged.json"
    done = p11bench("summary", *arguments, f"--out={path}", "--overwrite")
    assert done.status == 0, done.err
    return path


def study_of(path, references=(), has_runs=True):
    results = read_results(path)
    if not has_runs:
        results.runs.clear()
    add_references(references, None, results)
    return Study(results)
