#ifndef P11BENCH_SRC_ENGINE_PHASES_H_
#define P11BENCH_SRC_ENGINE_PHASES_H_

#include "src/base/clock.h"
#include "src/model/load.h"

namespace p11bench {

// When each phase of one load begins, on the request clock.
struct Phases {
  Phases(const Load& load, Nanos start)
      : begin(start),
        open(start + load.ramp + load.warmup),
        close(open + load.duration),
        stop(close + load.ramp) {}

  Nanos middle() const { return open + (close - open) / 2; }

  Nanos begin;  // The first request is due.
  Nanos open;   // The measured window opens,
  Nanos close;  // and closes.
  Nanos stop;   // No request starts from here on.
};

// One of `count` independent shares of a load.
struct Lane {
  int index = 0;
  int count = 1;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_PHASES_H_
