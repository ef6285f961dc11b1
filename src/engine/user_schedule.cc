#include "src/engine/user_schedule.h"

#include <algorithm>

#include "src/base/operation.h"

namespace p11bench {

UserSchedule::UserSchedule(const Load& load, const Phases& phases, Lane lane)
    : phases_(phases),
      think_(load.think),
      users_(Share(load.concurrency, lane.count, lane.index)) {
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
  return phases_.begin +
         static_cast<Nanos>(first_offset_ +
                            first_gap_ * static_cast<double>(user));
}

Nanos UserSchedule::TakeFirstRequest() {
  const Nanos due = next_first_;
  next_first_ = FirstDue(++started_);
  return due;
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
