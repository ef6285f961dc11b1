#include "bench/file_commands.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "bench/commands.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/groups.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/judge/judge.h"
#include "src/judge/merge.h"
#include "src/judge/trends.h"
#include "src/output/results_file.h"
#include "src/output/text/answers.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

absl::StatusOr<Questions> QuestionsOf(const FileArguments& arguments) {
  Assignments given;
  for (const char* flag : {"required_rate", "headroom", "spares"}) {
    if (arguments.flags.contains(flag))
      given.push_back(
          {flag, ValueOf(arguments, flag), absl::StrCat("--", flag)});
  }
  if (arguments.flags.contains("slo"))
    given.push_back(
        {"slo", absl::StrJoin(arguments.flags.at("slo"), ","), "--slo"});
  ASSIGN_OR_RETURN(const Settings settings, ReadSettings({given}));
  Questions questions{settings.slos, settings.required_rate};
  if (Assigns(given, "headroom")) questions.headroom = settings.headroom;
  if (Assigns(given, "spares")) questions.spares = settings.spares;
  return questions;
}

absl::Status CheckTrendFlags(const FileArguments& arguments) {
  const bool is_trend = arguments.flags.contains("trend");
  for (const char* flag : is_trend ? std::array{"reference", "baseline"}
                                   : std::array{"threshold", "fail_on"}) {
    if (arguments.flags.contains(flag))
      return UsageError("--", flag, is_trend ? " does not go with" : " needs",
                        " --trend");
  }
  if (const std::string fail_on = ValueOf(arguments, "fail_on", "creep");
      fail_on != "creep")
    return UsageError("--fail_on is ", Quoted(fail_on), "; write creep");
  return absl::OkStatus();
}

absl::StatusOr<Results> ReadAndMerge(const std::vector<std::string>& paths,
                                     bool join) {
  std::vector<Results> files;
  std::set<std::filesystem::path> seen;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(files.emplace_back(), ReadResults(path));
    if (std::error_code ignored;
        !seen.insert(std::filesystem::weakly_canonical(path, ignored)).second &&
        !ignored)
      return UsageError(Printable(path), " is given twice");
  }
  if (files.size() == 1) return std::move(files.front());
  if (!files.empty()) return Merge(files, join);
  Results none;
  none.context.complete = true;
  return none;
}

// An answer that was asked for must not go missing unannounced.
absl::Status CheckIsAnswered(const Questions& questions,
                             const Results& results) {
  if (questions.required_rate && results.capacities.empty())
    return UsageError(
        "--required_rate needs a capacity, and the results have none; ",
        questions.slos.empty()
            ? "add a limit, as in --slo=p99:50ms"
            : "give a file in which p11bench measured some load");
  if ((questions.headroom || questions.spares) &&
      std::ranges::none_of(results.capacities, [](const Capacity& each) {
        return each.goals.required_rate.has_value();
      }))
    return UsageError(questions.headroom ? "--headroom" : "--spares",
                      " needs --required_rate, since the results have none");
  return absl::OkStatus();
}

}  // namespace

std::string ValueOf(const FileArguments& arguments, const std::string& flag,
                    const std::string& usual) {
  return arguments.flags.contains(flag) ? arguments.flags.at(flag).back()
                                        : usual;
}

std::vector<std::string> ListOf(const FileArguments& arguments,
                                const std::string& flag) {
  if (!arguments.flags.contains(flag)) return {};
  const std::vector<std::string> words =
      absl::StrSplit(absl::StrJoin(arguments.flags.at(flag), ","), ',');
  return Distinct(Mapped(
      words, [](const std::string& word) { return Normalized(word, '_'); }));
}

absl::StatusOr<double> ThresholdOf(const FileArguments& arguments) {
  const std::string text = ValueOf(arguments, "threshold", "5%");
  double percent = 0;
  if (text != "0" &&
      !RE2::FullMatch(text, R"(\s*(\d{1,9}(?:\.\d+)?|\.\d+)\s*%\s*)", &percent))
    return UsageError("--threshold is ", Quoted(text),
                      "; write a percentage with its sign, as in 5%");
  return std::round(percent * 1e10) / 1e12;
}

absl::StatusOr<const SourceEntry*> FindSource(const Results& results,
                                              const std::string& name,
                                              const std::string& asked_by) {
  const std::vector<SourceEntry>& sources = results.context.sources;
  if (const auto found = std::ranges::find(sources, name, &SourceEntry::name);
      found != sources.end())
    return &*found;
  return UsageError(Printable(asked_by), ": no source is named ", Quoted(name),
                    "; the sources are ",
                    sources.empty()
                        ? "none"
                        : Joined(Mapped(sources,
                                        [](const SourceEntry& each) {
                                          return Quoted(each.name);
                                        }),
                                 ", "));
}

std::vector<std::string> JudgingOptions() {
  return {"out",      "slo",    "baseline",  "required_rate",
          "headroom", "spares", "threshold", "fail_on"};
}

absl::StatusOr<Results> JudgeFiles(const FileArguments& arguments) {
  const bool is_trend = arguments.flags.contains("trend");
  RETURN_IF_ERROR(CheckTrendFlags(arguments));
  ASSIGN_OR_RETURN(const Questions questions, QuestionsOf(arguments));
  ASSIGN_OR_RETURN(const double threshold, ThresholdOf(arguments));
  ASSIGN_OR_RETURN(Results results,
                   ReadAndMerge(arguments.files, /*join=*/!is_trend));
  if (is_trend && results.runs.size() < 2)
    return UsageError("--trend needs the results files of several runs");
  if (const std::string baseline = ValueOf(arguments, "baseline");
      !baseline.empty()) {
    // It may be a reference, which only the report's package reads.
    if (!arguments.flags.contains("reference"))
      RETURN_IF_ERROR(FindSource(results, baseline, "--baseline").status());
    std::vector<SourceEntry>& sources = results.context.sources;
    std::stable_partition(
        sources.begin(), sources.end(),
        [&](const SourceEntry& each) { return each.name == baseline; });
  }
  JudgeResults(results, questions);
  RETURN_IF_ERROR(CheckIsAnswered(questions, results));
  if (is_trend) RETURN_IF_ERROR(FollowTrends(threshold, results));
  WriteAnswers(results);
  return results;
}

int ExitStatusOfTrend(const FileArguments& arguments, const Results& results) {
  return arguments.flags.contains("fail_on") &&
                 std::ranges::any_of(results.trends, &Trend::is_flagged,
                                     &Track::trend)
             ? kExitLimitMissed
             : 0;
}

}  // namespace p11bench
