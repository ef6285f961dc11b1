#ifndef P11BENCH_SRC_MODEL_TICK_GRID_H_
#define P11BENCH_SRC_MODEL_TICK_GRID_H_

#include <algorithm>
#include <cstdint>

#include "src/model/load.h"

namespace p11bench {

// Cuts the window of a load that has a timeline into ticks: 100 ms at most, and
// a whole number to a step. Tick 0 is all that comes before the window, and the
// one past last() is all that follows it. Times are counted from when the first
// request is due.
class TickGrid {
 public:
  static constexpr Nanos kLongest = 100 * kMillisecond;

  explicit TickGrid(const Load& load)
      : open_(load.ramp + load.warmup),
        close_(open_ + load.duration),
        step_(load.Interval()),
        per_step_((step_ + kLongest - 1) / kLongest),
        tick_(step_ / per_step_),
        last_(InWindow(close_ - 1)) {}

  Nanos open() const { return open_; }
  Nanos close() const { return close_; }
  int64_t last() const { return last_; }
  bool InsideWindow(int64_t tick) const { return tick > 0 && tick <= last_; }
  bool EndsStep(int64_t tick) const { return tick % per_step_ == 0; }

  int64_t TickAt(Nanos time) const {
    return time < open_ ? 0 : time < close_ ? InWindow(time) : last_ + 1;
  }
  Nanos EndOf(int64_t tick) const {
    if (tick > last_) return kNever;
    return std::min(
        close_, open_ + tick / per_step_ * step_ + tick % per_step_ * tick_);
  }

 private:
  // A step's last tick takes what the division leaves over.
  int64_t InWindow(Nanos time) const {
    return 1 + (time - open_) / step_ * per_step_ +
           std::min((time - open_) % step_ / tick_, per_step_ - 1);
  }

  Nanos open_, close_, step_;
  int64_t per_step_;
  Nanos tick_;
  int64_t last_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_TICK_GRID_H_
