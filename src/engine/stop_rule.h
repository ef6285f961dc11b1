#ifndef P11BENCH_SRC_ENGINE_STOP_RULE_H_
#define P11BENCH_SRC_ENGINE_STOP_RULE_H_

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <utility>

#include "src/model/load.h"

namespace p11bench {

// Holds the last second of a case's load to --stop_if. It reads no clock, so
// the time between a source's turns does not count.
class StopRule {
 public:
  // By limit on latency.
  using Late = std::array<int64_t, StopIf::kMostLatencies>;

  struct Slice {
    Nanos length = 0;
    int64_t successes = 0;
    int64_t failures = 0;
    Late slow{};       // Of the successes.
    Nanos paused = 0;  // That this whole process stood still.
  };

  // Which limit was broken, by how many of how many requests.
  struct Breach {
    const Slo* latency;  // Null for errors.
    int64_t bad;
    int64_t total;
    Nanos paused = 0;  // In the time that was judged.
  };

  StopRule(StopIf limits, std::function<void(const Breach&)> on_breach)
      : limits_(std::move(limits)), on_breach_(std::move(on_breach)) {}

  const StopIf& limits() const { return limits_; }

  void Add(const Slice& slice);

  // `overdue` requests are still inside the source. A case that is younger than
  // a second breaks a limit only if the rest could not make up for it, or if it
  // has `ended`. The first breach is reported.
  bool IsBroken(const Late& overdue = {}, bool ended = false);

 private:
  StopIf limits_;
  std::function<void(const Breach&)> on_breach_;
  std::deque<Slice> slices_;
  Nanos length_ = 0;
  bool broken_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_STOP_RULE_H_
