#ifndef P11BENCH_SRC_LOAD_TIMELINE_H_
#define P11BENCH_SRC_LOAD_TIMELINE_H_

#include "src/base/clock.h"
#include "src/base/load.h"

namespace p11bench {

// The moments of one run, on the request clock.
struct Timeline {
  Timeline(const Load& load, Nanos start)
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

#endif  // P11BENCH_SRC_LOAD_TIMELINE_H_
