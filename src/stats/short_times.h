#ifndef P11BENCH_SRC_STATS_SHORT_TIMES_H_
#define P11BENCH_SRC_STATS_SHORT_TIMES_H_

#include <array>
#include <cstdint>
#include <utility>

#include "src/base/clock.h"
#include "src/stats/histogram.h"

namespace p11bench {

// Times under a microsecond, counted by the nanosecond. That takes a fraction
// of a histogram's work, which shows beside a request so short.
class ShortTimes {
 public:
  static constexpr Nanos kLimit = kMicrosecond;

  static bool Holds(Nanos time) { return static_cast<uint64_t>(time) < kLimit; }

  // One behind: a store whose address waits for the clock stalls the loads
  // that follow it.
  void Record(Nanos time) { ++counts_[std::exchange(last_, time)]; }

  void Add(Nanos time, int64_t count) { counts_[time] += count; }

  void AddTo(Histogram& histogram) const {
    for (Nanos time = 0; time < kLimit; ++time) {
      const int64_t count = counts_[time] + (time == last_ ? 1 : 0);
      if (count > 0) histogram.Add(time, count);
    }
  }

 private:
  Nanos last_ = kLimit;  // The spare count takes the first Record's.
  std::array<int64_t, kLimit + 1> counts_{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_SHORT_TIMES_H_
