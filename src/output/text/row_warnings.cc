#include "src/output/text/row_warnings.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/base/text.h"
#include "src/model/parts.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

constexpr char kTimeWithoutWaiting[] =
    "for the time inside the source alone, see service_mean_us in the results "
    "file";

std::optional<Warning> Saturation(const CombinedObservation& observation) {
  if (!observation.client_saturated) return std::nullopt;
  return Warning{
      Warning::Code::kClientSaturated,
      absl::StrFormat(
          "there were more threads than cores and they used %.0f%% of this "
          "machine's CPU, so the latency includes waiting for a core; %s",
          100 * observation.cpu_utilization,
          observation.total.computes_on_client
              ? "to avoid that, set the source's workers option to the number "
                "of cores"
              : "use a larger client, or several with mpirun")};
}

std::optional<Warning> HarnessFloor(const CombinedObservation& observation) {
  const Measurement& measurement = observation.total.measurement;
  // Under saturation a late start is the scheduler's doing, and is reported so.
  const double waking =
      observation.client_saturated
          ? 0
          : static_cast<double>(measurement.wake_lag) /
                std::max(1.0, measurement.whole.latency.sum());
  // One stall can lift the mean far above the usual request.
  const Histogram& service = measurement.whole.service;
  const double usual = std::min(
      service.Mean(),
      static_cast<double>(service.Percentile(50).value_or(service.min())));
  const double timing = observation.total.loop_cost / std::max(1.0, usual);
  if (waking + timing <= 0.1) return std::nullopt;
  return Warning{
      Warning::Code::kHarnessFloor,
      absl::StrFormat(
          "requests are so quick that about %.0f%% of their latency is "
          "p11bench itself (%s); %s",
          100 * std::min(1.0, waking + timing),
          waking > timing ? "waking its threads" : "reading the clock",
          waking > timing ? kTimeWithoutWaiting
                          : "measure the source named null to see that cost "
                            "alone, or raise --payload")};
}

std::optional<Warning> FewSamples(const Tally& tally,
                                  const std::vector<Slo>& slos) {
  double percentile = 99;
  for (const Slo& slo : slos) percentile = std::max(percentile, slo.percentile);
  const int64_t needed = Histogram::SamplesNeeded(percentile);
  if (tally.requests() >= needed) return std::nullopt;
  return Warning{
      Warning::Code::kFewSamples,
      absl::StrCat("p", FormatNumber(percentile),
                   " is left out, since it needs ", needed,
                   " requests and fewer were measured; raise --duration")};
}

// For bursts and turns, whose time is not continuous.
std::optional<Warning> Drift(const Measurement& measurement) {
  const Nanos second_half = measurement.window - measurement.first_half;
  if (measurement.first_half == 0 || second_half == 0) return std::nullopt;
  const auto early = static_cast<double>(measurement.first_half_requests);
  const auto late = static_cast<double>(measurement.whole.requests()) - early;
  const double expected_late = early * static_cast<double>(second_half) /
                               static_cast<double>(measurement.first_half);
  // Requests that finish in step can all fall on either side of the middle.
  const double chance =
      3 * std::sqrt(early + late) +
      (measurement.bursts > 0 ? 0 : measurement.peak_in_flight);
  if (std::abs(late - expected_late) <=
      std::max(0.15 * std::max(late, expected_late), chance))
    return std::nullopt;
  return Warning{
      Warning::Code::kDrift,
      absl::StrFormat("throughput went from %s in the first half of the "
                      "measurement to %s in the second; raise --warmup or "
                      "--duration, or stop other work on this machine",
                      FormatRate(early / ToSeconds(measurement.first_half)),
                      FormatRate(late / ToSeconds(second_half)))};
}

// True if all were busy, and requests spent a real part of their time waiting
// for one.
bool QueuedForWorkers(const Load& load, const Measurement& measurement) {
  const Tally& whole = measurement.whole;
  const double queued = whole.latency.sum() - whole.service.sum() -
                        static_cast<double>(measurement.wake_lag);
  return measurement.peak_in_flight >= measurement.workers &&
         ((load.kind != LoadKind::kRate && load.think == 0) ||
          (queued > 0.1 * whole.latency.sum() &&
           whole.service.sum() >
               0.1 * static_cast<double>(measurement.window)));
}

std::optional<Warning> FewerWorkers(const Load& load,
                                    const Observation& total) {
  const WorkerLimit cause = total.worker_limit;
  const int workers = total.measurement.workers;
  // A core each is all that a computing source can use.
  if (cause == WorkerLimit::kCores ||
      (cause == WorkerLimit::kNone && load.kind != LoadKind::kRate))
    return std::nullopt;
  const bool lacks_sessions = cause == WorkerLimit::kSessions;
  if (!QueuedForWorkers(load, total.measurement) &&
      !(lacks_sessions && load.kind != LoadKind::kRate && load.think == 0))
    return std::nullopt;
  const auto& fallbacks = total.method.fallbacks;
  const auto refusal = fallbacks.find(kFewerSessions);
  return Warning{
      Warning::Code::kFewerWorkers,
      absl::StrCat(
          "only ", workers,
          cause == WorkerLimit::kNone ? ""
                                      : absl::StrCat(" of ", load.concurrency),
          " requests could be inside the source at once, and the rest queued",
          lacks_sessions
              ? absl::StrCat(": the token gave no more sessions",
                             refusal == fallbacks.end()
                                 ? ""
                                 : " (" + refusal->second + ")",
                             "; raise its limit, or lower --concurrency")
          : cause == WorkerLimit::kLogin
              ? absl::StrCat(", since logins are sent one at a time; ",
                             kTimeWithoutWaiting)
          : cause == WorkerLimit::kNone
              ? "; if the source has room for more, raise --concurrency"
              : "; raise the source's workers option")};
}

std::optional<Warning> Held(const Load& load, const Measurement& measurement) {
  const bool users = load.kind == LoadKind::kUsers;
  if (static_cast<double>(measurement.held) <=
      0.02 * (users ? static_cast<double>(measurement.window) *
                          static_cast<double>(load.concurrency)
                    : measurement.whole.latency.sum()))
    return std::nullopt;
  return Warning{
      Warning::Code::kHeldToRate,
      users ? "--max_rate held the users back, so the source may be faster "
              "than this; raise it if the source can take more"
            : "--max_rate held requests back, and their wait is in the "
              "latency; raise it, or lower --rate"};
}

std::optional<Warning> SessionsOpened(const Measurement& measurement) {
  // Less is lost in the noise of any client.
  if (measurement.longest_session_wait < kMillisecond ||
      static_cast<double>(measurement.longest_session_wait) <
          0.1 * measurement.whole.service.Mean())
    return std::nullopt;
  return Warning{
      Warning::Code::kSessionsOpened,
      absl::StrCat("the load needed more sessions than were open, and requests "
                   "waited up to ",
                   FormatRoughly(ToSeconds(measurement.longest_session_wait)),
                   " for them, which the latency includes; raise --warmup so "
                   "that they are opened beforehand")};
}

std::optional<Warning> Busy(const Trial& trial,
                            const CombinedObservation& observation) {
  if (observation.client_busy.empty() || trial.patience.allows_busy_client)
    return std::nullopt;
  return Warning{Warning::Code::kClientBusy,
                 observation.client_busy +
                     ", so the source may be faster than it looks; measure "
                     "again on a quiet machine, or add --allow_busy_client if "
                     "the other work is part of the source"};
}

std::optional<Warning> Paused(const Measurement& measurement) {
  if (measurement.paused == 0) return std::nullopt;
  return Warning{
      Warning::Code::kClientPaused,
      absl::StrFormat("this machine paused p11bench for %s or more, which "
                      "makes the source look slower than it is; measure again",
                      FormatRoughly(ToSeconds(measurement.paused)))};
}

// A short window can hold too much or too little of a slow part.
std::optional<Warning> OffMix(const Task& task,
                              const Measurement& measurement) {
  if (!task.is_mix()) return std::nullopt;
  double weighted = 0;
  double worst = 0;
  std::string cause;
  for (const auto& [key, part, share] : PartsOf(task)) {
    const auto tally = measurement.parts.find(key);
    if (tally == measurement.parts.end() || tally->second.requests() == 0)
      return Warning{
          Warning::Code::kOffMix,
          absl::StrCat("no request of ", PartName(part),
                       " succeeded while measuring, so that part has no row "
                       "and is missing from the figures; ",
                       measurement.whole.Errors() > 0 ? "see the errors"
                                                      : "raise --duration")};
    const Histogram& service = tally->second.service;
    const double got = static_cast<double>(service.count()) /
                       static_cast<double>(measurement.whole.requests());
    weighted += share * service.Mean();
    if (std::abs(got - share) * service.Mean() <= worst) continue;
    worst = std::abs(got - share) * service.Mean();
    cause = absl::StrFormat("%s had %.3g%% of the requests, and not %.3g%%",
                            PartName(part), 100 * got, 100 * share);
  }
  const double effect =
      std::abs(measurement.whole.service.Mean() / weighted - 1);
  if (!(effect > 0.05)) return std::nullopt;
  return Warning{Warning::Code::kOffMix,
                 absl::StrFormat("%s, which moves the mean time of a request "
                                 "by %.0f%%; raise --duration",
                                 cause, 100 * effect)};
}

std::optional<Warning> Errors(const Tally& tally) {
  if (tally.Errors() == 0) return std::nullopt;
  return Warning{Warning::Code::kErrors,
                 absl::StrCat(tally.Errors(),
                              tally.Errors() == 1 ? " request failed and is"
                                                  : " requests failed and are",
                              " left out of throughput and latency (",
                              absl::StrJoin(tally.errors_by_code, ", ",
                                            absl::PairFormatter(" x ")),
                              "); check the source's log")};
}

std::optional<Warning> Throttling(const Tally& tally) {
  if (tally.throttled == 0) return std::nullopt;
  return Warning{
      Warning::Code::kThrottled,
      absl::StrCat(
          "the service throttled ", Counted(tally.throttled, "request"),
          ", so the throughput may be its quota and not "
          "its speed; raise the quota, or keep below it with --max_rate")};
}

std::optional<Warning> Reconnected(const Measurement& measurement) {
  if (measurement.reconnections.value_or(0) == 0) return std::nullopt;
  return Warning{
      Warning::Code::kReconnected,
      absl::StrCat(Counted(*measurement.reconnections, "connection was",
                           "connections were"),
                   " closed and made again, so the latency includes "
                   "handshakes; unless there was an outage, check the "
                   "keep-alive limits of the service and its load balancer")};
}

std::optional<Warning> OutOfStep(const Load& load,
                                 const CombinedObservation& observation) {
  if (observation.skew > 0)
    return Warning{
        Warning::Code::kOutOfStep,
        absl::StrFormat(
            "the processes measured %s apart from each other, so the "
            "source did not have the whole load at once; raise "
            "--duration or the count of bursts",
            FormatRoughly(ToSeconds(observation.skew)))};
  const Measurement& measurement = observation.total.measurement;
  const double served = static_cast<double>(measurement.whole.requests() +
                                            measurement.whole.window_errors);
  if (load.kind != LoadKind::kBurst ||
      served * observation.slowest_burst <=
          1.1 * static_cast<double>(load.concurrency) *
              static_cast<double>(measurement.window))
    return std::nullopt;
  return Warning{
      Warning::Code::kOutOfStep,
      "some processes repeated their share of the burst faster than others, so "
      "the throughput is more than whole bursts would give; "
      "use a burst that divides evenly among them, or --load=users"};
}

}  // namespace

std::vector<Warning> WarningsFor(const Trial& trial, const Load& used,
                                 const CombinedObservation& observation,
                                 const Tally& tally) {
  std::vector<Warning> warnings;
  for (const std::optional<Warning>& warning :
       {Errors(tally), Throttling(tally),
        Reconnected(observation.total.measurement), Saturation(observation),
        Busy(trial, observation), Paused(observation.total.measurement),
        FewerWorkers(used, observation.total), HarnessFloor(observation),
        FewSamples(tally, trial.id.task.slos.empty() ? trial.slos
                                                     : trial.id.task.slos),
        Drift(observation.total.measurement),
        Held(used, observation.total.measurement),
        SessionsOpened(observation.total.measurement),
        OutOfStep(used, observation),
        OffMix(trial.id.task, observation.total.measurement)}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

void WarnOfTimeline(Details& details) {
  Timeline& timeline = details.timeline;
  // A backlog's latency has no level.
  if (details.steadiness == Steadiness::kFallingBehind)
    std::erase_if(timeline.level_changes, [](const LevelChange& change) {
      return change.figure == LevelChange::Figure::kLatency;
    });
  if (const size_t changes = timeline.level_changes.size(); changes > 0)
    details.warnings.push_back(
        {Warning::Code::kDrift,
         absl::StrCat(ChangeText(timeline.level_changes.front()),
                      changes > 1 ? ", and changed again later" : "",
                      ", so the row averages periods that differ; ",
                      details.computes_on_client
                          ? "raise --warmup, or stop other work on this machine"
                          : "see whether the source throttles or warms up")});
  if (timeline.OutageCount() == 0) return;
  const Outage& longest =
      *std::ranges::max_element(*timeline.outages, {}, &Outage::length);
  details.warnings.push_back(
      {Warning::Code::kOutage,
       absl::StrCat("no request succeeded for ",
                    FormatRoughly(ToSeconds(longest.length)), " from ",
                    FormatTimeOfDay(longest.started_at), " UTC",
                    timeline.OutageCount() > 1
                        ? absl::StrCat(", the longest of ",
                                       timeline.OutageCount(), " outages")
                        : "",
                    ", which throughput and percentiles can hide; see the "
                    "source's log at that time")});
}

}  // namespace p11bench
