#ifndef P11BENCH_SRC_CRYPTO_KEPT_OUTPUTS_H_
#define P11BENCH_SRC_CRYPTO_KEPT_OUTPUTS_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <random>

#include "src/crypto/primitive.h"

namespace p11bench {

// The outputs of all of a case's workers, to be opened after its window: all
// of them while there is room, and then an even sample.
class KeptOutputs {
 public:
  struct Kept {
    explicit Kept(size_t capacity) : message(capacity) {}

    Message message;
    bool measured = false;
    std::atomic<bool> in_use = false;
  };

  KeptOutputs(size_t count, size_t capacity);

  // Takes `message` in exchange for a spare one. `outputs` is how many the
  // worker has made since its last offer, and the result how many to make
  // before its next.
  int64_t Offer(Message& message, bool measured, int64_t outputs,
                std::minstd_rand& random);

  // After the load, from any thread: each once, spread over the run. Null at
  // the end.
  const Kept* Next();

  // Counts one more opening, and says how many came before it.
  int64_t CountOpening() { return openings_++; }

 private:
  std::deque<Kept> slots_;
  std::atomic<int64_t> outputs_ = 0;
  std::atomic<size_t> offers_ = 0;
  std::atomic<size_t> drawn_ = 0;
  std::atomic<int64_t> openings_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_KEPT_OUTPUTS_H_
