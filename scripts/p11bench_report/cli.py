"""The command line. `p11bench report` calls it with the file that it has judged."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .inputs import InputError, printable
from .references.reader import add_references
from .results.results_file import read_results
from .results.study import Study


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "p11bench-report", allow_abbrev=False,
        description="Draws one results file that p11bench has judged. To merge files, judge them "
                    "by other limits or follow a trend, use p11bench report, or give this the file "
                    "of p11bench summary --out. The gate is p11bench compare.")
    parser.add_argument("command", choices=["report"])
    parser.add_argument("results", type=Path, metavar="RESULTS.json")
    parser.add_argument("--out", required=True, metavar="DIR", help="the report's folder")
    parser.add_argument("--reference", action="append", default=[], metavar="FILE,...",
                        help="add a datasheet, k6's summary JSON, Locust's statistics CSV, a "
                             "folder of those, or a table of loads")
    parser.add_argument("--baseline", metavar="SOURCE",
                        help="a reference that the others are held against")
    options, others = parser.parse_known_args(arguments)
    if others or not options.out:
        parser.error(f"it takes one file and --out=DIR. {parser.description}")
    return options


def _draw(options: argparse.Namespace) -> None:
    # Imported only now, so that a missing matplotlib gets a plain message.
    from .page.report import write_report

    references = [Path(part) for text in options.reference
                  for part in ([text] if os.path.exists(text) else text.split(","))]
    results = read_results(options.results)
    add_references(references, options.baseline, results)
    opening = write_report(Study(results), Path(options.out)).opening
    # On standard error, since scripts read the page's path from standard output.
    for answer in opening.alerts + opening.answers:
        print(answer.text, file=sys.stderr)
    print(printable(str(Path(options.out) / "index.html")))


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _draw(_options(arguments))
        return 0
    except InputError as error:
        message, status = str(error), 2
    except ModuleNotFoundError as error:
        message, status = (f"{sys.executable} has no module {error.name}; install matplotlib and "
                           "Jinja2 (on Debian: python3-matplotlib python3-jinja2), or set "
                           "P11BENCH_PYTHON to a Python that has them"), 1
    except KeyboardInterrupt:
        return 130
    print(f"p11bench report: {printable(message)}", file=sys.stderr)
    return status
