#ifndef P11BENCH_SRC_BASE_SILENCE_H_
#define P11BENCH_SRC_BASE_SILENCE_H_

#include <algorithm>

#include "src/base/clock.h"

namespace p11bench {

// How long nothing has been heard, counting only time spent listening. A
// listener that was suspended or held up would otherwise see a hang.
class Silence {
 public:
  // Call it several times a second.
  Nanos Tick(Nanos now = MonotonicNow()) {
    if (last_ != kNever) length_ += std::min(now - last_, kSecond);
    last_ = now;
    return length_;
  }

 private:
  Nanos last_ = kNever;
  Nanos length_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_SILENCE_H_
