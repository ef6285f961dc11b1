// One case against another, with intervals. docs/methods.md has the method.

#ifndef P11BENCH_SRC_JUDGE_RATIOS_H_
#define P11BENCH_SRC_JUDGE_RATIOS_H_

#include <optional>
#include <vector>

#include "src/model/findings.h"
#include "src/model/record.h"
#include "src/stats/intervals.h"

namespace p11bench {

// Fewer turns than this give no interval.
inline constexpr int kFewestTurns = 5;

// All the repetitions of one case.
using Point = std::vector<const Record*>;

double ThroughputOf(const Point& point);
double LatencyOf(const Point& point);  // The mean, in microseconds.

// The share of a figure that no number of turns makes certain.
double BiasOf(double service_us);
double BiasOf(const Point& point);

// True if the load, and not the source, set the throughput.
bool IsPaced(const Point& point);

Ratio RatioOf(const Point& ours, const Point& theirs);

// Nothing if either latency is in doubt, or depends on an offered rate.
std::optional<LatencyRatio> LatencyRatioOf(const Point& ours,
                                           const Point& theirs);

// Of the throughput alone.
std::optional<Interval> ThroughputInterval(const Point& point);

// The most that the truth may differ from a figure, as a share of it.
inline double Uncertainty(double value, const Interval& interval) {
  return interval.high / value - 1;
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_RATIOS_H_
