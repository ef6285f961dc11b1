#include "src/engine/user_schedule.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/base/operation.h"
#include "src/base/pace_log.h"

namespace p11bench {

UserSchedule::UserSchedule(const Load& load, const Phases& phases, Lane lane)
    : phases_(phases),
      think_(load.think),
      users_(Share(load.concurrency, lane.count, lane.index)),
      gap_(load.max_rate > 0
               ? static_cast<Nanos>(std::ceil(kPaceMargin * kSecond /
                                              load.max_rate * lane.count))
               : 0) {
  if (gap_ > 0) {
    next_slot_ = phases.resumed + static_cast<Nanos>((lane.index + load.phase) *
                                                     kSecond / load.max_rate);
    last_done_ = phases.resumed;
  }
  const double gap = static_cast<double>(std::max(load.think, load.ramp)) /
                     static_cast<double>(load.concurrency);
  first_offset_ = gap * (lane.index + load.phase);
  first_gap_ = gap * lane.count;
  next_first_ = FirstDue(0);
  // The spare end keeps a short queue off its neighbour's cache line.
  queue_.resize(users_ + kCacheLine / sizeof(Nanos));
}

Nanos UserSchedule::FirstDue(size_t user) const {
  if (user >= users_) return kNever;
  const double offset = first_offset_ + first_gap_ * static_cast<double>(user);
  const Nanos due = phases_.begin + static_cast<Nanos>(offset);
  if (!phases_.handed_over || due > *phases_.handed_over) return due;
  // Users who had begun come back spread over their think time.
  return *phases_.handed_over + static_cast<Nanos>(static_cast<double>(think_) *
                                                   static_cast<double>(user) /
                                                   static_cast<double>(users_));
}

Nanos UserSchedule::TakeFirstRequest() {
  const Nanos due = next_first_;
  next_first_ = FirstDue(++started_);
  return due;
}

Nanos UserSchedule::Pace(Nanos ready) {
  if (ready == kNever) return ready;
  const Nanos due = std::max(ready, next_slot_);
  // Later slots are never reached, and a million of them could overflow.
  next_slot_ = std::min(due + gap_, std::max(due, phases_.stop));
  held_ += std::clamp(due, phases_.open, phases_.close) -
           std::clamp(ready, phases_.open, phases_.close);
  return due;
}

// Drops the slots that passed during a stall, so that they are not all taken at
// once.
void UserSchedule::ForfeitSlots(Nanos now) {
  constexpr Nanos kStall = 100 * kMillisecond;
  const Nanos silence = now - std::exchange(last_done_, now);
  if (silence > kStall && next_slot_ < now && held_ > 0)
    next_slot_ = std::min(now, next_slot_ + silence);
}

bool UserSchedule::Leaves(Nanos now) {
  if (now < phases_.stop) {
    const double gone = ToSeconds(now - phases_.close) /
                        ToSeconds(phases_.stop - phases_.close);
    // Staggered by the user's place in the ramp up, so that lanes of one user
    // do not all leave together.
    const double turn =
        (first_offset_ / first_gap_ + static_cast<double>(left_)) /
        static_cast<double>(users_);
    if (gone < turn) return false;
  }
  ++left_;
  return true;
}

void UserSchedule::Drain(Histogram& unfinished) {
  for (Nanos due = Take(); due != kNever; due = Take()) {
    if (due < phases_.close) unfinished.Add(phases_.close - due, 1);
  }
}

}  // namespace p11bench
