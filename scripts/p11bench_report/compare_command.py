"""The command line of `p11bench compare`."""

from collections.abc import Sequence

from . import compare
from .command import EXIT_REGRESSION, Parser, say


def run(arguments: Sequence[str]) -> int:
    parser = Parser("compare", "Exits with 3 if NEW is slower than BASE, or fails where BASE "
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
    say(compare.describe(findings, threshold))
    return EXIT_REGRESSION if findings.regressed else 0
