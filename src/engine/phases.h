#ifndef P11BENCH_SRC_ENGINE_PHASES_H_
#define P11BENCH_SRC_ENGINE_PHASES_H_

#include <cmath>
#include <optional>

#include "src/base/clock.h"
#include "src/model/load.h"

namespace p11bench {

// When each phase of one load begins, on the request clock.
struct Phases {
  Phases(const Load& load, Nanos start)
      : begin(start),
        open(start + load.ramp + load.warmup),
        close(open + load.duration),
        stop(close + load.ramp),
        resumed(start) {}

  Nanos begin;  // The first request is due.
  Nanos open;   // The measured window opens,
  Nanos close;  // and closes.
  Nanos stop;   // No request starts from here on.
  // Where an earlier process served the load's beginning: requests that were
  // due until `handed_over` were that one's, and this one began at `resumed`.
  std::optional<Nanos> handed_over;
  Nanos resumed;
};

// Under `max_rate`, the least time from one request's start, or one burst's, to
// the next. No second then holds more than the limit.
inline Nanos LeastGap(const Load& load) {
  if (load.max_rate == 0) return 0;
  const double rate =
      load.max_rate /
      static_cast<double>(load.kind == LoadKind::kBurst ? load.concurrency : 1);
  return static_cast<Nanos>(kSecond / (rate >= 1 ? std::floor(rate) : rate));
}

// One of `count` independent shares of a load.
struct Lane {
  int index = 0;
  int count = 1;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_PHASES_H_
