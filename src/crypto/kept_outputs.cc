#include "src/crypto/kept_outputs.h"

#include <algorithm>
#include <utility>

namespace p11bench {

KeptOutputs::KeptOutputs(size_t count, size_t capacity) {
  while (slots_.size() < count) slots_.emplace_back(capacity);
}

int64_t KeptOutputs::Offer(Message& message, bool measured, int64_t outputs,
                           std::minstd_rand& random) {
  const size_t offer = offers_++;
  Kept& slot = slots_[offer < slots_.size() ? offer : random() % slots_.size()];
  if (!slot.in_use.exchange(true)) {
    std::swap(slot.message, message);
    slot.measured = measured;
    slot.in_use.store(false, std::memory_order_release);
  }
  // The next request and the next offer write here, and must not wait for
  // memory.
  __builtin_prefetch(message.storage.data(), /*rw=*/1);
  __builtin_prefetch(message.storage.data() + 64, /*rw=*/1);
  if (offer + 1 < slots_.size()) {
    __builtin_prefetch(&slots_[offer + 1].message, /*rw=*/1);
    __builtin_prefetch(&slots_[offer + 1].in_use, /*rw=*/1);
  }
  // Random gaps keep step with no periodic fault.
  const double share = static_cast<double>(slots_.size()) /
                       static_cast<double>(outputs_ += outputs);
  return share >= 1 ? 1
                    : 1 + std::geometric_distribution<int64_t>(share)(random);
}

const KeptOutputs::Kept* KeptOutputs::Next() {
  constexpr size_t kPrimeAboveAnyCount = 2'654'435'761;
  const size_t filled = std::min<size_t>(offers_, slots_.size());
  const size_t draw = drawn_++;
  return draw < filled ? &slots_[draw * kPrimeAboveAnyCount % filled] : nullptr;
}

}  // namespace p11bench
