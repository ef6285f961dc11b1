#ifndef P11BENCH_SRC_MODEL_VERIFIED_H_
#define P11BENCH_SRC_MODEL_VERIFIED_H_

#include <array>
#include <map>
#include <string>

namespace p11bench {

// How a source's outputs were checked, from the weakest way to the strongest.
enum class Verified { kNone, kChecked, kRoundTrip, kKnownAnswer, kOpenssl };
constexpr auto NamesOf(Verified) {
  return std::array{"none", "checked", "round-trip", "known-answer", "openssl"};
}

// How a source does a task that it has been shown to do.
struct Method {
  std::map<std::string, std::string> variant;
  Verified verified = Verified::kNone;
  // What was done in place of a better way, and what the source had said to it.
  std::map<std::string, std::string> fallbacks{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_VERIFIED_H_
