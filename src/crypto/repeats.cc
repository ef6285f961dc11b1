#include "src/crypto/repeats.h"

#include <algorithm>
#include <functional>
#include <string_view>

namespace p11bench {

uint64_t Repeats::PrintOf(ByteView value) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(value.data()), value.size()});
}

bool Repeats::Add(std::span<const uint64_t> prints) {
  const std::lock_guard lock(mutex_);
  prints =
      prints.first(std::min(prints.size(), kMost + kCarried - prints_.size()));
  prints_.insert(prints_.end(), prints.begin(), prints.end());
  return prints_.size() < kMost + kCarried;
}

bool Repeats::FindsOne() {
  std::ranges::sort(prints_);
  const bool found = std::ranges::adjacent_find(prints_) != prints_.end();
  sketch_.clear();
  // Cut to what a JSON number holds.
  for (size_t index = 0; index < std::min<size_t>(prints_.size(), 256); ++index)
    sketch_.push_back(
        static_cast<int64_t>(prints_[index] % (uint64_t{1} << 52)));
  if (found || prints_.size() > kCarried) prints_.clear();
  return found;
}

}  // namespace p11bench
