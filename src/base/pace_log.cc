#include "src/base/pace_log.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace p11bench {
namespace {

// A cap of 2.5 allows 3 calls in 1.2 s.
int64_t MostCalls(double cap) { return static_cast<int64_t>(std::ceil(cap)); }
Nanos Window(double cap) { return FromSeconds(std::ceil(cap) / cap); }

}  // namespace

Nanos PaceLog::RoomAt(double cap, int64_t calls) const {
  // So many of the calls so far must have left the window.
  const int64_t gone =
      calls_ + std::min(calls, MostCalls(cap)) - MostCalls(cap);
  const auto kept =
      std::views::iota(std::max<int64_t>(0, entries_ - kEntries), entries_);
  const auto later = std::ranges::partition_point(
      kept, [&](int64_t entry) { return At(entry).calls_before < gone; });
  return later == kept.begin() ? 0 : At(*(later - 1)).time + Window(cap);
}

Nanos PaceLog::TurnAt(double cap) const {
  return std::max(next_turn_, RoomAt(cap, 1));
}

void PaceLog::Add(double cap, Nanos time, int64_t calls) {
  if (entries_ == 0 || time >= At(entries_ - 1).time + kMillisecond)
    ring_[entries_++ % kEntries] = {time, calls_};
  calls_ += calls;
  next_turn_ =
      std::min(std::max(next_turn_, time) +
                   FromSeconds(kPaceMargin * static_cast<double>(calls) / cap),
               time + FromSeconds(kPaceMargin * ToSeconds(Window(cap))));
}

void PaceLog::Postpone(Nanos time) {
  if (entries_ > 0) ring_[(entries_ - 1) % kEntries].time = time;
}

}  // namespace p11bench
