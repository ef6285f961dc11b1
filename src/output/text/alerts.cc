// What went so wrong that it must be read before any answer.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/model/parts.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/study.h"

namespace p11bench {
namespace {

// Wrong bytes have an alert of their own, and an outage tells of its failed
// requests.
std::string FailuresAlert(const Study& study) {
  const std::vector<Absence> broken =
      Filtered(study.results.failed(), [](const Absence& each) {
        return !each.has_wrong_bytes() && !each.id.task.algorithm.empty();
      });
  std::string cases;
  if (const int64_t count = CountCases(Mapped(broken, &Absence::id)); count > 0)
    cases = absl::StrCat(Counted(count, "case"), " failed, ",
                         count == 1 ? "on " : "the first on ",
                         broken.front().id.source, ": ",
                         absl::StripSuffix(broken.front().reason, "."), ".");
  int64_t errors = 0;
  std::vector<std::string> sources;
  for (const Record& record : study.results.records()) {
    int64_t in_outages = 0;
    for (const Outage& outage :
         record.details.timeline.outages.value_or(std::vector<Outage>()))
      in_outages += outage.failed;
    if (record.details.errors <= in_outages || IsPart(record.id.task)) continue;
    errors += record.details.errors;
    sources.push_back(record.id.source);
  }
  return Joined(
      {cases,
       If(errors > 0,
          absl::StrCat(ExactCount(static_cast<double>(errors), "request"),
                       " failed on ", Listed(Distinct(sources)),
                       ", and no throughput or latency counts them."))},
      " ");
}

}  // namespace

std::vector<Answer> Alerts(const Study& study) {
  using enum Answer::Tone;
  const Results& results = study.results;
  std::vector<Answer> alerts;
  const auto add = [&](const std::string& text, Answer::Tone tone,
                       const std::string& source = "") {
    if (!text.empty())
      alerts.push_back({Answer::Kind::kAlert, text, tone, source});
  };
  for (int index = 0; index < std::max<int64_t>(1, std::ssize(results.runs));
       ++index) {
    const Context& run = results.RunAt(index);
    const std::string in_file =
        If(results.runs.size() > 1,
           " in " + std::filesystem::path(run.file).filename().string());
    const bool was_stopped =
        std::ranges::any_of(results.failed(), [&](const Absence& each) {
          return each.cause.kind == Cause::Kind::kStopIf &&
                 each.id.run == index;
        });
    add(If(!run.complete && !was_stopped,
           "Partial results: the run" + in_file +
               " was interrupted or is still going, so cases may be missing."),
        kWarn);
    add(If(run.dry_run,
           "The run" + in_file +
               " was a dry run, whose figures are too brief to quote."),
        kWarn);
  }
  const bool only_references =
      results.runs.empty() && results.context.sources.empty();
  add(If(results.records().empty() && results.partials.empty() &&
             results.capacities.empty() && !only_references,
         "Nothing was measured."),
      kBad);
  for (const Absence& failure : results.failed()) {
    const std::string& source = failure.id.source;
    if (!failure.id.task.algorithm.empty()) continue;
    add(failure.cause.kind == Cause::Kind::kStopIf
            ? absl::StrCat("The run was stopped to protect ", source, ": ",
                           failure.reason, ".")
            : absl::StrCat(source,
                           " failed outside any case: ", failure.reason),
        kBad, source);
  }
  for (const LeftOnToken& left : results.left_on_token)
    add(absl::StrCat(
            "Objects may be left on ", left.source, ": ", left.reason, ".",
            If(!left.command.empty(), " To remove its keys: " + left.command)),
        kBad, left.source);
  for (const auto& [which, witness] : results.wrong_bytes())
    add(absl::StrCat(which.first, " gave wrong bytes for ", which.second,
                     ", so no figure for that algorithm on it can be trusted."),
        kBad, which.first);
  add(FailuresAlert(study), kBad);
  return alerts;
}

}  // namespace p11bench
