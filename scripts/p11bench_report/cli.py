"""The command line of `p11bench report` and `p11bench compare`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from .command import EXIT_INTERRUPTED, EXIT_USAGE, Parser, say
from .inputs import InputError, printable
from .limits import parse_limits


def _report(arguments: Sequence[str]) -> int:
    parser = Parser("report", "Turns results files into a page, Markdown, charts and CSV.")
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
    say(printable(str(write_report(read_all(options.results, references, options.baseline),
                                    limits, Path(options.out)))))
    return 0


def _compare(arguments: Sequence[str]) -> int:
    # Imported here so that a missing module gets a message.
    from .compare_command import run
    return run(arguments)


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
