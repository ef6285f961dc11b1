#include "src/judge/outcomes.h"

#include <cmath>
#include <map>

#include "src/judge/thresholds.h"

namespace p11bench {

std::vector<CaseOutcome> OutcomesOf(const Results& results,
                                    const std::string& source) {
  std::vector<CaseOutcome> outcomes;
  std::map<std::string, size_t> positions;
  const auto of = [&](const CaseId& id) -> CaseOutcome& {
    const auto [position, is_new] =
        positions.emplace(id.Name(), outcomes.size());
    return is_new ? outcomes.emplace_back(CaseOutcome{id, position->first})
                  : outcomes[position->second];
  };
  const auto count = [](int64_t requests,
                        const std::map<std::string, int64_t>& codes,
                        CaseOutcome& outcome) {
    outcome.requests += requests;
    for (const auto& [code, times] : codes) outcome.error_codes.insert(code);
  };
  for (const Record& record : results.records()) {
    if (record.id.source != source || record.is_aggregate() ||
        record.search == SearchRole::kStep || IsPeakRun(record.search))
      continue;
    CaseOutcome& outcome = of(record.id);
    outcome.rows.push_back(&record);
    outcome.errors += record.details.errors;
    count(record.details.requests, record.details.errors_by_code, outcome);
  }
  for (const Partial& partial : results.partials) {
    if (partial.id.source != source || partial.search != SearchRole::kNone)
      continue;
    CaseOutcome& outcome = of(partial.id);
    outcome.was_cut_short = true;
    outcome.errors += partial.window_errors;
    count(partial.requests, partial.errors_by_code, outcome);
  }
  for (const Absence& failure : results.failed()) {
    if (failure.id.source == source && !failure.id.task.algorithm.empty())
      of(failure.id).failure = &failure;
  }
  for (const Absence& skip : results.skipped()) {
    if (skip.id.source == source) of(skip.id).skip = &skip;
  }
  const Absence* stop = StopOf(results, source);
  for (CaseOutcome& outcome : outcomes) {
    if (outcome.failure == nullptr && StoppedIn(stop, outcome.id))
      outcome.failure = stop;
  }
  return outcomes;
}

bool NowFails(const CaseOutcome& before, const CaseOutcome& after) {
  if (before.rows.empty() || before.failure != nullptr) return false;
  if (after.failure != nullptr || (after.rows.empty() && after.skip != nullptr))
    return true;
  if (before.errors == 0) return after.errors > 0;
  const double expected = static_cast<double>(before.errors) *
                          static_cast<double>(after.requests + after.errors) /
                          static_cast<double>(before.requests + before.errors);
  const auto errors = static_cast<double>(after.errors);
  // The earlier count is itself chance, and the more so the smaller it is.
  const double chance = std::sqrt(
      errors + expected * expected / static_cast<double>(before.errors));
  return errors > kMoreFailures * expected &&
         errors - expected > kMoreFailuresDeviations * chance;
}

const Absence* StopOf(const Results& results, const std::string& source) {
  for (const Absence& failure : results.failed()) {
    if (failure.id.source == source &&
        failure.cause.kind == Cause::Kind::kStopIf)
      return &failure;
  }
  return nullptr;
}

bool StoppedIn(const Absence* stop, CaseId id, bool at_any_load) {
  if (stop == nullptr) return false;
  id.source = stop->id.source;
  return (stop->stopped_in + "/")
      .starts_with(at_any_load ? id.SweepName() + ":" : id.Name() + "/");
}

}  // namespace p11bench
