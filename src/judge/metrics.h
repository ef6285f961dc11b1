// The figures of a row that can be compared, and what a case's repetitions say
// of each.

#ifndef P11BENCH_SRC_JUDGE_METRICS_H_
#define P11BENCH_SRC_JUDGE_METRICS_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/model/record.h"
#include "src/stats/statistics.h"

namespace p11bench {

struct Metric {
  enum class Kind { kRate, kRealTime, kCpuTime, kLatency, kService, kStartLag };

  bool is_rate() const { return kind == Kind::kRate; }
  std::optional<double> Of(const Record& row) const;
  // For a latency, its place in Batch::slower. -1 if it has none.
  int PercentileIndex() const;

  std::string name;  // In the results.
  Kind kind = Kind::kRate;
  std::string statistic{};  // Of a time: "mean", "p90".
  double percentile = 0;    // If the statistic is one.
  double Record::*own = nullptr;
  std::optional<double> Times::*of_times = nullptr;
};

const std::vector<Metric>& Metrics();
const Metric& Throughput();
const Metric& RealTime();
const Metric& MeanLatency();
const Metric& P90Latency();

// The repetitions that can give the figure: none, if the case cannot.
Point RowsWith(const Point& point, const Metric& metric);
// The figure in each of those, and their mean. That is 0 if there are none.
std::vector<double> SamplesOf(const Point& point, const Metric& metric);
double MeanOf(const Point& point, const Metric& metric);

// The best that the mean could have been, had no worker waited for the client.
double ExcusedMeanOf(const Point& point, const Metric& metric);

// Unfinished requests can only have raised such a latency.
bool IsLowerBound(const Point& point, const Metric& metric);

template <typename Test>
bool AnyRow(const Point& point, Test test) {
  return std::ranges::any_of(point, [&](const Record* row) {
    return std::invoke(test, row->details);
  });
}
bool AnyHad(const Point& point, bool Conditions::*condition);
int64_t OutagesOf(const Point& point);
bool FallsBehind(const Point& point);

// The latencies of all its repetitions.
Histogram LatenciesOf(const Point& point);
// The time that `percentile` of them reach, however few they are.
double AtRank(const Histogram& latencies, double percentile);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_METRICS_H_
