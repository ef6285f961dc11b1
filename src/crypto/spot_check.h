#ifndef P11BENCH_SRC_CRYPTO_SPOT_CHECK_H_
#define P11BENCH_SRC_CRYPTO_SPOT_CHECK_H_

#include <atomic>
#include <mutex>
#include <optional>

#include "src/base/clock.h"
#include "src/crypto/verification.h"

namespace p11bench {

// Lets OpenSSL open some of a case's outputs while its load runs, in so little
// of the time that no percentile shows it. Any worker may use it.
class SpotCheck {
 public:
  // Readies OpenSSL's key, once, so that no request waits for that.
  absl::Status GetReady(const Scheme& scheme, Primitive& own,
                        const Sample& known_good);

  // How the opening ended, if one was due `now`.
  std::optional<absl::Status> OpenIfDue(Nanos now, const Sample& known_good,
                                        const Message& message);

 private:
  std::mutex in_use_;
  std::optional<Opener> opener_;
  Nanos cost_ = kNever;
  std::atomic<Nanos> due_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_SPOT_CHECK_H_
