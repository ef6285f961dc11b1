#ifndef P11BENCH_SRC_ENGINE_PROGRESS_METER_H_
#define P11BENCH_SRC_ENGINE_PROGRESS_METER_H_

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "src/engine/tick_log.h"
#include "src/engine/worker.h"

namespace p11bench {

// Gathers a load's ticks from its workers, and tells of them ten times a
// second.
class ProgressMeter {
 public:
  using Workers = std::vector<std::unique_ptr<RealWorker>>;

  // `first` has the load's `begin` and `started_at`. It is told at once.
  ProgressMeter(const Load& load, const Phases& phases, const Workers& workers,
                const InFlightGauge& gauge, const Progress& first,
                std::function<void(const Progress&)> tell);

  // When Tell is next due, on the request clock.
  Nanos next() const { return next_; }

  // The whole process stood still for `length`, until `now`.
  void NotePause(Nanos now, Nanos length);

  // Once the workers are `done`, nothing is left untold.
  void Tell(Nanos now, bool done);

  // Later ones describe the load as it was at `now`, since a load that is told
  // to stop only drains.
  void StopClock(Nanos now) { stopped_at_ = std::min(stopped_at_, now); }

  const Measurement& total() const { return total_; }

 private:
  TickLog log_;
  const Phases phases_;
  const Workers& workers_;
  const InFlightGauge& gauge_;
  const Progress first_;
  const std::function<void(const Progress&)> tell_;
  Nanos next_ = 0;
  Nanos stopped_at_ = kNever;
  Nanos cpu_ = ProcessCpuTime();
  Measurement total_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_PROGRESS_METER_H_
