#ifndef P11BENCH_SRC_ENGINE_BURST_SCHEDULE_H_
#define P11BENCH_SRC_ENGINE_BURST_SCHEDULE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "src/engine/phases.h"
#include "src/engine/run_control.h"
#include "src/model/load.h"
#include "src/model/time_slots.h"

namespace p11bench {

// Which bursts warm up, which count, and when there have been enough. Reads no
// clock.
class BurstSchedule {
 public:
  BurstSchedule(const Load& load, const Phases& phases)
      : size_(load.concurrency),
        duration_(load.duration),
        wanted_(load.iterations),
        gap_(GapOf(load)),
        warm_until_(phases.begin + load.warmup) {
    slots_.reserve(kSlots + 2);
  }

  // True if the warm-up is over at `now`. Its last burst is cut short, since
  // one burst of slow requests can take seconds.
  bool CutsOff(Nanos now) const { return now >= warm_until_; }

  // Call between bursts. True, once, when the next burst is the first to count.
  bool Opens(Nanos now) {
    if (measuring_ || !CutsOff(now)) return false;
    measuring_ = true;
    opened_ = now;
    return true;
  }

  // Records a burst, and says whether another follows.
  bool Done(Nanos due, Nanos end) {
    if (!measuring_) return true;
    ++bursts_;
    summed_ += end - due;
    if ((wanted_ > 0 ? bursts_ : end - opened_) >= slot_ends_) [[unlikely]]
      EndSlot(wanted_ > 0 ? bursts_ + wanted_ / kSlots
                          : end - opened_ + duration_ / kSlots);
    return wanted_ > 0 ? bursts_ < wanted_
                       : end - opened_ < duration_ || summed_ == 0;
  }

  // A few bursts can all end within one `clock_step`, and so be timed as 0.
  void AddTo(Measurement& total, Nanos clock_step) {
    total.window = std::max(summed_, clock_step);
    total.bursts = bursts_;
    EndSlot(0);
    // Failures are taken to fall evenly.
    total.served = SlicesOf(slots_, total.whole.requests());
  }

  Nanos gap() const { return gap_; }
  int64_t size() const { return size_; }
  bool measuring() const { return measuring_; }

 private:
  static constexpr int kSlots = 2 * kSlices;

  void EndSlot(int64_t next_ends) {
    AddSlot(summed_ - slotted_time_, bursts_ - slotted_bursts_, slots_);
    slotted_time_ = summed_;
    slotted_bursts_ = bursts_;
    slot_ends_ = next_ends + 1;
  }

  // Under `max_rate`, each second gets the same whole number of bursts.
  static Nanos GapOf(const Load& load) {
    const double rate = load.max_rate / static_cast<double>(load.concurrency);
    return rate == 0 ? 0
                     : FromSeconds(1 / (rate >= 1 ? std::floor(rate) : rate));
  }

  int64_t size_;
  Nanos duration_;
  int64_t wanted_;
  Nanos gap_;
  Nanos warm_until_;
  bool measuring_ = false;
  Nanos opened_ = 0;
  int64_t bursts_ = 0;
  Nanos summed_ = 0;
  int64_t slot_ends_ = 0;  // In bursts if they are counted, or else in time.
  TimeSlots slots_;
  int64_t slotted_bursts_ = 0;
  Nanos slotted_time_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_BURST_SCHEDULE_H_
