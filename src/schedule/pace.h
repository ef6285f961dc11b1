// How fast a source does a task, and what a load would show at that speed. It
// stands in for the source in a forecast, and none of it reaches the results.

#ifndef P11BENCH_SRC_SCHEDULE_PACE_H_
#define P11BENCH_SRC_SCHEDULE_PACE_H_

#include <algorithm>
#include <map>
#include <string>

#include "src/model/load.h"
#include "src/model/observation.h"
#include "src/model/task.h"

namespace p11bench {

struct Pace {
  double BurstSeconds(double size) const {
    return std::max(request_seconds, size / per_second);
  }

  double request_seconds = 0;  // Of one alone.
  double per_second = 0;       // The most, with many at once.
  bool computes_on_client = true;
  double most_workers = 1000;
  std::map<std::string, double> part_seconds{};  // Of a mix, each alone.

  // Beside a load: to verify the task and check its outputs, and to ready each
  // worker. A task's first load also makes its keys.
  double trial_seconds = 0.01;
  double worker_seconds = 1e-4;
  double first_seconds = 0;
};

// That of ordinary software on `cores`, for a task that has not been timed.
Pace TypicalPace(const Task& task, bool in_process, int cores);
double TypicalKeySeconds(const Task& task, bool in_process);

struct Imagined {
  CombinedObservation observation;
  double seconds = 0;  // From the load's start until its last answer.
};

Imagined Imagine(const Pace& pace, const Task& task, const Load& load);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_PACE_H_
