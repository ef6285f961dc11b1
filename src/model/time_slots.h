#ifndef P11BENCH_SRC_MODEL_TIME_SLOTS_H_
#define P11BENCH_SRC_MODEL_TIME_SLOTS_H_

#include <array>
#include <vector>

#include "src/model/timeline.h"
#include "src/stats/measurement.h"

namespace p11bench {

// Measured time, in order: a timeline's steps, a window's slices, bursts or
// turns. The time between bursts or turns is left out.
using TimeSlots = std::vector<Step>;

inline void AddSlot(Nanos length, int64_t requests, TimeSlots& slots) {
  const Nanos at = slots.empty() ? 0 : slots.back().at + slots.back().length;
  slots.push_back({at, length, requests});
}

// Shares `requests` among equal slices of time, as the slots share theirs.
std::array<int64_t, kSlices> SlicesOf(const TimeSlots& slots, int64_t requests);

TimeSlots SlotsOf(const Measurement& measurement);

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_TIME_SLOTS_H_
