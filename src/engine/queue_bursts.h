#ifndef P11BENCH_SRC_ENGINE_QUEUE_BURSTS_H_
#define P11BENCH_SRC_ENGINE_QUEUE_BURSTS_H_

#include <cstdint>
#include <mutex>

#include "src/engine/burst_schedule.h"
#include "src/engine/sleepers.h"
#include "src/engine/worker.h"

namespace p11bench {

// Bursts for a source whose calls block. Workers claim requests from one
// counter, and each wakes two more while work waits; whoever finishes a burst
// releases the next and works on it.
class QueueBursts {
 public:
  QueueBursts(BurstSchedule& schedule, const Phases& phases,
              RunControl& control, int workers);

  // Every worker calls this.
  void Serve(RealWorker& worker, int index);

 private:
  // These need the lock.
  void Release(RealWorker& worker);
  void End();
  void FinishRequest(RealWorker& worker, Nanos end);

  BurstSchedule& schedule_;
  const Nanos begin_;
  RunControl& control_;
  const bool worker_for_each_;

  std::mutex mutex_;
  Sleepers sleepers_;
  int64_t unclaimed_ = 0;
  int64_t inside_ = 0;
  Nanos due_ = 0;
  Nanos last_end_ = 0;
  bool over_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_QUEUE_BURSTS_H_
