#ifndef P11BENCH_SRC_ENGINE_SHARED_SCHEDULE_H_
#define P11BENCH_SRC_ENGINE_SHARED_SCHEDULE_H_

#include <algorithm>
#include <atomic>
#include <mutex>

#include "src/engine/sleepers.h"
#include "src/engine/worker.h"

namespace p11bench {

// One schedule, served first come, first served, by workers whose calls block.
// A worker claims a request before it is due and sleeps on it alone, which
// costs one wake-up and no hand-over. Only a few claim ahead and the rest stand
// by, so a client that falls behind needs no wake-up to start a request: the
// worker that has just finished takes it.
template <typename Schedule>
class SharedSchedule {
 public:
  SharedSchedule(Schedule& schedule, const Phases& phases, int workers)
      : schedule_(schedule),
        phases_(phases),
        present_(workers),
        standby_(workers) {}

  // Every worker calls this.
  void Serve(RealWorker& worker, int index) {
    worker.recorder().Follow(phases_);
    std::unique_lock lock(mutex_);
    while (true) {
      // In a ramp, a user's next request can come before others' first ones.
      const bool stands_by = ahead_ >= kMostAhead &&
                             schedule_.Peek() >= latest_claim_ &&
                             latest_claim_ > worker.ReadClock();
      if (stands_by) standby_.Sleep(index, lock);
      if (over_) return;
      const Nanos due = schedule_.Take();
      if (due >= phases_.stop) break;
      latest_claim_ = std::max(latest_claim_, due);
      const bool had_spare = stands_by || standby_.count() > 0;
      ++ahead_;
      lock.unlock();
      const bool served = ServeWhenDue(worker, due, had_spare);
      lock.lock();
      if (!served) break;
      schedule_.Done(worker.now());
    }
    // Only the last wakes the rest, lest they crowd out the final requests.
    over_ = --present_ == standby_.count();
    if (over_) standby_.WakeAll();
  }

 private:
  static constexpr int kFewestAhead = 8;
  static constexpr int kMostAhead = 16;

  bool ServeWhenDue(RealWorker& worker, Nanos due, bool had_spare) {
    const bool early = worker.ReadClock() < due;
    if (early) worker.WaitUntil(due);
    // When too few are claimed ahead, wake some workers. The first to see the
    // shortage locks even if none stands by, since one may be just about to.
    if (const int ahead = --ahead_;
        ahead == kFewestAhead - 1 ||
        (ahead < kFewestAhead && standby_.count() > 0)) {
      std::unique_lock lock(mutex_);
      standby_.UnlockAndWake(kFewestAhead - ahead, lock);
      worker.ReadClock();
    }
    const Nanos lag = worker.now() - due;
    if (!worker.MayStart(due, phases_)) return false;
    worker.Serve(due);
    if (early || had_spare) worker.recorder().RecordWakeLag(lag);
    return true;
  }

  Schedule& schedule_;
  const Phases& phases_;
  std::atomic<int> ahead_ = 0;  // Requests claimed and not yet started.

  std::mutex mutex_;
  Nanos latest_claim_ = 0;
  int present_;
  bool over_ = false;
  Sleepers standby_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_SHARED_SCHEDULE_H_
