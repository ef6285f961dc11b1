#ifndef P11BENCH_SRC_CRYPTO_REPEATS_H_
#define P11BENCH_SRC_CRYPTO_REPEATS_H_

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "src/crypto/bytes.h"

namespace p11bench {

// Looks for a repeat among values that must all differ, from every worker and
// from one case to the next.
class Repeats {
 public:
  static constexpr size_t kMost = 1'000'000;  // Of one case.

  Repeats() { prints_.reserve(kMost + kCarried); }

  // Among a million values, two share a print by chance once in 37 million
  // runs.
  static uint64_t PrintOf(ByteView value);

  // Any thread. False once it is full.
  bool Add(std::span<const uint64_t> prints);

  // Between cases. With too many to carry to the next, it then starts afresh.
  bool FindsOne();

  // The lowest prints that FindsOne last saw. Runners that drew from one stream
  // share some of theirs.
  const std::vector<int64_t>& sketch() const { return sketch_; }

 private:
  static constexpr size_t kCarried = 100'000;

  std::mutex mutex_;
  std::vector<uint64_t> prints_;
  std::vector<int64_t> sketch_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_REPEATS_H_
