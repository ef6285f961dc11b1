#ifndef P11BENCH_SRC_ENGINE_TICK_LOG_H_
#define P11BENCH_SRC_ENGINE_TICK_LOG_H_

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "src/model/tick_grid.h"
#include "src/stats/progress.h"

namespace p11bench {

// Where a load's recorders leave their counts, by tick, until they are told.
class TickLog {
 public:
  // `begin` is when the first request is due, on the request clock.
  TickLog(const Load& load, Nanos begin) : grid_(load), begin_(begin) {}

  // These take and give times on the request clock.
  int64_t TickAt(Nanos time) const { return grid_.TickAt(time - begin_); }
  Nanos EndOf(int64_t tick) const {
    return tick > grid_.last() ? kNever : begin_ + grid_.EndOf(tick);
  }
  Nanos Elapsed(Nanos time) const {
    return time == kNever ? time : std::max<Nanos>(0, time - begin_);
  }

  template <typename Change>
  void Update(int64_t tick, Change change) {
    const std::lock_guard lock(mutex_);
    change(ticks_[tick]);
  }

  std::vector<Tick> Take() {
    std::vector<Tick> taken;
    const std::lock_guard lock(mutex_);
    for (auto& [index, tick] : ticks_)
      taken.emplace_back(std::move(tick)).index = index;
    ticks_.clear();
    return taken;
  }

 private:
  const TickGrid grid_;
  const Nanos begin_;
  std::mutex mutex_;
  std::map<int64_t, Tick> ticks_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_TICK_LOG_H_
