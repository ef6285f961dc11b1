#include "src/judge/conditions.h"

#include <algorithm>
#include <cmath>

#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

// True if all were busy, and requests spent a real part of their time waiting
// for one.
bool QueuedForWorkers(const Load& load, const Observation& total) {
  const WorkerLimit cause = total.worker_limit;
  // A core each is all that a computing source can use.
  if (cause == WorkerLimit::kCores ||
      (cause == WorkerLimit::kNone && load.kind != LoadKind::kRate))
    return false;
  const Measurement& measurement = total.measurement;
  const bool are_all_full = measurement.peak_in_flight >= measurement.workers;
  if (load.kind != LoadKind::kRate && load.think == 0)
    return are_all_full || cause == WorkerLimit::kSessions;
  const Tally& whole = measurement.whole;
  const double queued = whole.latency.sum() - whole.service.sum() -
                        static_cast<double>(measurement.wake_lag);
  return are_all_full && queued > kNotableShare * whole.latency.sum() &&
         whole.service.sum() >
             kNotableShare * static_cast<double>(measurement.window);
}

bool WasHeld(const Load& load, const Measurement& measurement) {
  // Users who queue at a slower source also wait for the cap now and then.
  if (load.saturates && static_cast<double>(measurement.whole.requests() + 1) <
                            kNearTheCap * std::floor(load.max_rate) *
                                ToSeconds(measurement.window))
    return false;
  const double time = load.kind == LoadKind::kUsers
                          ? static_cast<double>(measurement.window) *
                                static_cast<double>(load.concurrency)
                          : measurement.whole.latency.sum();
  return static_cast<double>(measurement.held) > kHeldShare * time;
}

}  // namespace

Conditions ConditionsOf(const Trial& trial, const Load& used,
                        const CombinedObservation& observation,
                        const Tally& tally) {
  const Measurement& measurement = observation.total.measurement;
  const bool is_busy =
      observation.busy_client && !trial.patience.allows_busy_client;
  const Nanos session_wait = measurement.longest_session_wait;
  return {.client_busy = is_busy,
          .core_wait =
              trial.patience.allows_busy_client ? 0 : observation.core_wait,
          .client_saturated = observation.client_saturated,
          .held_to_rate = WasHeld(used, measurement),
          .throttled = tally.throttled > 0,
          .queued_for_workers = QueuedForWorkers(used, observation.total),
          .waited_for_sessions =
              session_wait >= kLeastSessionWait &&
              static_cast<double>(session_wait) >=
                  kNotableShare * measurement.whole.service.Mean()};
}

std::optional<HarnessShare> HarnessShareOf(
    const CombinedObservation& observation) {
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
  if (waking + timing <= kNotableShare) return std::nullopt;
  return HarnessShare{waking, timing};
}

bool RepeatsUnevenly(const Load& load, const CombinedObservation& observation) {
  const Measurement& measurement = observation.total.measurement;
  const auto served = static_cast<double>(measurement.whole.requests() +
                                          measurement.whole.window_errors);
  return load.kind == LoadKind::kBurst &&
         served * observation.slowest_burst >
             (1 + kNotableShare) * static_cast<double>(load.concurrency) *
                 static_cast<double>(measurement.window);
}

std::optional<StrayPart> StrayPartOf(const Task& task,
                                     const Measurement& measurement) {
  if (!task.is_mix()) return std::nullopt;
  double weighted = 0;
  double worst = 0;
  StrayPart stray;
  for (const Part& part : PartsOf(task)) {
    const auto tally = measurement.parts.find(part.key);
    if (tally == measurement.parts.end() || tally->second.requests() == 0)
      return StrayPart{part};
    const Histogram& service = tally->second.service;
    const double got = static_cast<double>(service.count()) /
                       static_cast<double>(measurement.whole.requests());
    weighted += part.share * service.Mean();
    if (std::abs(got - part.share) * service.Mean() <= worst) continue;
    worst = std::abs(got - part.share) * service.Mean();
    stray = {part, got};
  }
  stray.effect = std::abs(measurement.whole.service.Mean() / weighted - 1);
  if (!(stray.effect > kOffMixEffect)) return std::nullopt;
  return stray;
}

}  // namespace p11bench
