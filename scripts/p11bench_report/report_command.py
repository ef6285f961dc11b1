"""The command line of `p11bench report`."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .command import EXIT_REGRESSION, Parser, say
from .compare import parse_threshold
from .document import Opening
from .history import History
from .inputs import printable
from .limits import parse_limits
from .merge import read_all
from .report import write_report
from .study import Study

_DESCRIPTION = """\
Turns results files into a page that says what they found, with Markdown,
charts and CSV beside it.

examples:
  p11bench report results.json --out=report
  p11bench report ntls.json stc.json --out=report
  p11bench report results.json --reference=datasheet.csv --out=report
  p11bench report --trend nightly/*.json --out=trend"""


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser("report", _DESCRIPTION)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.usage = "%(prog)s RESULTS.json... --out=DIR [OPTION...]"
    parser.add_argument("results", nargs="*", type=Path, metavar="RESULTS.json",
                        help="results files; several are merged")
    parser.add_argument("--out", required=True, metavar="DIR", help="the report's folder")
    parser.add_argument("--slo", action="append", default=[], metavar="LIMIT,...",
                        help="judge the results afresh against limits such as p90:250ms")
    parser.add_argument("--reference", action="append", default=[], metavar="FILE,...",
                        help="add a datasheet, k6's summary JSON, Locust's statistics CSV, a "
                             "folder of those, or a table of loads")
    parser.add_argument("--baseline", metavar="SOURCE",
                        help="the source that the others are held against (default: the first)")
    parser.add_argument("--trend", action="store_true",
                        help="take the files as one set-up over time, and look for a slow creep")
    parser.add_argument("--threshold", metavar="PERCENT",
                        help="with --trend: the slowdown that is allowed over all the runs "
                             "(default: 5%%)")
    parser.add_argument("--fail_on", "--fail-on", choices=["creep"], metavar="creep",
                        help="with --trend: exit with 3 if a creep or a drop is flagged")
    options = parser.parse_intermixed_args(arguments)
    if not options.results and not options.reference:
        parser.error("give a results file or --reference")
    if not options.out:
        parser.error("--out is empty")
    for flag in ("reference", "baseline") if options.trend else ("threshold", "fail_on"):
        if getattr(options, flag):
            parser.error(f"--{flag} {'does not go with' if options.trend else 'needs'} --trend")
    if options.trend and len(options.results) < 2:
        parser.error("--trend needs the results files of several runs")
    return options


def _tell(opening: Opening) -> None:
    """On standard error, since scripts read the page's path from standard output."""
    for text in (*(alert.text for alert in opening.alerts),
                 *(answer.headline for answer in opening.answers)):
        print(printable(text), file=sys.stderr)


def run(arguments: Sequence[str]) -> int:
    options = _options(arguments)
    limits = [limit for text in options.slo for limit in parse_limits(text)]
    threshold = parse_threshold(options.threshold or "5%")
    references = [Path(part) for text in options.reference
                  for part in ([text] if os.path.exists(text) else text.split(","))]
    study = Study(read_all(options.results, references, options.baseline, join=not options.trend),
                  limits)
    history = History(study, threshold) if options.trend else None
    out = Path(options.out)
    _tell(write_report(study, history, out).opening)
    say(printable(str(out / "index.html")))
    return EXIT_REGRESSION if options.fail_on and history and history.flagged else 0
