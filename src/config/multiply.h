#ifndef P11BENCH_SRC_CONFIG_MULTIPLY_H_
#define P11BENCH_SRC_CONFIG_MULTIPLY_H_

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/model/dimensions.h"

namespace p11bench {

inline constexpr size_t kMaxCases = 100'000;

inline absl::Status TooManyCases() {
  return UsageError("the combinations of the lists come to more than ",
                    kMaxCases, " cases; shorten them");
}

template <typename T>
std::vector<T> Or(const std::vector<T>& given, const std::vector<T>& fallback) {
  return given.empty() ? fallback : given;
}

// The order of cases is part of a plan's digest, and in it the settings `early`
// come before the keys.
void ForEachDimensionInCaseOrder(const std::vector<std::string>& early,
                                 auto visit) {
  bool is_past_keys = false;
  for (const bool first_pass : {true, false}) {
    ForEachDimension([&](const auto& dimension) {
      is_past_keys |= dimension.setting == std::string("keys");
      if (first_pass == (!is_past_keys || Lists(early, dimension.setting)))
        visit(dimension);
    });
    is_past_keys = false;
  }
}

// Every combination of several lists. The first list varies slowest.
template <typename Item>
class Product {
 public:
  // `set` is a member pointer, or a function of an item and a value.
  template <typename Value, typename Set>
  void By(const std::vector<Value>& values, Set set) {
    too_many_ |= items_.size() * values.size() > kMaxCases;
    if (too_many_) return;
    std::vector<Item> product;
    for (const Item& item : items_) {
      for (const Value& value : values) {
        if constexpr (std::is_member_pointer_v<Set>) {
          product.emplace_back(item).*set = value;
        } else {
          set(product.emplace_back(item), value);
        }
      }
    }
    items_ = std::move(product);
  }

  absl::StatusOr<std::vector<Item>> Result() && {
    if (too_many_) return TooManyCases();
    return std::move(items_);
  }

 private:
  std::vector<Item> items_{1};
  bool too_many_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_MULTIPLY_H_
