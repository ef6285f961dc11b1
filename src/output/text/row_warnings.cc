#include "src/output/text/row_warnings.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/text.h"
#include "src/judge/conditions.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

// Each function gives its warning's message, or nothing if it does not apply.

constexpr char kTimeWithoutWaiting[] =
    "for the time inside the source alone, see service_mean_us in the results "
    "file";

std::string Errors(const Tally& tally) {
  if (tally.Errors() == 0) return "";
  return absl::StrCat(
      Counted(tally.Errors(), "request failed and is",
              "requests failed and are"),
      " left out of throughput and latency (",
      absl::StrJoin(tally.errors_by_code, ", ", absl::PairFormatter(" x ")),
      "); check the source's log");
}

std::string Throttling(const Tally& tally) {
  if (tally.throttled == 0) return "";
  return absl::StrCat("the service throttled ",
                      Counted(tally.throttled, "request"),
                      ", so the throughput may be its quota and not its speed; "
                      "raise the quota, or keep below it with --max_rate");
}

std::string Reconnected(const Measurement& measurement) {
  if (measurement.reconnections.value_or(0) == 0) return "";
  return absl::StrCat(
      Counted(*measurement.reconnections, "connection was", "connections were"),
      " closed and made again, so the latency includes handshakes; unless "
      "there was an outage, check the keep-alive limits of the service and its "
      "load balancer");
}

std::string OutOfCpu(const CombinedObservation& observation) {
  if (!observation.client_saturated) return "";
  return absl::StrFormat(
      "there were more threads than cores and they used %.0f%% of this "
      "machine's CPU, so the latency includes waiting for a core; %s",
      100 * observation.cpu_utilization,
      observation.total.computes_on_client
          ? "to avoid that, set the source's workers option to the number of "
            "cores"
          : "use a larger client, or several with mpirun");
}

std::string Busy(const RowFacts& facts) {
  if (!facts.details.conditions.client_busy) return "";
  const BusyClient& busy = *facts.observation.busy_client;
  return absl::StrFormat(
      "%s took %.0f%% of this machine's CPU time, so the source may be faster "
      "than it looks; measure again on a quiet machine, or add "
      "--allow_busy_client if the other work is part of the source",
      busy.by_hypervisor ? "the hypervisor" : "other processes",
      100 * busy.taken);
}

std::string Paused(const Measurement& measurement) {
  if (measurement.paused == 0) return "";
  return absl::StrFormat(
      "this machine paused p11bench for %s or more, which makes the source "
      "look slower than it is; measure again",
      FormatRoughly(ToSeconds(measurement.paused)));
}

std::string FewerWorkers(const RowFacts& facts) {
  if (!facts.details.conditions.queued_for_workers) return "";
  const Observation& total = facts.observation.total;
  const WorkerLimit cause = total.worker_limit;
  const auto& fallbacks = total.method.fallbacks;
  const auto refusal = fallbacks.find(kFewerSessions);
  return absl::StrCat(
      "only ", total.measurement.workers,
      cause == WorkerLimit::kNone
          ? ""
          : absl::StrCat(" of ", facts.used.concurrency),
      " requests could be inside the source at once, and the rest queued",
      cause == WorkerLimit::kSessions
          ? absl::StrCat(
                ": the token gave no more sessions",
                refusal == fallbacks.end() ? "" : " (" + refusal->second + ")",
                "; raise its limit, or lower --concurrency")
      : cause == WorkerLimit::kLogin
          ? absl::StrCat(", since logins are sent one at a time; ",
                         kTimeWithoutWaiting)
      : cause == WorkerLimit::kNone
          ? "; if the source has room for more, raise --concurrency"
          : "; raise the source's workers option");
}

std::string HarnessFloor(const CombinedObservation& observation) {
  const std::optional<HarnessShare> share = HarnessShareOf(observation);
  if (!share) return "";
  const bool is_waking = share->waking > share->timing;
  return absl::StrFormat(
      "requests are so quick that about %.0f%% of their latency is p11bench "
      "itself (%s); %s",
      100 * std::min(1.0, share->waking + share->timing),
      is_waking ? "waking its threads" : "reading the clock",
      is_waking ? kTimeWithoutWaiting
                : "measure the source named null to see that cost alone, or "
                  "raise --payload");
}

std::string FewSamples(const Tally& tally, const Trial& trial) {
  double percentile = 99;
  for (const Slo& slo :
       trial.id.task.slos.empty() ? trial.slos : trial.id.task.slos)
    percentile = std::max(percentile, slo.percentile);
  const int64_t needed = Histogram::SamplesNeeded(percentile);
  if (tally.requests() >= needed) return "";
  return absl::StrCat("p", FormatNumber(percentile),
                      " is left out, since it needs ", needed,
                      " requests and fewer were measured; raise --duration");
}

std::string Held(const RowFacts& facts) {
  if (!facts.details.conditions.held_to_rate) return "";
  return facts.used.kind == LoadKind::kUsers
             ? "--max_rate held the users back, so the source may be faster "
               "than this; raise it if the source can take more"
             : "--max_rate held requests back, and their wait is in the "
               "latency; raise it, or lower --rate";
}

std::string SessionsOpened(const RowFacts& facts) {
  if (!facts.details.conditions.waited_for_sessions) return "";
  return absl::StrCat(
      "the load needed more sessions than were open, and requests waited up "
      "to ",
      FormatRoughly(
          ToSeconds(facts.observation.total.measurement.longest_session_wait)),
      " for them, which the latency includes; raise --warmup so that they are "
      "opened beforehand");
}

std::string OutOfStep(const Load& load,
                      const CombinedObservation& observation) {
  if (observation.skew > 0)
    return absl::StrFormat(
        "the processes measured %s apart from each other, so the source did "
        "not have the whole load at once; raise --duration or the count of "
        "bursts",
        FormatRoughly(ToSeconds(observation.skew)));
  if (!RepeatsUnevenly(load, observation)) return "";
  return "some processes repeated their share of the burst faster than others, "
         "so the throughput is more than whole bursts would give; use a burst "
         "that divides evenly among them, or --load=users";
}

std::string OffMix(const Task& task, const Measurement& measurement) {
  const std::optional<StrayPart> stray = StrayPartOf(task, measurement);
  if (!stray) return "";
  if (stray->share == 0)
    return absl::StrCat(
        "no request of ", PartName(stray->part.task),
        " succeeded while measuring, so that part has no row and is missing "
        "from the figures; ",
        measurement.whole.Errors() > 0 ? "see the errors" : "raise --duration");
  return absl::StrFormat(
      "%s had %.3g%% of the requests, and not %.3g%%, which moves the mean "
      "time of a request by %.0f%%; raise --duration",
      PartName(stray->part.task), 100 * stray->share, 100 * stray->part.share,
      100 * stray->effect);
}

std::string NotSteady(const RowFacts& facts) {
  if (!facts.unsteady) return "";
  const auto [sign, expected, found, first_backlog, last_backlog] =
      *facts.unsteady;
  return UnsteadyText(
      facts.details.steadiness,
      sign == Unsteady::Sign::kHiddenWait
          ? absl::StrFormat("the load had not settled: at this throughput, %d "
                            "users must wait %s on average (Little's law), but "
                            "the requests that finished took %s",
                            facts.used.concurrency, FormatRoughly(expected),
                            FormatRoughly(found))
      : sign == Unsteady::Sign::kSlowsForGood
          ? absl::StrFormat("throughput fell from %s to %s and stayed there",
                            FormatRate(expected), FormatRate(found))
          : absl::StrFormat("%s were offered and %s served, and the backlog "
                            "went from %.0f to %.0f requests",
                            FormatRate(expected), FormatRate(found),
                            first_backlog, last_backlog));
}

std::string ChangedLevel(const Details& details) {
  const std::vector<LevelChange>& changes = details.timeline.level_changes;
  if (changes.empty()) return "";
  return absl::StrCat(ChangeText(changes.front()),
                      changes.size() > 1 ? ", and changed again later" : "",
                      ", so the row averages periods that differ; ",
                      details.computes_on_client
                          ? "raise --warmup, or stop other work on this machine"
                          : "see whether the source throttles or warms up");
}

std::string HadOutage(const Timeline& timeline) {
  if (timeline.OutageCount() == 0) return "";
  const Outage& longest =
      *std::ranges::max_element(*timeline.outages, {}, &Outage::length);
  return absl::StrCat(longest.is_partial()
                          ? "an outage hit " + AffectedText(longest)
                          : "no request succeeded",
                      " for ", FormatRoughly(ToSeconds(longest.length)),
                      " from ", FormatTimeOfDay(longest.started_at), " UTC",
                      timeline.OutageCount() > 1
                          ? absl::StrCat(", the longest of ",
                                         timeline.OutageCount(), " outages")
                          : "",
                      ", which throughput and percentiles can hide; see the "
                      "source's log at that time");
}

// Where something else explains these warnings, their usual remedies mislead.
void Blame(const char* cause, std::initializer_list<Warning::Code> codes,
           std::vector<Warning>& warnings) {
  for (auto& [code, message, other_code] : warnings) {
    if (std::ranges::count(codes, code) > 0)
      message = absl::StrCat(message.substr(0, message.rfind("; ")), "; ",
                             cause, " may be why");
  }
}

}  // namespace

std::vector<Warning> WarningsFor(const RowFacts& facts) {
  using enum Warning::Code;
  const CombinedObservation& observation = facts.observation;
  const Measurement& measurement = observation.total.measurement;
  std::vector<Warning> warnings = {
      {kErrors, Errors(facts.tally)},
      {kThrottled, Throttling(facts.tally)},
      {kReconnected, Reconnected(measurement)},
      {kClientSaturated, OutOfCpu(observation)},
      {kClientBusy, Busy(facts)},
      {kClientPaused, Paused(measurement)},
      {kFewerWorkers, FewerWorkers(facts)},
      {kHarnessFloor, HarnessFloor(observation)},
      {kFewSamples, FewSamples(facts.tally, facts.trial)},
      {kHeldToRate, Held(facts)},
      {kSessionsOpened, SessionsOpened(facts)},
      {kOutOfStep, OutOfStep(facts.used, observation)},
      {kOffMix, OffMix(facts.trial.id.task, measurement)},
      {kNotSteady, NotSteady(facts)},
      {kDrift, ChangedLevel(facts.details)},
      {kOutage, HadOutage(facts.details.timeline)},
      {kOverdue,
       facts.details.has_overdue() ? OverdueText(facts.unfinished) : ""}};
  std::erase_if(warnings,
                [](const Warning& warning) { return warning.message.empty(); });
  warnings.shrink_to_fit();
  if (observation.timelines.contains("") &&
      observation.timelines.at("").OutageCount() > 0)
    Blame("an outage", {kNotSteady, kOverdue, kFewerWorkers, kSessionsOpened},
          warnings);
  if (measurement.paused > 0)
    Blame("the client's pause", {kDrift, kNotSteady, kOverdue, kOutage},
          warnings);
  return warnings;
}

std::string UnsteadyText(Steadiness steadiness, const std::string& cause) {
  return absl::StrCat(cause, ", so this load cannot meet any limit; ",
                      steadiness == Steadiness::kFallingBehind
                          ? "lower --rate"
                          : "raise --warmup and --duration");
}

std::string OverdueText(const Histogram& unfinished) {
  return absl::StrCat(
      Counted(unfinished.count(), "request was", "requests were"),
      " unfinished when measuring ended, having waited up to ",
      FormatRoughly(ToSeconds(unfinished.max())),
      ", so the latencies marked > are lower bounds; lower the load, or see "
      "whether the source stalls");
}

}  // namespace p11bench
