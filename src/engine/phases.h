#ifndef P11BENCH_SRC_ENGINE_PHASES_H_
#define P11BENCH_SRC_ENGINE_PHASES_H_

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

// One of `count` independent shares of a load.
struct Lane {
  int index = 0;
  int count = 1;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_PHASES_H_
