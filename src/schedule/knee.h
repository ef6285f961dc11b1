// Predicts the knee: the load at which a source starts to miss a limit. The
// source is taken for one queue, which grows without end at its peak. This only
// tells a search where to look.

#ifndef P11BENCH_SRC_SCHEDULE_KNEE_H_
#define P11BENCH_SRC_SCHEDULE_KNEE_H_

#include "src/judge/limits.h"

namespace p11bench {

// The slowest requests of a load.
struct Tail {
  double at_percentile = 0;  // In seconds.
  // They thin out exponentially, as a queue's do and stalls or late answers do
  // not. The percentile is then read from all of them, and is far steadier.
  bool is_smooth = false;
};

Tail TailOf(const Requirement& requirement);

struct Knee {
  double level = 0;
  double requests = 0;  // That it rests on.
  bool is_smooth = false;
};

// From the `evidence` of `load`, on a source that serves `peak` a second at
// most.
Knee KneeAfter(const Load& load, const Evidence& evidence, const Slo& slo,
               double peak);

// Of the rates of `load`, before any has been tried. `alone` is of one user.
double FirstKnee(const Load& load, const Evidence& alone, const Slo& slo,
                 double peak);

// The mean wait of the requests that wait, in seconds. `scatter` is the
// variance of the service time over the square of its mean.
double WaitInQueue(const Load& load, double peak, double scatter);

// Misses come in clusters, so a load that serves `rate` a second takes this
// long to place the knee.
double SecondsForClusters(const Load& load, const Slo& slo, double rate);
Nanos LongestForClusters(const Load& load);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_KNEE_H_
