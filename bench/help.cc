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

constexpr char kExamples[] = R"(Examples:
  # How fast is your HSM, and why no faster? p11bench asks for the PIN.
  HSM='pkcs11:token=LABEL?module-path=/path/to/module.so'
  p11bench profile "$HSM"
  # How much slower is it than software? Measure, then draw the report.
  p11bench openssl "$HSM" --out=base.json
  p11bench report base.json --out=report
  # How many HSMs do 3000 signatures a second need, with 99% done in 50 ms?
  p11bench "$HSM" --algorithms=rsa-pss --operations=sign --key_bits=2048 \
      --search --slo=p99:50ms --required_rate=3000
  # How long is the outage in a failover? Cause one while this runs.
  p11bench "$HSM" --suite=failover
  # Did an upgrade make it slower? Measure again, then compare.
  p11bench openssl "$HSM" --out=new.json
  p11bench compare base.json new.json
)";

constexpr char kCommands[] = R"(
Usage: p11bench [COMMAND] [FLAG...] [SOURCE...]
  run      Measure the sources. This is the default command.
  profile  On one screen: latency, peak and threads, and what limits them.
  probe    Show what works on a source, or list the tokens that p11-kit knows.
  clean    Remove the keys that a killed run left on a source.
  summary  Print the answers of results files; see p11bench summary --help.
  report   Draw results as a web page; see p11bench report --help.
  compare  Fail if new results are slower; see p11bench compare --help.

Sources (the first is the baseline; with none, openssl and softhsm):)";

// Names from the table of settings, each with what fits on one line.
constexpr std::pair<const char*, const char*> kCommonFlags[] = {
    {"algorithms", "What to measure; see --list_algorithms."},
    {"operations", "Such as encrypt, decrypt or sign."},
    {"key_bits", "Key sizes, such as 256,2048."},
    {"payload", "Bytes in each request, such as 64,1KiB."},
    {"load", "burst (the default), users or rate."},
    {"concurrency", "Requests in a burst, or users, such as 1,10,100."},
    {"rate", "Requests to offer each second."},
    {"duration", "How long to measure each case, such as 10s."},
    {"slo", "A latency limit to meet, such as p99:50ms."},
    {"search", "Find the capacity: the most throughput within the limit."},
    {"suite", "Run a built-in plan; see --list_suites."},
    {"dry_run", "Show what a run would do, without touching a source."},
    {"out", "The results file."},
};

constexpr char kWhereTheRestIs[] = R"(
For every flag and source option, see p11bench --help-all or man p11bench.
For whole jobs, step by step, see share/doc/p11bench/recipes.md where p11bench
is installed, or docs/recipes.md in its source code.
)";

constexpr char kUsage[] = R"(
Usage:
  p11bench [run] [FLAG...] [SOURCE...]
      Measure the sources. The first is the baseline, which the others are
      compared with. With no source, measure openssl and softhsm.
  p11bench profile [FLAG...] [SOURCE...]
      Give the latency, the peak and the threads needed for six common
      operations, or for those that the flags name, and say what limits them.
  p11bench probe [FLAG...] [SOURCE...]
      Show which algorithms work on each source, and why the others do not.
      With no source, list the tokens that p11-kit knows.
  p11bench clean SOURCE
      Remove the keys that a killed run left on a source.
  p11bench summary RESULTS.json... [--slo=LIMIT] [--required_rate=RATE]
      Judge results again, and print their answers. See p11bench summary --help.
  p11bench report RESULTS.json... --out=DIR [--trend] [--reference=FILE]
      Draw charts and tables. --trend shows the files as one set-up over time.
      --reference adds figures from a load test or a datasheet. See
      p11bench report --help.
  p11bench compare BASE.json NEW.json [--threshold=5%]
          [--format=text|json|markdown|junit] [--out=FILE]
          [--fail_on=missing,inconclusive]
      Fail if the new results are slower. See p11bench compare --help.

Sources, written [NAME=]SPEC[?option=value&...]:
)";

constexpr char kClosing[] = R"(
About the program:
  --version
      Print the version.
  --help
      Print the examples and the most used flags.
  --help-all
      Print the examples, and every command, source and flag.

Exit status:
  0
      Every case was measured, or skipped as unsupported or too long.
  1
      A source, a case or a request failed, nothing was measured, or the time
      budget ran out.
  2
      The command, an input file or an output file was wrong, or the run cannot
      fit into its --time_budget, or compare could not decide.
  3
      No load met the --slo, compare found a regression, or a --fail_on
      condition held.
  130, 143
      The run was interrupted.
)";

// Starts on a new line.
std::string Wrapped(const std::string& text, size_t indent = 6) {
  constexpr size_t kColumns = 79;
  const std::string new_line = "\n" + std::string(indent, ' ');
  std::string lines;
  size_t column = kColumns;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const bool breaks = column + 1 + word.size() > kColumns;
    absl::StrAppend(&lines, breaks ? new_line : " ", word);
    column = (breaks ? indent : column + 1) + word.size();
  }
  return lines + "\n";
}

std::string FlagForm(const Setting& setting) {
  return absl::StrCat("--", setting.name, setting.is_switch() ? "" : "=",
                      setting.value_hint);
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

void PrintShortHelp() {
  std::vector<std::string> forms;
  for (const SourceDescriptor* source : AllSources())
    forms.push_back(absl::StrCat(source->kind, source->address_hint));
  std::cout << "p11bench measures HSMs (PKCS#11), key services and OpenSSL "
               "side by side.\n\n"
            << kExamples << kCommands
            << Wrapped(absl::StrJoin(forms, ", "), /*indent=*/2)
            << "\nThe most used flags (every combination of the lists is "
               "measured):\n";
  for (const auto& [name, help] : kCommonFlags)
    std::cout << absl::StrFormat("  %-19s %s\n", FlagForm(*FindSetting(name)),
                                 help);
  std::cout << kWhereTheRestIs;
}

void PrintFullHelp() {
  std::cout << kExamples << kUsage;
  for (const SourceDescriptor* source : AllSources())
    std::cout << "  " << source->kind << source->address_hint
              << Wrapped(absl::StrCat(
                     source->help, " Options: ",
                     absl::StrJoin(source->OptionNames(), ", "), "."));
  std::cout << "  Any source"
            << Wrapped(
                   "processes=N shares the load among N processes on each "
                   "client, up to 256. workers=N lets each process have at "
                   "most N requests inside the source at once, up to 10000.");
  const char* last_heading = "";
  for (const Setting& setting : AllSettings()) {
    const char* heading =
        absl::StartsWith(setting.name, "benchmark_")
            ? "Google Benchmark's flags"
        : setting.scope == Setting::kWorkload
            ? "What to measure (every combination of the comma-separated lists)"
            : "The run";
    if (absl::string_view(heading) != std::exchange(last_heading, heading))
      std::cout << "\n" << heading << ":\n";
    std::cout << "  " << FlagForm(setting) << Wrapped(setting.help);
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
