#include "src/crypto/kept_outputs.h"

#include <algorithm>
#include <utility>

namespace p11bench {

KeptOutputs::KeptOutputs(size_t count, size_t capacity) : slots_(count) {
  for (Kept& slot : slots_) slot.message.storage.resize(capacity);
}

int64_t KeptOutputs::Offer(Message& message, bool measured, Offerer& offerer) {
  const size_t count = slots_.size();
  if (offerer.next == offerer.end && offerer.batch > 0) {
    offerer.next = std::min(count, claimed_.fetch_add(offerer.batch));
    offerer.end = std::min(count, offerer.next + offerer.batch);
    // Slowly, so that a thousand workers leave few claimed slots empty.
    offerer.batch = offerer.end == count
                        ? 0
                        : std::min<size_t>(64, 1 + ++offerer.claims / 4);
  }
  const bool filling = offerer.next < offerer.end;
  Kept& slot = slots_[filling ? offerer.next++ : offerer.random() % count];
  if (filling || !slot.in_use.exchange(true)) {
    std::swap(slot.message, message);
    slot.filled = true;
    slot.measured = measured;
    slot.in_use.store(false, std::memory_order_release);
  }
  if (filling) {
    // The next request and the next offer write here, and must not wait for
    // memory.
    __builtin_prefetch(message.storage.data(), /*rw=*/1);
    __builtin_prefetch(message.storage.data() + 64, /*rw=*/1);
    if (offerer.next < count) {
      __builtin_prefetch(&slots_[offerer.next], /*rw=*/1);
      __builtin_prefetch(&slots_[offerer.next].filled, /*rw=*/1);
    }
    return 0;
  }
  // Random gaps keep step with no periodic fault.
  const double share =
      static_cast<double>(count) /
      static_cast<double>(std::ssize(slots_) + (later_outputs_ += offerer.gap));
  offerer.gap = 1 + std::geometric_distribution<int64_t>(share)(offerer.random);
  return offerer.gap - 1;
}

int64_t KeptOutputs::Count() {
  std::call_once(counted_, [this] {
    filled_ = std::ranges::count(slots_, true, &Kept::filled);
  });
  return filled_ + holders_;
}

const KeptOutputs::Kept* KeptOutputs::Next() {
  constexpr size_t kPrimeAboveAnyCount = 2'654'435'761;
  const size_t claimed = std::min<size_t>(claimed_, slots_.size());
  for (size_t draw = drawn_++; draw < claimed; draw = drawn_++) {
    if (const Kept& slot = slots_[draw * kPrimeAboveAnyCount % claimed];
        slot.filled)
      return &slot;
  }
  return nullptr;
}

}  // namespace p11bench
