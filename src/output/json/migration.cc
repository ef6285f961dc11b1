#include "src/output/json/migration.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/match.h"
#include "re2/re2.h"
#include "src/judge/limits.h"
#include "src/judge/overdue.h"
#include "src/judge/steadiness.h"
#include "src/judge/thresholds.h"
#include "src/output/text/row_warnings.h"

namespace p11bench {
namespace {

void TakeConditionsFromWarnings(Details& details) {
  using enum Warning::Code;
  Conditions& conditions = details.conditions;
  for (const Warning& warning : details.warnings) {
    if (warning.code == kClientBusy && !conditions.client_busy)
      conditions.core_wait = kUnrecordedCoreWait;
    conditions.client_busy |= warning.code == kClientBusy;
    conditions.client_saturated |= warning.code == kClientSaturated;
    conditions.held_to_rate |= warning.code == kHeldToRate;
    conditions.throttled |= warning.code == kThrottled;
    conditions.queued_for_workers |= warning.code == kFewerWorkers;
    conditions.waited_for_sessions |= warning.code == kSessionsOpened;
    conditions.unbroken |= warning.code == kUnbroken;
  }
}

// As far as the fields of a row from before the check allow.
Steadiness SteadinessOf(const Record& record) {
  const Details& details = record.details;
  const Load& load = record.id.load;
  const double window = details.window / 1e6;
  const auto requests =
      static_cast<double>(details.requests + details.window_errors);
  if (load.kind == LoadKind::kUsers) {
    const UserTime time{static_cast<double>(load.concurrency) * window,
                        requests, record.latency.mean.value_or(0) / 1e6,
                        ToSeconds(load.think),
                        record.latency.max.value_or(0) / 1e6};
    return HidesWaiting(time, details.unfinished_ages) ? Steadiness::kUnsettled
                                                       : Steadiness::kUnchecked;
  }
  const double offered = load.rate * window;
  const double in_flight = load.rate * record.latency.min.value_or(0) / 1e6;
  const double behind = std::min(
      offered - requests, static_cast<double>(details.unfinished) - in_flight);
  const double chance =
      2 + kBacklogShare * offered +
      (load.poisson() ? kChangeDeviations * std::sqrt(offered) : 0);
  return behind > chance ? Steadiness::kFallingBehind : Steadiness::kUnchecked;
}

// The first release checked neither steadiness nor overdue requests.
void CheckAsARunNowWould(Record& record) {
  Details& details = record.details;
  details.steadiness = SteadinessOf(record);
  if (details.steadiness != Steadiness::kUnchecked)
    details.warnings.push_back(
        {Warning::Code::kNotSteady,
         UnsteadyText(details.steadiness,
                      details.steadiness == Steadiness::kFallingBehind
                          ? "the source served fewer requests than were offered"
                          : "by Little's law the users waited longer than the "
                            "row says")});
  Histogram unfinished;
  for (const auto& [low, high, count] : details.unfinished_ages)
    unfinished.Add(low, count);
  if (details.latencies.empty()) return;
  IncludeOverdue(HistogramOf(details.latencies), unfinished, record);
  if (details.has_overdue())
    details.warnings.push_back(
        {Warning::Code::kOverdue, OverdueText(unfinished)});
}

}  // namespace

void MigrateContext(Context& context) {
  for (SourceEntry& source : context.sources) {
    source.in_process |= source.kind == "openssl";
    source.is_throwaway |= source.kind == "softhsm";
  }
  if (context.version == "0.1.0")
    context.allows_busy_client |= RE2::PartialMatch(
        context.command, R"( --allow.busy.client(=(?i:true|yes|on|1))?( |$))");
}

void MigrateRow(Record& record) {
  const Details& details = record.details;
  TakeConditionsFromWarnings(record.details);
  if (!record.is_aggregate() && !details.checked_outputs &&
      details.steadiness == Steadiness::kUnchecked && !details.has_overdue() &&
      record.id.load.kind != LoadKind::kBurst)
    CheckAsARunNowWould(record);
}

void MigrateCapacity(Capacity& capacity) {
  if (!capacity.items_per_second_high && !capacity.is_lower_bound())
    capacity.items_per_second_high = capacity.items_per_second;
}

void MigrateHash(const Json& entry, Task& task) {
  static const auto& in_name = *new RE2("/hash:(\\w[^/_]*)");
  if (const auto name = entry.find("name");
      task.oaep_hash.empty() && name != entry.end() && name->is_string())
    RE2::PartialMatch(name->get<std::string>(), in_name, &task.oaep_hash);
}

void MigrateAbsence(const Json& entry, Absence& absence) {
  Cause& cause = absence.cause;
  if (!entry.contains("cause")) {
    cause.kind = absl::StrContains(absence.reason, "wrong bytes: ")
                     ? Cause::Kind::kWrongBytes
                 : absence.name == absence.id.source + "/stop_if"
                     ? Cause::Kind::kStopIf
                     : Cause::Kind::kError;
    RE2::PartialMatch(absence.reason, R"(in its part (\S+): )", &cause.part);
  }
  if (cause.kind == Cause::Kind::kStopIf && absence.stopped_in.empty())
    RE2::PartialMatch(absence.reason,
                      R"(^(?:in )?(\S+?)(?:,| failed as a whole,) )",
                      &absence.stopped_in);
}

}  // namespace p11bench
