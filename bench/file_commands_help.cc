// The help of the commands that read results files.

#include <iostream>
#include <string>

#include "bench/commands.h"
#include "src/judge/limits.h"

namespace p11bench {
namespace {

constexpr char kSummaryHelp[] = R"(Examples:
  p11bench summary results.json
      What did the run find?
  p11bench summary fleet.json --required_rate=9000 --headroom=30%
      What if traffic doubles? Nothing is measured again.
  p11bench summary ntls.json stc.json --out=both.json
      Compare two runs, and save them as one file.

Usage: p11bench summary RESULTS.json... [FLAG...]
Judges results files again, and prints their answers and tables.

  --out=FILE            Save the merged and judged results.
  --overwrite           Replace that file if it exists.
)";

constexpr char kReportHelp[] = R"(Examples:
  p11bench report results.json --out=report
  p11bench report ntls.json stc.json --out=report
  p11bench report results.json --reference=datasheet.csv --out=report
  p11bench report --trend nightly/*.json --out=trend

Usage: p11bench report RESULTS.json... --out=DIR [FLAG...]
Turns results files into a page that says what they found, with Markdown, charts
and CSV beside it. It draws with /usr/bin/python3, or with P11BENCH_PYTHON.

  --out=DIR             The report's folder.
  --reference=FILE,...  Add a datasheet, k6's summary JSON, Locust's statistics
                        CSV, a folder of those, or a table of loads.
)";

constexpr char kJudgingHelp[] =
    R"(  --slo=LIMIT,...       Judge the results against limits such as p90:250ms, in
                        place of the run's own.
  --required_rate=RATE  Say whether each capacity reaches this many requests a
                        second, and how many units that takes.
  --headroom=PERCENT    The share of each unit's capacity to keep free.
  --spares=N            Units to add to those that the rate needs.
  --baseline=SOURCE     Hold the others against this source. Default: the first.
  --trend               Take the files as one set-up over time, and look for a
                        slow creep.
  --threshold=PERCENT   With --trend: the slowdown that is allowed over all the
                        runs. Default: 5%.
  --fail_on=creep       With --trend: exit with 3 if any figure is flagged.

The manual is docs/report.md.
)";

constexpr char kCompareHelp[] = R"(Examples:
  p11bench compare before.json after.json
      Did anything get more than 5% slower?
  p11bench compare both.json:ntls both.json:stc
      Compare two sources of one run.
  p11bench compare before.json after.json --out=gate.md --out=gate.xml
      Also write Markdown for a pull request and JUnit XML for CI.
  p11bench compare before.json after.json --fail_on=missing,inconclusive
      Pass only if everything in before.json is shown to be no slower.

Usage: p11bench compare BASE.json[:SOURCE] NEW.json[:SOURCE] [FLAG...]
Judges the results in NEW against those in BASE. Exits with 3 if NEW is slower or
fails where BASE worked, with 2 if the two cannot be compared or NEW looks slower
and nothing could be decided, and otherwise with 0.

  --threshold=PERCENT   The slowdown that is allowed. Default: 5%.
  --metrics=FIELD,...   The figures to compare, by their names in the results.
                        Default: items_per_second,latency_p90_us.
  --fail_on=LIST        With missing, also fail if NEW lacks something that BASE
                        measured. With inconclusive, if a slowdown cannot be
                        ruled out.
  --format=FORMAT       text, json, markdown or junit. Default: what the name of
                        --out ends in, or text.
  --out=FILE            Write to a .json, .md, .xml or .txt file, and still print
                        the text. It may be repeated.

The manual is docs/gate.md.
)";

}  // namespace

void PrintFileCommandHelp(const std::string& command) {
  if (command == "compare") {
    std::cout << kCompareHelp;
  } else {
    std::cout << (command == "summary" ? kSummaryHelp : kReportHelp)
              << kJudgingHelp;
  }
}

}  // namespace p11bench
