"""The command line of `p11bench compare`."""

import argparse
from collections.abc import Sequence

from . import compare
from .command import EXIT_REGRESSION, Parser, say
from .gate_outputs import plan_outputs

_EXAMPLES = """\
Examples:
  p11bench compare before.json after.json
      Did anything get more than 5% slower?
  p11bench compare both.json:ntls both.json:stc
      Compare two sources of one run.
  p11bench compare before.json after.json --out=gate.md --out=gate.xml
      Also write Markdown for a pull request and JUnit XML for CI.
  p11bench compare before.json after.json --fail_on=missing,inconclusive
      Pass only if everything in before.json is shown to be no slower.

"""


class _ExamplesFirst(Parser):
    def format_help(self) -> str:
        return _EXAMPLES + super().format_help()


def _parser() -> Parser:
    parser = _ExamplesFirst(
        "compare", "Judges the results in NEW against those in BASE. Exits with 3 if NEW is slower "
                   "or fails where BASE worked, with 2 if the two cannot be compared, and "
                   "otherwise with 0.")
    parser.usage = "%(prog)s BASE.json[:SOURCE] NEW.json[:SOURCE] [options]"
    parser.epilog = "The manual is docs/gate.md."
    parser.add_argument("base", metavar="BASE.json[:SOURCE]", help="the results to compare with")
    parser.add_argument("new", metavar="NEW.json[:SOURCE]", help="the results to judge")
    parser.add_argument("--threshold", default="5%", metavar="PERCENT",
                        help="the slowdown that is allowed (default: %(default)s)")
    parser.add_argument("--metrics", default=compare.DEFAULT_METRICS, metavar="FIELD,...",
                        help="the figures to compare, by their names in the results (default: "
                             "%(default)s, which are throughput and p90 latency)")
    parser.add_argument("--fail_on", action="append", default=[], metavar="missing,inconclusive",
                        help="also fail if NEW lacks something that BASE measured, or if a "
                             "slowdown cannot be ruled out")
    parser.add_argument("--fail-on", action="append", dest="fail_on", help=argparse.SUPPRESS)
    parser.add_argument("--format", choices=compare.FORMATS, metavar="FORMAT",
                        help="text, json, markdown or junit (default: what the name of --out "
                             "ends in, or text)")
    parser.add_argument("--out", action="append", default=[], metavar="FILE",
                        help="write to a .json, .md, .xml or .txt file, and still print the text; "
                             "may be repeated")
    return parser


def run(arguments: Sequence[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    threshold = compare.parse_threshold(options.threshold)
    outputs = plan_outputs(options.out, options.format)
    findings = compare.compare(options.base, options.new, compare.parse_metrics(options.metrics),
                               threshold, compare.parse_fail_on(options.fail_on))
    for output in outputs:
        output.write(compare.FORMATS[output.format](findings, threshold))
    shown = "text" if outputs or not options.format else options.format
    say(compare.FORMATS[shown](findings, threshold))
    return EXIT_REGRESSION if findings.failed_on else 0
