#ifndef P11BENCH_SRC_ENGINE_LANE_BURSTS_H_
#define P11BENCH_SRC_ENGINE_LANE_BURSTS_H_

#include <atomic>
#include <cstdint>
#include <vector>

#include "src/engine/burst_schedule.h"
#include "src/engine/worker.h"

namespace p11bench {

// Bursts for a source that computes. Each worker has a core and a fixed share;
// between bursts they poll, since a wake-up costs more than a short burst.
// Every cache line here has one writer.
class LaneBursts {
 public:
  LaneBursts(BurstSchedule& schedule, const Phases& phases, RunControl& control,
             int lanes);

  // Every worker calls this; worker 0 releases the bursts and works too.
  void Serve(RealWorker& worker, int lane);

 private:
  // A burst's release, or a lane's finish.
  struct alignas(kCacheLine) Signal {
    std::atomic<int64_t> burst = 0;
    Nanos time = 0;
    bool measuring = false;
  };
  static constexpr int64_t kOver = INT64_MAX;

  void Lead(RealWorker& worker);
  void Follow(RealWorker& worker, int lane);
  Nanos ServeShare(RealWorker& worker, int64_t share, Nanos due,
                   bool measuring) const;

  BurstSchedule& schedule_;
  const BurstSchedule settings_;  // A copy that no one writes.
  const Nanos begin_;
  RunControl& control_;
  std::vector<Signal> finishes_;
  Signal release_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_LANE_BURSTS_H_
