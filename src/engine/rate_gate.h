#ifndef P11BENCH_SRC_ENGINE_RATE_GATE_H_
#define P11BENCH_SRC_ENGINE_RATE_GATE_H_

#include <algorithm>
#include <atomic>

#include "src/base/operation.h"

namespace p11bench {

// Keeps an open loop within its `max_rate`, which a backlog or random arrivals
// would exceed. Reads no clock.
class alignas(kCacheLine) RateGate {
 public:
  // Without some slack, a load at the limit would never make up for a hiccup.
  static constexpr Nanos kSlack = 100 * kMillisecond;

  explicit RateGate(double max_rate)
      : gap_(static_cast<Nanos>(kSecond / max_rate)) {}

  // When a request that is ready `now` may start.
  Nanos Admit(Nanos now) {
    Nanos slot = next_slot_.load();
    while (
        !next_slot_.compare_exchange_weak(slot, std::max(slot, now) + gap_)) {
    }
    return std::max(now, slot - kSlack);
  }

 private:
  const Nanos gap_;
  std::atomic<Nanos> next_slot_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_RATE_GATE_H_
