#include "src/stats/measurement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace p11bench {

namespace {

void AddIfCounted(const std::optional<int64_t>& count,
                  std::optional<int64_t>& sum) {
  if (count) sum = sum.value_or(0) + *count;
}

}  // namespace

void Tally::Merge(const Tally& other) {
  latency.Merge(other.latency);
  service.Merge(other.service);
  MergeErrors(other);
  window_errors += other.window_errors;
  checked_outputs += other.checked_outputs;
  upkeep_calls += other.upkeep_calls;
}

void Tally::MergeErrors(const Tally& other) {
  for (const auto& [code, count] : other.errors_by_code) {
    if (count > 0) errors_by_code[code] += count;
  }
  throttled += other.throttled;
}

void Tally::MoveFrom(Tally& other) {
  Merge(other);
  other.latency.Clear();
  other.service.Clear();
  for (auto& [code, count] : other.errors_by_code) count = 0;
  other.throttled = other.window_errors = other.checked_outputs =
      other.upkeep_calls = 0;
}

int64_t Tally::Errors() const {
  int64_t errors = 0;
  for (const auto& [code, count] : errors_by_code) errors += count;
  return errors;
}

void Measurement::Merge(const Measurement& other) {
  whole.Merge(other.whole);
  for (const auto& [name, part] : other.parts) parts[name].Merge(part);
  start_lag.Merge(other.start_lag);
  unfinished.Merge(other.unfinished);
  for (const auto& [name, ages] : other.unfinished_parts)
    unfinished_parts[name].Merge(ages);
  // The longest, so that a client that stopped early cannot inflate the rate.
  window = std::max(window, other.window);
  // Hosts' clocks differ, so the first one's stands for all.
  if (started_at == 0) started_at = other.started_at;
  bursts = std::max(bursts, other.bursts);
  for (int slice = 0; slice < kSlices; ++slice) {
    served[slice] += other.served[slice];
    waiting[slice] += other.waiting[slice];
  }
  overrun = std::max(overrun, other.overrun);
  upkeep += other.upkeep;
  paused = std::max(paused, other.paused);
  wake_lag += other.wake_lag;
  held += other.held;
  session_wait += other.session_wait;
  longest_session_wait =
      std::max(longest_session_wait, other.longest_session_wait);
  sessions += other.sessions;
  AddIfCounted(other.reconnections, reconnections);
  cpu += other.cpu;
  busy_cores += other.busy_cores;
  workers += other.workers;
  peak_in_flight += other.peak_in_flight;
  if (other.last_error) last_error = other.last_error;
}

void Measurement::MoveWorkerTimesFrom(Measurement& worker) {
  for (int slice = 0; slice < kSlices; ++slice) {
    served[slice] += std::exchange(worker.served[slice], 0);
    waiting[slice] += std::exchange(worker.waiting[slice], 0);
  }
  for (const auto time : {&Measurement::upkeep, &Measurement::wake_lag,
                          &Measurement::held, &Measurement::session_wait})
    this->*time += std::exchange(worker.*time, 0);
  longest_session_wait =
      std::max(longest_session_wait, worker.longest_session_wait);
}

Histogram Measurement::UnfinishedOf(const std::string& part,
                                    double share) const {
  std::map<Nanos, int64_t, std::greater<>> unsent;
  for (const auto& [low, high, count] : unfinished.Buckets())
    unsent[low] = count;
  Histogram ages;
  for (const auto& [name, sent] : unfinished_parts) {
    for (const auto& [low, high, count] : sent.Buckets()) unsent[low] -= count;
    if (name == part) ages = sent;
  }
  double owed = 0;
  for (const auto& [age, count] : unsent) {
    owed += share * static_cast<double>(count);
    const int64_t taken = std::llround(owed);
    if (taken <= 0) continue;
    ages.Add(age, taken);
    owed -= static_cast<double>(taken);
  }
  return ages;
}

void Measurement::Append(const Measurement& later) {
  whole.Merge(later.whole);
  for (const auto& [name, part] : later.parts) parts[name].Merge(part);
  // Each turn ends with the same users waiting, so only one turn's count.
  if (later.unfinished.max() > unfinished.max()) {
    unfinished = later.unfinished;
    unfinished_parts = later.unfinished_parts;
  }
  busy_cores = (busy_cores * ToSeconds(window) +
                later.busy_cores * ToSeconds(later.window)) /
               ToSeconds(std::max<Nanos>(1, window + later.window));
  if (started_at == 0) started_at = later.started_at;
  window += later.window;
  bursts += later.bursts;
  upkeep += later.upkeep;
  paused += later.paused;
  wake_lag += later.wake_lag;
  cpu += later.cpu;
  AddIfCounted(later.reconnections, reconnections);
  workers = std::max(workers, later.workers);
  peak_in_flight = std::max(peak_in_flight, later.peak_in_flight);
}

}  // namespace p11bench
