#include "bench/dry_run.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/text.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/text/table.h"
#include "src/runner/workers.h"

namespace p11bench {
namespace {

// The most that one source is asked for.
struct Demand {
  size_t cases = 0;
  int64_t at_once = 0;
  double rate = 0;
  bool searches = false;
  int64_t sessions = 0;
  std::map<std::string, int64_t> kept_keys;  // By what they are for.
  int64_t passing_keys = 0;  // That last for a request or a case.
  bool requests_make_keys = false;
  bool on_token = false;
  bool is_service = false;
};

void AddKeys(const Task& task, int64_t runners, int64_t workers, bool makes_own,
             std::map<std::string, int64_t>& many, Demand& demand) {
  const Algorithm& algorithm = *FindAlgorithm(task.algorithm);
  if (algorithm.Has(Algorithm::kNoKey)) return;
  demand.on_token |= task.on_token();
  const std::string& first = algorithm.operations.front();
  const bool makes_keys =
      algorithm.Has(Algorithm::kMakesKeys) ||
      (!demand.is_service &&
       (first == "wrap" || first == "derive" || first == "encapsulate"));
  demand.requests_make_keys |= makes_keys;
  // Checking a key that a request made can take another, or a pair.
  if (makes_keys)
    demand.passing_keys += 3 * workers + runners * task.population;
  if (!makes_own || algorithm.Has(Algorithm::kMakesKeys)) return;
  // A pair comes with a public key whose private half OpenSSL holds.
  const int64_t objects =
      algorithm.Has(Algorithm::kKeyPair) || first == "derive" ? 3 : 1;
  // Many keys last for a case, and an algorithm's operations share them.
  if (task.keys > 1)
    many[absl::StrCat(task.algorithm, task.key_bits, task.parameter_set,
                      task.on_token(), task.NeedsOnlyPublicKey(), "/",
                      task.keys)] = task.keys * std::min<int64_t>(objects, 2);
  demand.kept_keys[absl::StrCat(task.algorithm, task.key_bits,
                                task.parameter_set, task.on_token())] =
      runners * objects;
  if (first == "wrap") demand.kept_keys[TaskName(task)] = runners;
  // A token that takes no secret in plain unwraps it with a pair.
  demand.kept_keys[""] = 2 * runners;
}

// Those that requests open, beside the ones that workers hold.
int64_t OwnSessions(const Task& task, int64_t workers, int64_t runners) {
  return std::ranges::count(Ingredients(task), "session", &Task::algorithm) == 0
             ? 0
         : task.is_mix() ? workers
                         : runners;
}

void Add(const Sweep& sweep, const SupervisedSource& source, Demand& demand) {
  const SourceSpec& spec = source.spec();
  const Load load = sweep.Heaviest().load;
  demand.cases += sweep.search ? 1 : sweep.levels.size();
  demand.searches |= sweep.search;
  demand.rate = std::max(
      demand.rate, load.kind == LoadKind::kRate ? load.rate : load.max_rate);
  const std::vector<RunnerShare> shares = source.Shares(load);
  int64_t workers = 0;
  for (const auto& [share, runners_on_host, client, cap] : shares)
    workers += WorkersFor(spec, share.concurrency,
                          spec.Has(SourceDescriptor::kInProcess),
                          std::max(1, client->cores / runners_on_host))
                   .workers;
  if (load.needs_one_runner) workers = 1;
  demand.at_once = std::max(demand.at_once, workers);
  demand.is_service = spec.Has(SourceDescriptor::kIsService);
  if (!spec.Has(SourceDescriptor::kStoresKeys) && !demand.is_service) return;
  // A runner that sits a case out still has its first session.
  const int64_t runners = std::ssize(source.runners().links());
  demand.sessions = std::max(
      demand.sessions, workers + runners - std::ssize(shares) +
                           OwnSessions(sweep.base.task, workers, runners));
  if (demand.is_service &&
      (spec.existing_key || !spec.Has(SourceDescriptor::kLeavesObjects)))
    return;
  std::map<std::string, int64_t> many;
  const int64_t passing_before = std::exchange(demand.passing_keys, 0);
  for (const Task& task : Ingredients(sweep.base.task))
    AddKeys(task, runners, workers, !spec.existing_key, many, demand);
  for (const auto& [purpose, count] : many) demand.passing_keys += count;
  demand.passing_keys = std::max(demand.passing_keys, passing_before);
}

std::vector<std::string> Cells(const std::string& name, const Demand& demand,
                               Nanos length) {
  int64_t kept = 0;
  for (const auto& [purpose, count] : demand.kept_keys) kept += count;
  const auto count = [](int64_t number) {
    return number > 0 ? absl::StrCat(number) : "-";
  };
  return {name,
          absl::StrCat(demand.cases),
          length > 0 ? FormatLength(ToSeconds(length)) : "done",
          count(demand.at_once),
          demand.rate == 0          ? "-"
          : demand.rate >= kMaxRate ? "no limit"
                                    : FormatNumber(demand.rate) + "/s",
          count(demand.sessions),
          count(kept + demand.passing_keys),
          kept + demand.passing_keys == 0 ? "-"
          : demand.is_service             ? "service"
          : demand.on_token               ? "token"
                                          : "session"};
}

std::string CasesLine(const Sweep& sweep) {
  std::string parts;
  for (const Part& part : sweep.base.task.is_mix() ? PartsOf(sweep.base.task)
                                                   : std::vector<Part>())
    absl::StrAppendFormat(&parts, "    %.3g%% %s\n", 100 * part.share,
                          PartName(part.task));
  return absl::StrCat(
      "  ", sweep.base.SweepName(), ":",
      sweep.is_profile() ? "profile"
      : sweep.search     ? "search"
                         : absl::StrJoin(sweep.levels, ",",
                                         [](std::string* text, double level) {
                                       *text += FormatNumber(level);
                                     }),
      sweep.repetitions > 1 ? absl::StrCat(", ", sweep.repetitions, " times")
                            : "",
      "\n", parts);
}

}  // namespace

std::string DryRunText(const Plan& plan, const Sources& sources,
                       const Forecast& forecast, const Results& results,
                       double scale) {
  std::vector<Demand> demands(sources.size());
  std::string text = "Cases:\n";
  bool is_open_ended = false;
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      text += CasesLine(sweep);
      Add(sweep, sources[sweep.source_index], demands[sweep.source_index]);
      is_open_ended |= sweep.patience.precision > 0;
    }
  }
  std::vector<std::vector<std::string>> lines = {
      {"source", "cases", "length", "peak load", "peak rate", "sessions",
       "keys", "key storage"}};
  for (size_t index = 0; index < sources.size(); ++index)
    lines.push_back(
        Cells(sources[index].spec().name, demands[index],
              forecast.LengthOf(plan.groups, results, scale, index)));
  return absl::StrCat(
      text, "\n", Aligned(lines), "\nEstimated length: ",
      FormatLength(ToSeconds(forecast.LengthOf(plan.groups, results, scale))),
      is_open_ended ? " at most" : "",
      scale < 1 ? ", with cases shortened to fit the time budget" : "",
      ".\nIt assumes that each source is as fast as software; a run times them "
      "before it gives its own estimate.\n"
      "The peak load is the most requests inside the source at once. The peak "
      "load, sessions and keys are upper bounds.\n",
      std::ranges::any_of(demands, &Demand::is_service)
          ? "A service's sessions are its connections.\n"
          : "",
      std::ranges::any_of(demands, &Demand::requests_make_keys)
          ? "The keys include 3 for each request in flight that makes or "
            "unwraps one.\n"
          : "",
      std::ranges::any_of(demands, &Demand::searches)
          ? "A search raises its load until the limit is not met, and takes "
            "longer on an erratic source.\n"
          : "",
      "No module was loaded, and nothing was measured.\n");
}

}  // namespace p11bench
