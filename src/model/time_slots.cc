#include "src/model/time_slots.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace p11bench {

std::array<int64_t, kSlices> SlicesOf(const TimeSlots& slots,
                                      int64_t requests) {
  const auto before = [&](Nanos time) {
    double sum = 0;
    for (const Step& slot : slots)
      sum += static_cast<double>(slot.requests) *
             std::clamp(1 - ToSeconds(slot.at + slot.length - time) /
                                ToSeconds(std::max<Nanos>(1, slot.length)),
                        0.0, 1.0);
    return sum;
  };
  const Nanos end = slots.empty() ? 0 : slots.back().at + slots.back().length;
  const double scale =
      static_cast<double>(requests) / std::max(1.0, before(end));
  std::array<int64_t, kSlices> slices{};
  int64_t shared = 0;
  for (int slice = 0; slice < kSlices; ++slice) {
    const int64_t due =
        std::llround(scale * before(end * (slice + 1) / kSlices));
    slices[slice] = due - std::exchange(shared, due);
  }
  return slices;
}

TimeSlots SlotsOf(const Measurement& measurement) {
  TimeSlots slots;
  for (const int64_t served : measurement.served)
    AddSlot(std::max<Nanos>(1, measurement.window / kSlices), served, slots);
  return slots;
}

}  // namespace p11bench
