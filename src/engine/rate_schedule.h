#ifndef P11BENCH_SRC_ENGINE_RATE_SCHEDULE_H_
#define P11BENCH_SRC_ENGINE_RATE_SCHEDULE_H_

#include <cstdint>
#include <random>

#include "src/engine/phases.h"
#include "src/model/load.h"
#include "src/stats/histogram.h"

namespace p11bench {

// An open loop: requests are due by the clock, whatever the source is doing.
// They are computed, not queued, so a backlog takes no memory. Reads no clock.
class RateSchedule {
 public:
  RateSchedule(const Load& load, const Phases& phases, Lane lane,
               uint64_t seed);

  static constexpr bool kOpenLoop = true;
  static bool IsOneEagerUser() { return false; }

  // When the earliest request is due, or kNever.
  Nanos Peek() const { return DueAt(next_); }

  // The same, and removes it.
  Nanos Take() {
    const Nanos due = Peek();
    next_ += Gap();
    return due;
  }

  void Done(Nanos /*now*/) {}
  static Nanos held() { return 0; }  // The Pacer does that.

  // Adds the ages of requests that were due in time and never taken. The work
  // is bounded by the number of buckets, however long the backlog.
  void Drain(Histogram& unfinished);

 private:
  // Arrivals are laid out in progress, which is time as it would pass at the
  // full rate; these two convert, which bends them into the ramps.
  Nanos DueAt(double progress) const;
  double ProgressAt(Nanos time) const;

  double Gap() { return poisson_ ? erlang_(random_) : mean_gap_; }
  int64_t SkipThrough(double progress);

  Phases phases_;
  double ramp_;
  bool poisson_;
  int lanes_;
  double mean_gap_;
  std::mt19937_64 random_;
  // A lane takes every k-th arrival of the Poisson stream. With equal service
  // times that queues exactly as one shared line would.
  std::gamma_distribution<double> erlang_;
  double next_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_RATE_SCHEDULE_H_
