#include "src/base/pace_log.h"

#include <algorithm>
#include <cmath>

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
  // A binary search for the entry that holds the last of them.
  Nanos room = 0;
  for (int64_t low = std::max<int64_t>(0, entries_ - kEntries), high = entries_;
       low < high;) {
    const int64_t middle = (low + high) / 2;
    if (At(middle).calls_before < gone) {
      room = At(middle).time + Window(cap);
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return room;
}

Nanos PaceLog::TurnAt(double cap) const {
  return std::max(next_turn_, RoomAt(cap, 1));
}

void PaceLog::Add(double cap, Nanos time, int64_t calls) {
  if (entries_ == 0 || time >= At(entries_ - 1).opened + kMillisecond)
    ring_[entries_++ % kEntries] = {time, time, calls_};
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
