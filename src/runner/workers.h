// How many workers a case gets, and how they sleep.

#ifndef P11BENCH_SRC_RUNNER_WORKERS_H_
#define P11BENCH_SRC_RUNNER_WORKERS_H_

#include "src/model/load.h"
#include "src/model/observation.h"
#include "src/sources/spec.h"

namespace p11bench {

struct WorkerCount {
  int workers = 1;
  WorkerLimit limit = WorkerLimit::kNone;
};

// `computes` gives a worker for each core, and otherwise for each request.
WorkerCount WorkersFor(const SourceSpec& source, int64_t concurrency,
                       bool computes, int cores);

// How many of its `workers` a load is expected to keep busy at once, with room
// for chance. A load that never pauses needs them all.
int SessionsFor(const Load& load, int workers, Nanos request_time);

// How late workers' sleeps may end. None, unless they are so many that each
// cannot have its own timer interrupt: the kernel would take that for a storm
// and hold every timer back for milliseconds.
Nanos TimerSlackFor(const Load& load, Nanos added_rtt);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_WORKERS_H_
