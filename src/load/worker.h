#ifndef P11BENCH_SRC_LOAD_WORKER_H_
#define P11BENCH_SRC_LOAD_WORKER_H_

#include <algorithm>
#include <mutex>

#include "src/base/operation.h"
#include "src/load/recorder.h"
#include "src/load/run_control.h"
#include "src/load/timeline.h"

namespace p11bench {

// Times one thread's requests. Tests give it a simulated clock.
template <typename Clock>
class alignas(kCacheLine) Worker {
 public:
  // `gauge` is null where workers must share no cache line. A worker that has
  // a core to itself `spins` through the end of a wait, to start on time.
  Worker(Operation& operation, LoadKind kind, RunControl& control,
         InFlightGauge* gauge, bool spins, Clock clock = {})
      : clock_(clock),
        operation_(operation),
        control_(control),
        gauge_(gauge),
        spin_(spins ? kSpin : 0),
        chain_below_(operation.FinishCallsSource() ? 0 : kChainBelow),
        recorder_(operation, kind, control) {}

  // Serves a request that starts now(), and returns when its timed part ended.
  Nanos Serve(Nanos due) {
    const Nanos start = now_;
    if (gauge_ != nullptr) gauge_->Enter();
    const Outcome ran = operation_.Run();
    const Nanos end = clock_.Now();
    if (gauge_ != nullptr) gauge_->Leave();
    const Outcome finished = operation_.Finish(ran.ok());
    // A failed clean-up or check matters more than the failure before it.
    recorder_.Record(due, start, end, finished.ok() ? ran : finished);
    now_ = end - start < chain_below_ ? end : clock_.Now();
    return end;
  }

  // Returns early if the run is stopped.
  void WaitUntil(Nanos due) {
    while (ReadClock() < due && !stopped()) {
      if (due - now_ > spin_) {
        clock_.Sleep(std::min(due - now_ - spin_, kLongestSleep));
      } else {
        SpinPause();
      }
    }
  }

  // Serves `schedule` first come, first served, until the timeline stops.
  // `mutex` is null if this worker has the schedule to itself.
  template <typename Schedule>
  void ServeSchedule(Schedule& schedule, const Timeline& timeline,
                     std::mutex* mutex) {
    recorder_.Follow(timeline);
    const auto next = [&](bool served) {
      if (mutex != nullptr) mutex->lock();
      if (served) schedule.Done(now_);
      const Nanos due = schedule.Take();
      if (mutex != nullptr) {
        mutex->unlock();
        ReadClock();
      }
      return due;
    };
    ReadClock();
    // A worker claims a request before it is due and sleeps on it alone, which
    // costs one wake-up and no hand-over.
    for (Nanos due = next(false); due < timeline.stop; due = next(true)) {
      if (due > now_) {
        WaitUntil(due);
        recorder_.RecordWakeLag(now_ - due);
      }
      if (stopped()) return;
      if (now_ >= timeline.stop) {
        control_.CloseWindow();
        return recorder_.RecordUnserved(due, now_);
      }
      Serve(due);
    }
  }

  Nanos ReadClock() { return now_ = clock_.Now(); }
  Nanos now() const { return now_; }  // The last reading.
  bool stopped() const { return control_.stopped(); }
  Recorder& recorder() { return recorder_; }

 private:
  // After a request this short, its end serves as the next one's start: a
  // second clock read would cost more than the bookkeeping that it keeps out.
  static constexpr Nanos kChainBelow = kMicrosecond;
  static constexpr Nanos kSpin = 200 * kMicrosecond;
  static constexpr Nanos kLongestSleep = 500 * kMillisecond;

  Clock clock_;
  Operation& operation_;
  RunControl& control_;
  InFlightGauge* gauge_;
  Nanos spin_;
  Nanos chain_below_;
  Nanos now_ = 0;
  Recorder recorder_;
};

using RealWorker = Worker<RequestClock>;

}  // namespace p11bench

#endif  // P11BENCH_SRC_LOAD_WORKER_H_
