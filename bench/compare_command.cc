// `compare`: reads its options, pairs the sources, runs the gate and writes
// what it found.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "bench/commands.h"
#include "bench/file_commands.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/files.h"
#include "src/base/groups.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/judge/curves.h"
#include "src/judge/gate.h"
#include "src/judge/gate_findings.h"
#include "src/judge/judge.h"
#include "src/judge/metrics.h"
#include "src/output/json/gate.h"
#include "src/output/results_file.h"
#include "src/output/text/gate.h"
#include "src/output/text/gate_formats.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

struct GateFormat {
  const char* name;
  const char* suffix;
  std::string (*write)(const GateFindings&);
};
constexpr std::array<GateFormat, 4> kGateFormats = {
    {{"text", ".txt", &GateText},
     {"json", ".json", &GateJson},
     {"markdown", ".md", &GateMarkdown},
     {"junit", ".xml", &GateJunit}}};

absl::StatusOr<GateRules> RulesOf(const FileArguments& arguments) {
  GateRules rules;
  ASSIGN_OR_RETURN(rules.threshold, ThresholdOf(arguments));
  const std::vector<std::string> known = Mapped(Metrics(), &Metric::name);
  for (const absl::string_view word : std::vector<std::string>(absl::StrSplit(
           ValueOf(arguments, "metrics", "items_per_second,latency_p90_us"),
           ','))) {
    const auto found =
        std::ranges::find(Metrics(), Normalized(word, '_'), &Metric::name);
    if (found == Metrics().end())
      return UsageError("--metrics: ", Quoted(word),
                        " is not a metric; the metrics are ",
                        Joined(known, ", "));
    if (!Lists(rules.metrics, &*found)) rules.metrics.push_back(&*found);
  }
  for (const std::string& word : ListOf(arguments, "fail_on")) {
    if (word != "missing" && word != "inconclusive")
      return UsageError("--fail_on is ", Quoted(word),
                        "; write missing, inconclusive, or both with a comma. "
                        "A regression always fails");
    (word == "missing" ? rules.fails_on_missing : rules.fails_on_inconclusive) =
        true;
  }
  return rules;
}

// Looked for as text, so that results that are damaged or in CSV are spared
// too.
bool HoldsResults(const std::string& path) {
  constexpr size_t kLongest = size_t{2} << 30;
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return false;
  const std::string text =
      DecodeTextFile(ReadFile(path, kLongest).value_or(""));
  return RE2::PartialMatch(
      text,
      RE2(R"((?sm)\A\s*\{.*"p11bench_schema"\s*:|^name,iterations,real_time,)",
          RE2::Latin1));
}

absl::Status CheckCanWrite(const std::string& name) {
  if (name == "-")
    return UsageError(
        "--out needs a file's name; leave it out to print to the terminal");
  if (HoldsResults(name))
    return UsageError("--out: ", Printable(name),
                      " holds p11bench results, which compare never "
                      "overwrites; choose another name");
  std::error_code ignored;
  const std::filesystem::path folder =
      std::filesystem::absolute(name).parent_path();
  const std::string problem =
      std::filesystem::is_directory(name, ignored) ? "it is a folder"
      : !std::filesystem::is_directory(folder, ignored)
          ? "there is no folder " +
                Printable(std::filesystem::path(name).parent_path().string())
      : access((std::filesystem::exists(name, ignored) ? name : folder.string())
                   .c_str(),
               W_OK) != 0
          ? std::strerror(errno)
          : "";
  return problem.empty() ? absl::OkStatus()
                         : UsageError("--out: cannot write ", Printable(name),
                                      ": ", problem);
}

using Outputs = std::vector<std::pair<std::string, const GateFormat*>>;

// Checks every file before any is written. The first is the terminal.
absl::StatusOr<Outputs> OutputsOf(const FileArguments& arguments) {
  const std::string format = ValueOf(arguments, "format");
  const auto* chosen =
      std::ranges::find(kGateFormats, format, &GateFormat::name);
  if (!format.empty() && chosen == kGateFormats.end())
    return UsageError("--format is ", Quoted(format),
                      "; write text, json, markdown or junit");
  if (!arguments.flags.contains("out"))
    return Outputs{{"", format.empty() ? kGateFormats.begin() : chosen}};
  const std::vector<std::string>& names = arguments.flags.at("out");
  if (!format.empty() && names.size() > 1)
    return UsageError(
        "--format goes with one --out; with several, leave it out and end "
        "their names in .json, .md, .xml or .txt");
  Outputs outputs = {{"", kGateFormats.begin()}};
  std::set<std::filesystem::path> seen;
  for (const std::string& name : names) {
    RETURN_IF_ERROR(CheckCanWrite(name));
    const auto* own =
        !format.empty()
            ? chosen
            : std::ranges::find(
                  kGateFormats,
                  absl::AsciiStrToLower(
                      std::filesystem::path(name).extension().string()),
                  &GateFormat::suffix);
    if (own == kGateFormats.end())
      return UsageError("--out: the name ", Printable(name),
                        " does not tell its format; end it in .json, .md, .xml "
                        "or .txt, or add --format");
    if (std::error_code ignored;
        !seen.insert(std::filesystem::weakly_canonical(
                         std::filesystem::absolute(name), ignored))
             .second)
      return UsageError("--out: ", Printable(name), " is given twice");
    outputs.emplace_back(name, own);
  }
  return outputs;
}

// FILE or FILE:SOURCE.
struct SideArgument {
  explicit SideArgument(const std::string& word) : file(word) {
    const size_t colon = word.rfind(':');
    if (std::error_code ignored;
        colon == std::string::npos || std::filesystem::exists(word, ignored) ||
        word.find_first_of("/\\", colon) != std::string::npos)
      return;
    file = word.substr(0, colon);
    source = word.substr(colon + 1);
  }

  std::string file;
  std::optional<std::string> source;
};

absl::StatusOr<Results> ReadSide(const std::string& path) {
  ASSIGN_OR_RETURN(Results results, ReadResults(path));
  if (std::ranges::any_of(results.runs, &Context::dry_run))
    return UsageError(Printable(path),
                      " is from a dry run, whose figures are too brief to "
                      "compare; measure without --benchmark_dry_run");
  JudgeCapacities(CurvesOf(results), {}, results);
  return results;
}

// By name, unless each side comes down to one source.
absl::StatusOr<std::vector<SourcePair>> PairSources(
    const std::array<SideArgument, 2>& named,
    const std::array<const Results*, 2>& sides) {
  SourcePair pair{};
  for (const int side : {0, 1}) {
    const std::vector<SourceEntry>& sources = sides.at(side)->context.sources;
    if (sources.size() == 1) pair.at(side) = &sources.front();
    if (!named.at(side).source) continue;
    ASSIGN_OR_RETURN(pair.at(side),
                     FindSource(*sides.at(side), *named.at(side).source,
                                named.at(side).file));
  }
  for (const int side : {0, 1}) {
    if (pair.at(side) != nullptr || !named.at(1 - side).source) continue;
    ASSIGN_OR_RETURN(pair.at(side),
                     FindSource(*sides.at(side), *named.at(1 - side).source,
                                kSideNames.at(side)));
  }
  if (pair[0] != nullptr && pair[1] != nullptr) return std::vector{pair};
  std::vector<SourcePair> pairs;
  for (const SourceEntry& source : sides[0]->context.sources)
    pairs.push_back(
        {&source, FindSource(*sides[1], source.name, "").value_or(nullptr)});
  for (const SourceEntry& source : sides[1]->context.sources) {
    if (!FindSource(*sides[0], source.name, "").ok())
      pairs.push_back({nullptr, &source});
  }
  return pairs;
}

absl::Status NothingInCommon(const std::vector<std::string>& words,
                             const GateFindings& findings) {
  std::vector<std::string> sentences = {words[0] + " and " + words[1] +
                                        " have no figure in common"};
  for (const auto& [where, notes] :
       {std::pair{"Not compared: ", &findings.not_compared},
        {"Only in BASE: ", &findings.only_in_base},
        {"Only in NEW: ", &findings.only_in_new}}) {
    if (!notes->empty()) sentences.push_back(where + NoteLine(notes->front()));
  }
  for (const int side : {0, 1}) {
    if (!findings.sides.at(side)->partials.empty())
      sentences.push_back(absl::StrCat(
          kSideNames.at(side),
          " has cases that were cut short, and those are never compared"));
  }
  return UsageError(Printable(Joined(sentences, ". ")),
                    ". FILE.json:SOURCE pairs sources with different names");
}

}  // namespace

absl::StatusOr<int> CompareCommand(const std::vector<std::string>& words) {
  ASSIGN_OR_RETURN(
      const FileArguments arguments,
      ParseFileArguments("compare", words,
                         {"threshold", "metrics", "fail_on", "format", "out"},
                         {}));
  if (arguments.files.size() != 2)
    return UsageError(
        "give two results files, BASE and NEW; see p11bench compare --help");
  ASSIGN_OR_RETURN(const GateRules rules, RulesOf(arguments));
  ASSIGN_OR_RETURN(const Outputs outputs, OutputsOf(arguments));
  const std::array named = {SideArgument(arguments.files[0]),
                            SideArgument(arguments.files[1])};
  std::error_code ignored;
  const bool is_one_file =
      std::filesystem::equivalent(named[0].file, named[1].file, ignored);
  // Nearly all the time goes on parsing, so the two files are read at once.
  auto reading = std::async(std::launch::async, [&] {
    return is_one_file ? Results() : ReadSide(named[1].file);
  });
  ASSIGN_OR_RETURN(const Results base, ReadSide(named[0].file));
  ASSIGN_OR_RETURN(const Results other, reading.get());
  const Results& now = is_one_file ? base : other;
  ASSIGN_OR_RETURN(const std::vector<SourcePair> pairs,
                   PairSources(named, {&base, &now}));

  GateFindings findings = RunGate(base, now, pairs, rules);
  findings.files = {named[0].file, named[1].file};
  const bool fails = !findings.FailedOn().empty();
  if (findings.figures.empty() && !fails)
    return NothingInCommon(arguments.files, findings);
  for (const auto& [name, format] : std::span(outputs).subspan(1)) {
    if (!(std::ofstream(name) << format->write(findings)).flush())
      return UsageError("--out: cannot write ", Printable(name), ": ",
                        std::strerror(errno));
  }
  std::cout << outputs.front().second->write(findings);
  return fails ? kExitLimitMissed : findings.NeedsMoreData() ? kExitUsage : 0;
}

}  // namespace p11bench
