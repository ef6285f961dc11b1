// An enum's words in files, flags and messages. Beside each enum stands
// `constexpr auto NamesOf(Enum)`, which lists them in the order of its values.

#ifndef P11BENCH_SRC_BASE_NAMES_H_
#define P11BENCH_SRC_BASE_NAMES_H_

#include <algorithm>
#include <optional>

#include "absl/strings/string_view.h"

namespace p11bench {

template <typename Enum>
constexpr const char* NameOf(Enum value) {
  return NamesOf(value)[static_cast<size_t>(value)];
}

template <typename Enum>
std::optional<Enum> FromName(absl::string_view name) {
  constexpr auto kNames = NamesOf(Enum{});
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Enum>(found - kNames.begin());
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_NAMES_H_
