#ifndef P11BENCH_SRC_ENGINE_USER_SCHEDULE_H_
#define P11BENCH_SRC_ENGINE_USER_SCHEDULE_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "src/engine/phases.h"
#include "src/model/load.h"
#include "src/stats/histogram.h"

namespace p11bench {

// A closed loop: a user's next request is due when the last one finished, plus
// think time. A user is eight bytes in a queue. Reads no clock.
class UserSchedule {
 public:
  UserSchedule(const Load& load, const Phases& phases, Lane lane);

  static constexpr bool kOpenLoop = false;

  // True if each request is due the moment that the last one ends.
  bool IsOneEagerUser() const {
    return users_ == 1 && think_ == 0 && gap_ == 0;
  }

  // When the earliest request is due, or kNever.
  Nanos Peek() const {
    return std::max(next_slot_, waiting_ == 0
                                    ? next_first_
                                    : std::min(next_first_, queue_[head_]));
  }

  // The same, and removes it.
  Nanos Take() {
    const Nanos ready = TakeReady();
    return gap_ == 0 ? ready : Pace(ready);
  }

  // A request ended at `now`.
  void Done(Nanos now) {
    if (gap_ != 0) [[unlikely]]
      ForfeitSlots(now);
    if (now >= phases_.close && Leaves(now)) [[unlikely]]
      return;
    // Think time is constant, so the queue stays in order.
    queue_[tail_] = now + think_;
    tail_ = Following(tail_);
    ++waiting_;
  }

  // Adds the ages of requests that were due in time and never taken.
  void Drain(Histogram& unfinished);

  // How long users spent held back by `max_rate` within the window.
  Nanos held() const { return held_; }

 private:
  Nanos TakeReady() {
    if (waiting_ == 0 || next_first_ <= queue_[head_]) [[unlikely]]
      return TakeFirstRequest();
    const Nanos ready = queue_[head_];
    head_ = Following(head_);
    --waiting_;
    return ready;
  }
  Nanos Pace(Nanos ready);
  void ForfeitSlots(Nanos now);
  size_t Following(size_t position) const {
    return position + 1 == users_ ? 0 : position + 1;
  }
  Nanos FirstDue(size_t user) const;
  Nanos TakeFirstRequest();
  bool Leaves(Nanos now);

  Phases phases_;
  Nanos think_;
  size_t users_;
  double first_offset_;
  double first_gap_;
  size_t started_ = 0;
  size_t left_ = 0;
  Nanos next_first_;

  // Under `max_rate` a user waits for a free slot, as if thinking for longer.
  Nanos gap_;
  Nanos next_slot_ = 0;
  Nanos last_done_ = 0;
  Nanos held_ = 0;

  std::vector<Nanos> queue_;
  size_t head_ = 0;
  size_t tail_ = 0;
  size_t waiting_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_USER_SCHEDULE_H_
