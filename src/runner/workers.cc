#include "src/runner/workers.h"

#include <algorithm>
#include <cmath>

namespace p11bench {

WorkerCount WorkersFor(const SourceSpec& source, int64_t concurrency,
                       bool computes, int cores) {
  const WorkerCount most =
      source.workers > 0 ? WorkerCount{source.workers, WorkerLimit::kOption}
      : computes         ? WorkerCount{cores, WorkerLimit::kCores}
                         : WorkerCount{1000, WorkerLimit::kDefault};
  return concurrency <= most.workers
             ? WorkerCount{static_cast<int>(concurrency)}
             : most;
}

int SessionsFor(const Load& load, int workers, Nanos request_time) {
  const double seconds = ToSeconds(request_time);
  double rate = load.max_rate > 0 ? load.max_rate : kMaxRate;
  if (load.kind == LoadKind::kRate) {
    rate = load.rate;
  } else if (load.kind == LoadKind::kUsers && load.think > 0) {
    rate = std::min(rate, static_cast<double>(load.concurrency) /
                              (ToSeconds(load.think) + seconds));
  } else if (load.kind == LoadKind::kBurst || load.max_rate == 0) {
    return workers;
  }
  const double busy = 1.5 * rate * seconds;  // Little's law, and a half more.
  return static_cast<int>(
      std::min<double>(workers, std::ceil(busy + 3 * std::sqrt(busy)) + 2));
}

Nanos TimerSlackFor(const Load& load, Nanos added_rtt) {
  constexpr int kManyInStep = 16;
  constexpr double kManyASecond = 20'000;
  const Nanos small_beside_delay = added_rtt > 0 ? added_rtt / 50 : kNever;
  if (load.kind == LoadKind::kBurst ||
      (load.kind == LoadKind::kUsers && load.think == 0)) {
    // Only the simulated delays sleep, and they end together.
    return added_rtt > 0 && load.concurrency >= kManyInStep
               ? std::min(100 * kMicrosecond, small_beside_delay)
               : 0;
  }
  const double requests = load.kind == LoadKind::kRate
                              ? load.rate
                              : static_cast<double>(load.concurrency) /
                                    ToSeconds(load.think + added_rtt);
  return requests * (added_rtt > 0 ? 2 : 1) >= kManyASecond
             ? std::min(40 * kMicrosecond, small_beside_delay)
             : 0;
}

}  // namespace p11bench
