"""The command line of `p11bench report` and `p11bench compare`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .inputs import InputError, printable
from .limits import parse_limits

EXIT_USAGE = 2
EXIT_REGRESSION = 3
EXIT_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(f"p11bench {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def _report(arguments: Sequence[str]) -> int:
    parser = _Parser("report", "Turns results files into a page, Markdown, charts and CSV.")
    parser.add_argument("results", nargs="*", type=Path, metavar="RESULTS.json",
                        help="results files; several are merged")
    parser.add_argument("--out", required=True, metavar="DIR", help="the report's folder")
    parser.add_argument("--slo", action="append", default=[], metavar="LIMIT,...",
                        help="judge the results afresh against limits such as p90:250ms")
    parser.add_argument("--reference", action="append", default=[], metavar="FILE.csv,...",
                        help="add measurements made elsewhere")
    parser.add_argument("--baseline", metavar="SOURCE",
                        help="the source that ratios refer to (default: the first)")
    options = parser.parse_intermixed_args(arguments)
    if not options.results and not options.reference:
        parser.error("give a results file or --reference")
    if not options.out:
        parser.error("--out is empty")
    limits = [limit for text in options.slo for limit in parse_limits(text)]
    references = [Path(part) for text in options.reference
                  for part in ([text] if os.path.exists(text) else text.split(","))]

    # Imported here so that compare and --help need no matplotlib.
    from .merge import read_all
    from .report import write_report
    _say(printable(str(write_report(read_all(options.results, references, options.baseline),
                                    limits, Path(options.out)))))
    return 0


def _compare(arguments: Sequence[str]) -> int:
    from . import compare
    parser = _Parser("compare", "Exits with 3 if NEW is slower than BASE, or fails where BASE "
                                "was measured.")
    parser.add_argument("base", metavar="BASE.json[:SOURCE]", help="the results to compare with")
    parser.add_argument("new", metavar="NEW.json[:SOURCE]", help="the results to judge")
    parser.add_argument("--threshold", default="5%", metavar="PERCENT",
                        help="the slowdown that is allowed (default: %(default)s)")
    parser.add_argument("--metrics", default=compare.DEFAULT_METRICS, metavar="FIELD,...",
                        help="the rates and times to compare (default: %(default)s)")
    options = parser.parse_intermixed_args(arguments)
    threshold = compare.parse_threshold(options.threshold)
    findings = compare.compare(options.base, options.new, compare.parse_metrics(options.metrics),
                               threshold)
    _say(compare.describe(findings, threshold))
    return EXIT_REGRESSION if findings.regressed else 0


def _say(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # A reader such as `head` left early; the exit status still has to be the gate's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or [""]
    run = {"report": _report, "compare": _compare}.get(command)
    if run is None:
        wanted = command in ("-h", "--help")
        print("usage: p11bench report RESULTS.json... --out=DIR\n"
              "       p11bench compare BASE.json NEW.json [--threshold=5%]",
              file=sys.stdout if wanted else sys.stderr)
        return 0 if wanted else EXIT_USAGE
    try:
        return run(arguments)
    except InputError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = (f"{sys.executable} has no module {error.name}; install matplotlib, Jinja2 and "
                   "SciPy (on Debian: python3-matplotlib python3-jinja2 python3-scipy)")
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    print(f"p11bench {command}: {printable(message)}", file=sys.stderr)
    return EXIT_USAGE
