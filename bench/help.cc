#include <iostream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "bench/commands.h"
#include "src/base/status_macros.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

constexpr char kIntroduction[] = R"(Usage:
  p11bench [run] [FLAG...] [SOURCE...]
      Measure. With no source: openssl and softhsm.
  p11bench probe [FLAG...] [SOURCE...]
      Show what works, in which variant, or why not. With no source: list the
      tokens that p11-kit knows.
  p11bench clean SOURCE
      Remove the token objects that a killed run left.
  p11bench report RESULTS.json... --out=DIR
      Draw charts and tables; see p11bench report --help.
  p11bench compare BASE.json NEW.json [--threshold=5%]
      Fail on a regression; see p11bench compare --help.

Sources, written [NAME=]SPEC[?option=value&...]:
)";

constexpr char kClosing[] = R"(
About the program:
  --version
      Print the version.
  --help
      Print this.

Exit status:
  0
      Every case was measured, or skipped as unsupported.
  1
      A source, a case or requests failed, nothing was measured, or time ran out.
  2
      Wrong usage, a bad input or output file, or too short a --time_budget.
  3
      No load met the --slo, or compare found a regression.
  130, 143
      Interrupted.
)";

std::string Wrapped(const std::string& text) {
  constexpr size_t kColumns = 79;
  std::string lines;
  size_t column = kColumns;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const bool breaks = column + 1 + word.size() > kColumns;
    absl::StrAppend(&lines, breaks ? "\n      " : " ", word);
    column = (breaks ? 6 : column + 1) + word.size();
  }
  return lines + "\n";
}

void PrintAlgorithms() {
  constexpr char kFormat[] = "%-16s %-24s %-30s %s\n";
  std::cout << absl::StrFormat(kFormat, "algorithm", "operations",
                               "key_bits or parameter_sets", "what");
  for (const Algorithm& algorithm : Catalogue()) {
    const std::string sizes = absl::StrJoin(
        algorithm.sizes, ",", [](std::string* out, const KeySize& size) {
          out->append(!size.parameter_set.empty() ? size.parameter_set
                      : size.bits > 0             ? absl::StrCat(size.bits)
                                                  : "-");
        });
    std::cout << absl::StrFormat(kFormat, algorithm.name,
                                 absl::StrJoin(algorithm.operations, ","),
                                 sizes, algorithm.description);
  }
}

}  // namespace

void PrintHelp() {
  std::cout << kIntroduction;
  for (const SourceDescriptor* source : AllSources())
    std::cout << "  " << source->kind << source->address_hint
              << Wrapped(absl::StrCat(
                     source->help, " Options: ",
                     absl::StrJoin(source->OptionNames(), ", "), "."));
  std::cout << "  Any source"
            << Wrapped(
                   "The option processes shares the load among that many "
                   "processes on each client, up to 256. The option workers is "
                   "the most requests that each has inside the source at once, "
                   "up to 10000.");
  const char* last_heading = "";
  for (const Setting& setting : AllSettings()) {
    const char* heading =
        absl::StartsWith(setting.name, "benchmark_")
            ? "Google Benchmark's flags"
        : setting.scope == Setting::kWorkload
            ? "What to measure (lists are comma-separated, and multiply)"
            : "The run";
    if (absl::string_view(heading) != std::exchange(last_heading, heading))
      std::cout << "\n" << heading << ":\n";
    std::cout << "  --" << setting.name << (setting.is_switch() ? "" : "=")
              << setting.value_hint << Wrapped(setting.help);
  }
  std::cout << kClosing;
}

absl::StatusOr<bool> ListIfAsked(const Settings& settings) {
  if (settings.list_algorithms) PrintAlgorithms();
  for (const std::string& name :
       settings.list_suites ? SuiteNames() : std::vector<std::string>()) {
    ASSIGN_OR_RETURN(const PlanFile suite,
                     ParsePlanFile(*SuiteText(name), name));
    std::cout << absl::StrFormat("%-11s  %s\n", name, suite.description);
  }
  if (!settings.print_suite.empty()) {
    ASSIGN_OR_RETURN(const std::string text, SuiteText(settings.print_suite));
    std::cout << text;
  }
  return settings.list_algorithms || settings.list_suites ||
         !settings.print_suite.empty();
}

}  // namespace p11bench
