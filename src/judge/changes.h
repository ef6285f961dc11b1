// How far a figure differs between two cases, and how sure that is. Every ratio
// in the results, the gate and the report comes from here. docs/methods.md has
// the method.

#ifndef P11BENCH_SRC_JUDGE_CHANGES_H_
#define P11BENCH_SRC_JUDGE_CHANGES_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "src/judge/metrics.h"
#include "src/model/results.h"

namespace p11bench {

// How far a source's figures may move from one run to the next. A run shows
// only the quicker part of that, as the scatter of its throughput within cases.
class Wandering {
 public:
  explicit Wandering(const Results& results);

  // As a deviation; 0 if its source shows no scatter.
  double Of(const Point& point) const;

 private:
  // By source, and by whether it computes on the client.
  std::map<std::pair<std::string, bool>, double> deviations_;
};

// The deviation by which two cases may differ for being of two runs. Nothing
// for two of one run.
using Drift = std::optional<double>;
Drift DriftBetween(double ours, double theirs);

struct Change {
  Estimate At(double confidence = kConfidence) const;

  Point base, now;  // The repetitions that it rests on.
  double base_value = 0, value = 0;
  // Takes a confidence. Empty if there is no interval.
  std::function<double(double)> log_half_width{};
  bool is_paired = false;
  NoInterval no_interval = NoInterval::kNo;
};

// Both must have the figure, and above zero.
Change ChangeOf(const Point& base, const Point& now, const Metric& metric,
                Drift drift = {});

// The microseconds that `now` adds to a mean time, with an interval if their
// ratio has one. Nothing if either time is in doubt.
std::optional<Estimate> AddedTime(const Point& base, const Point& now,
                                  const Metric& time, Drift drift = {});

// The share of a figure that no number of turns makes certain.
double BiasOf(double service_us);
double BiasOf(const Point& point);
// The same, with the rare slow answers of which a device may have more.
double BiasWithSlowAnswers(const Point& point);

// Of one case's throughput: from its turns, its repetitions, or the window of a
// load that was made to find a peak.
std::optional<Interval> ThroughputInterval(const Point& point);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_CHANGES_H_
