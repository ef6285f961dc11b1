#ifndef P11BENCH_SRC_ENGINE_RECORDER_H_
#define P11BENCH_SRC_ENGINE_RECORDER_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "src/base/operation.h"
#include "src/engine/phases.h"
#include "src/engine/run_control.h"
#include "src/engine/tick_log.h"
#include "src/model/load.h"
#include "src/stats/measurement.h"
#include "src/stats/short_times.h"

namespace p11bench {

// One worker's account of its requests. Reads no clock.
//
// Under a timeline it hands its counts to a TickLog as each tick ends. A worker
// that is stuck or asleep cannot, so another thread may Collect them under a
// lock. Beside very short requests even that lock would show, so their worker
// keeps it from one to the next.
class Recorder {
 public:
  struct Interval {
    Nanos start = 0;
    Nanos end = 0;
  };

  // Room for short times is worth its 16 KB only where workers are `few`.
  Recorder(Operation& operation, LoadKind kind, RunControl& control, bool few);

  // Sustained loads: a request counts if it ends inside the window.
  void Follow(const Phases& phases);

  // For a timeline. Comes before Follow.
  void LogTo(TickLog& log) {
    log_ = &log;
    locks_from_ = kAlways;
  }

  // Bursts: a request counts if its burst does.
  void set_measuring(bool measuring) {
    measuring_ = measuring;
    operation_.set_measuring(measuring);
  }

  // Comes before a request's Finish and Record, with the time that it ended.
  void Advance(Nanos end) {
    if (end >= next_boundary_) [[unlikely]]
      CrossBoundaries(end);
  }

  void RecordStart(Nanos due) { due_.store(due, std::memory_order_relaxed); }

  void Record(Nanos due, Nanos start, Nanos end, Outcome outcome) {
    if (end - start >= locks_from_ || !outcome.ok()) [[unlikely]]
      return RecordWithCare(due, start, end, outcome);
    RecordSuccess(due, start, end);
  }

  // Its worker calls this between requests, before it sleeps or ends.
  void Rest() {
    Unlock();
    due_.store(kNever, std::memory_order_relaxed);
  }

  // From another thread: logs the counts so far, and adds what it knows of the
  // requests to `progress`. Its worker began at `resumed`.
  void Collect(Nanos resumed, Nanos now, Progress& progress);

  // Logs all that it has, if its worker is done.
  void Flush();

  // A streak is a row of short, successful requests that did not wait. It needs
  // a recorder that takes_streaks() and is ready_for_streak(), and must end
  // before next_boundary().
  void RecordInStreak(Nanos time) {
    short_[operation_.part()].prompt.Record(time);
  }
  // Requests of a streak that were timed together each get their mean.
  void RecordGroup(Nanos time, int64_t requests) {
    const Nanos mean = (time + requests / 2) / requests;
    if (ShortTimes::Holds(mean)) [[likely]]
      return short_.front().prompt.Add(mean, requests);
    timed_.front()->latency.Add(mean, requests);
    timed_.front()->service.Add(mean, requests);
  }
  void RecordStreak(Nanos start, Nanos end, int64_t requests) {
    AddSuccesses(requests);
    RecordBusy(start, end);
  }
  bool takes_streaks() const { return !short_.empty() && !detailed_; }
  bool ready_for_streak() const { return measuring_ && locks_from_ != kAlways; }
  Nanos next_boundary() const { return next_boundary_; }

  // A request that was not served by `now`: unfinished if the window has
  // closed.
  void RecordUnserved(Nanos due, Nanos now, bool was_sent) {
    if (now >= close_ && due < close_) RecordUnfinished(close_ - due, was_sent);
  }

  // The harness, not the source, kept a request waiting this long.
  void RecordWakeLag(Nanos lag) {
    if (measuring_) counts_.wake_lag += lag;
  }

  void RecordUpkeep(Nanos time) {
    if (measuring_) counts_.upkeep += time;
    last_upkeep_ = time;
  }

  void RecordHeldUntil(Nanos time) { held_until_ = time; }
  void RecordHeld(Nanos time) { counts_.held += time; }
  void RecordSessionWait(Nanos time) {
    counts_.session_wait += time;
    counts_.longest_session_wait = std::max(counts_.longest_session_wait, time);
  }

  // Totals since the start; another thread may read these two.
  int64_t successes() const {
    return successes_.load(std::memory_order_relaxed);
  }
  int64_t failures() const { return failures_.load(std::memory_order_relaxed); }

  // When the last few measured requests or streaks were inside the source.
  const auto& recent() const { return recent_; }

  void AddTo(Measurement& total) const;

 private:
  struct ErrorCount {
    Outcome outcome;
    Tally* part;
    int64_t* in_whole;
    int64_t* in_part;
    bool is_throttling;
  };

  struct alignas(kCacheLine) Short {
    void AddTo(Tally& tally) const {
      prompt.AddTo(tally.latency);
      prompt.AddTo(tally.service);
      service.AddTo(tally.service);
    }

    ShortTimes service;
    ShortTimes prompt;  // Latency and service time are one figure.
  };

  static constexpr Nanos kAlways = INT64_MIN;
  static constexpr Nanos kKeepsLockBelow = 2 * kMicrosecond;

  void RecordSuccess(Nanos due, Nanos start, Nanos end) {
    AddSuccesses(1);
    if (!measuring_) return RecordUnserved(due, end, /*was_sent=*/true);
    RecordBusy(start, end);
    const size_t part = operation_.part();
    Tally& tally = *timed_[part];
    tally.latency.Record(end - due);
    if (!short_.empty() && ShortTimes::Holds(end - start)) {
      short_[part].service.Record(end - start);
    } else {
      tally.service.Record(end - start);
    }
    if (detailed_) [[unlikely]]
      RecordDetail(due, start);
  }
  Nanos StartOf(int slice) const {
    return open_ + (slice * (close_ - open_) + kSlices - 1) / kSlices;
  }
  void AddSuccesses(int64_t count) {
    successes_.store(successes() + count, std::memory_order_relaxed);
  }
  void RecordBusy(Nanos start, Nanos end) {
    recent_[next_recent_++ % recent_.size()] = {start, end};
  }
  void CrossBoundaries(Nanos now);
  void CrossSlices(Nanos now);
  void RecordWithCare(Nanos due, Nanos start, Nanos end, Outcome outcome);
  SlowCall SlowCallOf(Nanos start, Nanos end) const;
  void Lock();
  void Unlock();
  void MoveRequestsTo(Tick& tick);
  void MoveAllToLog();
  void RecordFailure(Nanos due, Nanos end, Outcome outcome);
  void RecordWaiting(Nanos due);
  void RecordDetail(Nanos due, Nanos start);
  void RecordUnfinished(Nanos age, bool was_sent);
  void AddTimesTo(Measurement& total, bool with_short_times) const;

  Operation& operation_;
  RunControl& control_;
  bool measuring_ = false;
  bool has_start_lag_;
  bool detailed_;
  int slice_ = 0;
  int64_t successes_before_slice_ = 0;
  Nanos next_boundary_ = kNever;
  // Requests that take this long are recorded with care. kAlways while there is
  // a log and the worker does not hold the lock.
  Nanos locks_from_ = kNever;
  std::atomic<Nanos> due_ = kNever;  // Of the request in hand.
  Nanos open_ = kNever;
  Nanos close_ = kNever;
  std::atomic<int64_t> successes_ = 0;
  std::atomic<int64_t> failures_ = 0;
  // By part. A mix's times are counted once, and added to the whole's when they
  // are handed on.
  std::vector<Short> short_;
  std::vector<Tally*> timed_;
  size_t next_recent_ = 0;
  Measurement counts_;
  std::vector<Tally*> parts_;
  std::vector<std::string> mixed_;  // The keys of those, unless they are steps.
  std::vector<ErrorCount> errors_;
  std::array<Interval, 32> recent_{};

  TickLog* log_ = nullptr;
  std::atomic<int64_t> tick_ = 0;
  std::atomic<Nanos> held_until_ = 0;
  Nanos last_upkeep_ = 0;
  std::mutex mutex_;  // For these, and the histograms and errors in `counts_`.
  bool has_news_ = false;
  bool has_short_times_ = false;
  Nanos first_success_ = kNever, last_success_ = 0, last_failure_ = 0;
  Nanos first_due_ = kNever, last_due_ = 0, longest_upkeep_ = 0;
  Nanos last_end_ = 0;
  std::vector<SlowCall> slow_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_RECORDER_H_
