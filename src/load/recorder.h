#ifndef P11BENCH_SRC_LOAD_RECORDER_H_
#define P11BENCH_SRC_LOAD_RECORDER_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "src/base/load.h"
#include "src/base/operation.h"
#include "src/load/run_control.h"
#include "src/load/timeline.h"
#include "src/stats/measurement.h"

namespace p11bench {

// One worker's private account of its requests. Reads no clock.
class Recorder {
 public:
  struct Interval {
    Nanos start = 0;
    Nanos end = 0;
  };

  Recorder(const Operation& operation, LoadKind kind, RunControl& control);

  // Sustained loads: a request counts if it ends inside the timeline's window.
  void Follow(const Timeline& timeline);

  // Bursts: a request counts if its burst does.
  void set_measuring(bool measuring) { measuring_ = measuring; }

  void Record(Nanos due, Nanos start, Nanos end, Outcome outcome) {
    if (end >= next_boundary_) [[unlikely]]
      CrossBoundaries(end);
    if (!outcome.ok()) [[unlikely]]
      return RecordFailure(due, end, outcome);
    const int64_t successes = successes_.load(std::memory_order_relaxed);
    successes_.store(successes + 1, std::memory_order_relaxed);
    if (!measuring_) return RecordUnserved(due, end);
    recent_[successes % recent_.size()] = {start, end};
    if (start == due && !detailed_) {
      // One behind: a store whose address waits for the clock stalls the loads
      // that follow it.
      const Nanos previous = std::exchange(last_prompt_, end - start);
      if (previous != kNever) prompt_.Record(previous);
      return;
    }
    counts_.whole.latency.Record(end - due);
    counts_.whole.service.Record(end - start);
    if (detailed_) [[unlikely]]
      RecordDetail(due, start, end);
  }

  // A request that was not served by `now`: unfinished if the window has
  // closed.
  void RecordUnserved(Nanos due, Nanos now) {
    if (now >= close_ && due < close_) control_.AddUnfinished(close_ - due);
  }

  // The harness, not the source, kept a request waiting this long.
  void RecordWakeLag(Nanos lag) {
    if (measuring_) counts_.wake_lag += lag;
  }

  // Totals since the start; another thread may read these two.
  int64_t successes() const {
    return successes_.load(std::memory_order_relaxed);
  }
  int64_t failures() const { return failures_.load(std::memory_order_relaxed); }

  // When the last few measured requests were inside the source.
  const auto& recent() const { return recent_; }

  void AddTo(Measurement& total) const;

 private:
  struct ErrorCount {
    Outcome outcome;
    Tally* part;
    int64_t* in_whole;
    int64_t* in_part;
  };

  int64_t requests() const {
    return counts_.whole.requests() + prompt_.count() +
           (last_prompt_ != kNever ? 1 : 0);
  }
  void CrossBoundaries(Nanos now);
  void RecordFailure(Nanos due, Nanos end, Outcome outcome);
  void RecordDetail(Nanos due, Nanos start, Nanos end);

  const Operation& operation_;
  RunControl& control_;
  bool measuring_ = false;
  bool has_start_lag_;
  bool detailed_;
  bool past_middle_ = false;
  Nanos next_boundary_ = kNever;
  Nanos open_ = kNever;
  Nanos middle_ = kNever;
  Nanos close_ = kNever;
  std::atomic<int64_t> successes_ = 0;
  std::atomic<int64_t> failures_ = 0;
  // Requests that did not wait, whose latency and service time are one figure.
  Histogram prompt_;
  Nanos last_prompt_ = kNever;  // Not yet in it.
  Measurement counts_;
  std::vector<Tally*> parts_;
  std::vector<ErrorCount> errors_;
  std::array<Interval, 32> recent_{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_LOAD_RECORDER_H_
