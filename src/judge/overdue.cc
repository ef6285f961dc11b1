#include "src/judge/overdue.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

// The least time that the strict rule would pass at `percentile`: an unfinished
// request counts only while it is older than that time.
std::optional<double> PercentileOf(const Histogram& latency,
                                   const Histogram& unfinished,
                                   double percentile) {
  std::map<std::pair<Nanos, Nanos>, std::pair<int64_t, int64_t>> buckets;
  for (const auto& [low, high, count] : latency.Buckets())
    buckets[{low, high}].first = count;
  for (const auto& [low, high, count] : unfinished.Buckets())
    buckets[{low, high}].second = count;
  int64_t within = 0;
  int64_t total = latency.count() + unfinished.count();
  for (const auto& [bounds, counts] : buckets) {
    within += counts.first;
    total -= counts.second;
    if (static_cast<double>(within) <
        percentile / 100 * static_cast<double>(total) * (1 - 1e-10))
      continue;
    if (total + counts.second < Histogram::SamplesNeeded(percentile)) break;
    return ToMicros(std::clamp((bounds.first + bounds.second) / 2,
                               latency.min(),
                               std::max(latency.max(), unfinished.max())));
  }
  return std::nullopt;
}

}  // namespace

void IncludeOverdue(const Histogram& latency, const Histogram& unfinished,
                    Record& record) {
  if (unfinished.count() == 0) return;
  Details& details = record.details;
  const int64_t overdue =
      unfinished.CountAbove(static_cast<Nanos>(latency.Mean()));
  // Behind a backlog that is still building, any figure can only be higher.
  const bool backlogged =
      details.steadiness > Steadiness::kSteady &&
      static_cast<double>(overdue) >
          1 + kStragglersCount * static_cast<double>(details.requests);
  bool matters = backlogged;
  std::vector<std::string> bounds = {"mean"};
  const auto raise = [&](const char* name, std::optional<double>& figure,
                         std::optional<double> least) {
    if (!least) return;
    matters |= figure && *least > kOverdueMatters * *figure;
    if (backlogged || !figure || *least > kOverdueRaises * *figure)
      bounds.emplace_back(name);
    figure = std::max(figure.value_or(0), *least);
  };
  Times& times = record.latency;
  for (const auto& [name, figure, percentile] :
       {std::tuple{"p50", &times.p50, 50.0},
        {"p90", &times.p90, 90.0},
        {"p95", &times.p95, 95.0},
        {"p99", &times.p99, 99.0},
        {"p999", &times.p999, 99.9}}) {
    if (*figure || backlogged)
      raise(name, *figure, PercentileOf(latency, unfinished, percentile));
  }
  raise("max", times.max, ToMicros(unfinished.max()));
  if (!matters) return;

  if (!backlogged && unfinished.sum() < kStragglersWait * latency.sum())
    bounds.erase(bounds.begin());
  details.lower_bounds = std::move(bounds);
}

}  // namespace p11bench
