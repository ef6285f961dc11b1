#include "src/engine/lane_bursts.h"

#include <sched.h>

#include <algorithm>

namespace p11bench {
namespace {

// Polls until `counter` reaches `wanted`; false if the run stopped first. It
// backs off, in case the awaited thread needs this core.
bool Await(const std::atomic<int64_t>& counter, int64_t wanted,
           const RunControl& control) {
  constexpr int kSpins = 2000;
  constexpr int kYields = 5000;
  for (int64_t polls = 0; counter.load(std::memory_order_acquire) < wanted;
       ++polls) {
    if (control.stopped()) return false;
    if (polls < kSpins) {
      SpinPause();
    } else if (polls < kSpins + kYields) {
      sched_yield();
    } else {
      SleepFor(20 * kMicrosecond);
    }
  }
  return true;
}

}  // namespace

LaneBursts::LaneBursts(BurstSchedule& schedule, const Phases& phases,
                       RunControl& control, int lanes)
    : schedule_(schedule),
      settings_(schedule),
      begin_(phases.begin),
      control_(control),
      finishes_(lanes) {}

void LaneBursts::Serve(RealWorker& worker, int lane) {
  worker.WaitUntil(begin_);
  if (lane == 0) {
    Lead(worker);
  } else {
    Follow(worker, lane);
  }
}

Nanos LaneBursts::ServeShare(RealWorker& worker, int64_t share, Nanos due,
                             bool measuring) const {
  worker.recorder().set_measuring(measuring);
  worker.recorder().RecordWakeLag((worker.now() - due) * share);
  Nanos end = due;
  for (;
       share > 0 && !worker.stopped() && (measuring || !settings_.CutsOff(end));
       --share) {
    end = worker.Serve(due);
  }
  return end;
}

void LaneBursts::Lead(RealWorker& worker) {
  const int64_t share = Share(settings_.size(), std::ssize(finishes_), 0);
  for (int64_t burst = 1; !worker.stopped(); ++burst) {
    worker.BeginBurst(settings_.size());
    if (schedule_.Opens(worker.now())) {
      control_.OpenWindow();
      worker.ReadClock();
    }
    const Nanos due = worker.now();
    release_.time = due;
    release_.measuring = schedule_.measuring();
    release_.burst.store(burst, std::memory_order_release);

    Nanos end = ServeShare(worker, share, due, schedule_.measuring());
    for (size_t lane = 1; lane < finishes_.size(); ++lane) {
      if (!Await(finishes_[lane].burst, burst, control_)) return;
      end = std::max(end, finishes_[lane].time);
    }
    worker.EndBurst();
    if (!schedule_.Done(due, end)) break;
    if (settings_.gap() > 0) worker.WaitUntil(due + settings_.gap());
    if (finishes_.size() > 1) worker.ReadClock();
  }
  control_.CloseWindow();
  release_.burst.store(kOver, std::memory_order_release);
}

void LaneBursts::Follow(RealWorker& worker, int lane) {
  const int64_t share = Share(settings_.size(), std::ssize(finishes_), lane);
  for (int64_t burst = 1; Await(release_.burst, burst, control_); ++burst) {
    if (release_.burst.load(std::memory_order_relaxed) == kOver) return;
    worker.ReadClock();
    finishes_[lane].time =
        ServeShare(worker, share, release_.time, release_.measuring);
    finishes_[lane].burst.store(burst, std::memory_order_release);
  }
}

}  // namespace p11bench
