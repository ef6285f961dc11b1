// One case's throughput and latency against another's.

#ifndef P11BENCH_SRC_JUDGE_RATIOS_H_
#define P11BENCH_SRC_JUDGE_RATIOS_H_

#include <optional>

#include "src/judge/changes.h"

namespace p11bench {

double ThroughputOf(const Point& point);
double LatencyOf(const Point& point);  // The mean, in microseconds.

// True if the load, and not the source, set the throughput.
bool IsPaced(const Point& point);

Ratio RatioOf(const Point& ours, const Point& theirs, Drift drift = {});

// Nothing if either latency is in doubt.
std::optional<LatencyRatio> LatencyRatioOf(const Point& ours,
                                           const Point& theirs,
                                           Drift drift = {});

// The significant digits of its figures. The last is the one that its interval
// leaves in doubt.
int EarnedDigits(const Point& point);

// The most that the truth may differ from a figure, as a share of it.
inline double Uncertainty(double value, const Interval& interval) {
  return interval.high / value - 1;
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_RATIOS_H_
