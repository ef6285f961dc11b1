#include "src/runner/workers.h"

#include <algorithm>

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
