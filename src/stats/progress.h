#ifndef P11BENCH_SRC_STATS_PROGRESS_H_
#define P11BENCH_SRC_STATS_PROGRESS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "src/stats/measurement.h"

namespace p11bench {

// In this file, a time is counted from when the load's first request was due.

// A call that spent long inside the source.
struct SlowCall {
  static constexpr Nanos kLeast = 250 * kMillisecond;

  Nanos start = 0;
  Nanos end = 0;
  bool failed = false;
  bool is_inside = false;  // Still, as of `end`.
  // The starts of its worker's last few successes, up to kLeast before it.
  std::vector<Nanos> served_before{};
};

// What happened in one tick of a load.
struct Tick {
  void Merge(const Tick& other) {
    counts.Merge(other.counts);
    first_success = std::min(first_success, other.first_success);
    last_success = std::max(last_success, other.last_success);
    last_failure = std::max(last_failure, other.last_failure);
    first_due = std::min(first_due, other.first_due);
    longest_upkeep = std::max(longest_upkeep, other.longest_upkeep);
  }

  int64_t index = 0;
  Measurement counts;  // Of the requests that ended in it.
  Nanos first_success = kNever;
  Nanos last_success = 0;
  Nanos last_failure = 0;
  // Among those, and the ones inside the source. A wait for `max_rate` makes a
  // request due later.
  Nanos first_due = kNever;
  Nanos longest_upkeep = 0;      // That came before one of them.
  std::vector<SlowCall> slow{};  // Merge leaves these out.
};

// What a load has done since it last said. It is enough to carry the load on in
// another process.
struct Progress {
  Nanos begin = 0;         // On the runner's monotonic clock.
  int64_t started_at = 0;  // When the window opens, in UTC microseconds.
  Nanos now = 0;
  Nanos through = 0;          // What ended before this has been told.
  std::vector<Tick> ticks{};  // A later one may add to the same ticks.
  int64_t unanswered = 0;     // Requests inside the source,
  Nanos oldest_due = 0;       // and when the first of them was due.
  Nanos last_due = 0;         // Of any request that was sent.
  int peak_in_flight = 0;
  std::vector<SlowCall> inside{};  // The slow ones among the unanswered.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_PROGRESS_H_
