#include "src/judge/excuses.h"

#include <algorithm>

#include "src/judge/metrics.h"

namespace p11bench {
namespace {

bool FailsEvenSo(const Point& point, const Slo& slo) {
  const CaseId& id = point.front()->id;
  if (FallsBehind(point) && ExcusedMeanOf(point, Throughput()) < id.load.rate)
    return true;
  // The whole of a mix says nothing of a part's own limit.
  if (std::ranges::any_of(id.task.parts,
                          [](const Task& part) { return !part.slos.empty(); }))
    return false;
  return std::ranges::any_of(Metrics(), [&](const Metric& metric) {
    return metric.PercentileIndex() >= 0 &&
           metric.percentile <= slo.percentile && MeanOf(point, metric) > 0 &&
           ExcusedMeanOf(point, metric) > ToMicros(slo.limit);
  });
}

}  // namespace

double ExcusedCapacity(const Capacity& capacity, const Curve& curve) {
  bool was_disturbed = false;
  double most = kMaxRate;
  for (const auto* loads : {&curve.steps, &curve.points}) {
    for (const auto& [level, point] : *loads) {
      was_disturbed |= AnyRow(point, &Details::is_disturbed);
      if (level > capacity.max_level && FailsEvenSo(point, capacity.slo))
        most = std::min(most, ExcusedMeanOf(point, Throughput()));
    }
  }
  return was_disturbed && capacity.limited_by == LimitedBy::kClient
             ? std::max(most, capacity.items_per_second)
             : capacity.items_per_second;
}

}  // namespace p11bench
