#ifndef P11BENCH_SRC_CRYPTO_KEPT_OUTPUTS_H_
#define P11BENCH_SRC_CRYPTO_KEPT_OUTPUTS_H_

#include <atomic>
#include <cstdint>
#include <mutex>
#include <random>
#include <vector>

#include "src/crypto/primitive.h"

namespace p11bench {

// The outputs of all of a case's workers, to be opened after its window: all
// of them while there is room, and then an even sample.
class KeptOutputs {
 public:
  struct alignas(kCacheLine) Kept {
    Message message{0};
    bool filled = false;
    bool measured = false;
    std::atomic<bool> in_use = true;  // Until it is first filled.
  };

  // One worker's side. It claims empty slots several at a time, since touching
  // shared counters for each output would cost a fast module 1%.
  struct Offerer {
    std::minstd_rand random;
    size_t next = 0;
    size_t end = 0;
    size_t batch = 1;  // 0 once there are none left.
    size_t claims = 0;
    int64_t gap = 1;
  };

  KeptOutputs(size_t count, size_t capacity);

  // Takes `message` in exchange for a spare one, and says how many outputs the
  // worker should pass over before its next offer.
  int64_t Offer(Message& message, bool measured, Offerer& offerer);

  // After the load, from any thread: each once, spread over the run. Null at
  // the end.
  const Kept* Next();

  // Each worker holds its last output back, and says so once.
  void CountHolder() { ++holders_; }

  // After the load: how many outputs are here or held back.
  int64_t Count();

  // Counts one more opening, and says how many came before it.
  int64_t CountOpening() { return openings_++; }

 private:
  std::vector<Kept> slots_;
  std::atomic<int64_t> later_outputs_ = 0;  // Since it was full.
  std::atomic<size_t> claimed_ = 0;
  std::atomic<size_t> drawn_ = 0;
  std::atomic<int64_t> openings_ = 0;
  std::atomic<int64_t> holders_ = 0;
  std::once_flag counted_;
  int64_t filled_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_KEPT_OUTPUTS_H_
