#ifndef P11BENCH_SRC_CRYPTO_VARIANT_SEARCH_H_
#define P11BENCH_SRC_CRYPTO_VARIANT_SEARCH_H_

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/crypto/primitive.h"

namespace p11bench {

// Finds the first variant of a task whose bytes are right.
class VariantSearch {
 public:
  // Wrong bytes from a standard variant end the search. From one of several
  // conventions they count only if no other works, since we may have misread
  // the output.
  enum Kind { kStandard, kConvention };

  explicit VariantSearch(const Task& task) : task_(task) {}

  // Does nothing once the search has ended.
  void Try(const std::string& name, Kind kind,
           const std::function<absl::StatusOr<Scheme>()>& build);

  absl::StatusOr<Scheme> Result() &&;

 private:
  const Task& task_;
  std::optional<Scheme> winner_;
  absl::Status fault_;
  bool ended_ = false;
  std::vector<std::pair<std::string, absl::Status>> refusals_;  // By variant.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_VARIANT_SEARCH_H_
