#ifndef P11BENCH_SRC_BASE_PACE_LOG_H_
#define P11BENCH_SRC_BASE_PACE_LOG_H_

#include <array>
#include <cstdint>

#include "src/base/clock.h"

namespace p11bench {

// When a source was last called, and so when a cap allows the next call. It
// reads no clock, and holds no pointer, so that it can outlast its process.
class PaceLog {
 public:
  // The earliest time at which `calls` more leave every second within `cap`.
  Nanos RoomAt(double cap, int64_t calls) const;
  // The same for one call, if calls are to be evenly spaced. A load at the cap
  // can follow such calls without being held back.
  Nanos TurnAt(double cap) const;

  void Add(double cap, Nanos time, int64_t calls);
  // The calls that were added last may have been made as late as `time`.
  void Postpone(Nanos time);

 private:
  // Calls within a millisecond share one, so these cover more than a second.
  struct Entry {
    Nanos opened = 0;
    Nanos time = 0;  // From which all of them count.
    int64_t calls_before = 0;
  };
  static constexpr int64_t kEntries = 1100;

  const Entry& At(int64_t entry) const { return ring_[entry % kEntries]; }

  std::array<Entry, kEntries> ring_;
  int64_t entries_ = 0;
  int64_t calls_ = 0;
  Nanos next_turn_ = 0;
};

// Evenly spaced calls stay this much below the cap, so that the clock's jitter
// does not carry a second over it.
inline constexpr double kPaceMargin = 1.01;

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_PACE_LOG_H_
