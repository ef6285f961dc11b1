#include "src/judge/ratios.h"

#include <algorithm>
#include <cmath>

#include "src/judge/client.h"
#include "src/judge/thresholds.h"

namespace p11bench {

double ThroughputOf(const Point& point) { return MeanOf(point, Throughput()); }
double LatencyOf(const Point& point) { return MeanOf(point, MeanLatency()); }

bool IsPaced(const Point& point) {
  const Load& load = point.front()->id.load;
  if (AnyHad(point, &Conditions::held_to_rate)) return true;
  if (load.kind != LoadKind::kRate)
    return ToMicros(load.think) > LatencyOf(point);
  double excess = 0;
  for (const Record* record : point)
    excess += static_cast<double>(record->details.unfinished) -
              kBacklogShare * static_cast<double>(record->details.requests);
  return excess <= 0;
}

Ratio RatioOf(const Point& ours, const Point& theirs, Drift drift) {
  const Change change = ChangeOf(theirs, ours, Throughput(), drift);
  Ratio ratio{.baseline = theirs.front()->id,
              .ours = change.now,
              .theirs = change.base};
  const auto& their_variant = theirs.front()->method.variant;
  for (const auto& [key, value] : ours.front()->method.variant)
    ratio.variants_differ |=
        their_variant.contains(key) && their_variant.at(key) != value;
  for (const Point* point : {&ratio.ours, &ratio.theirs}) {
    ratio.client_busy |= AnyHad(*point, &Conditions::client_busy);
    if (IsPaced(*point))
      ratio.withheld = std::max(ratio.withheld, Withheld::kPaced);
    if (AnyRow(*point, &WasMuchPaused))
      ratio.withheld = Withheld::kClientPaused;
  }
  if (ratio.withheld != Withheld::kNo) return ratio;

  const Estimate estimate = change.At();
  ratio.value = estimate.value;
  ratio.interval = estimate.interval;
  ratio.no_interval = change.no_interval;

  const Load& load = ours.front()->id.load;
  if (ratio.interval && load.kind != LoadKind::kRate &&
      load.level() == theirs.front()->id.load.level())
    ratio.added_time = AddedTime(theirs, ours, RealTime(), drift);
  return ratio;
}

std::optional<LatencyRatio> LatencyRatioOf(const Point& ours,
                                           const Point& theirs, Drift drift) {
  const std::optional<Estimate> added =
      AddedTime(theirs, ours, MeanLatency(), drift);
  for (const Point* point : {&ours, &theirs}) {
    if (!added || FallsBehind(*point) || OutagesOf(*point) > 0)
      return std::nullopt;
  }
  const Estimate ratio = ChangeOf(theirs, ours, MeanLatency(), drift).At();
  return LatencyRatio{ratio, *added,
                      ratio.interval && !ratio.interval->Holds(1) &&
                          added->interval && !added->interval->Holds(0),
                      ours.front()->id.load, theirs};
}

int EarnedDigits(const Point& point) {
  const std::optional<Interval> interval = ThroughputInterval(point);
  const Details& first = point.front()->details;
  // This machine's speed wanders by several percent from one window to the
  // next.
  if (!interval)
    return first.computes_on_client || first.requests < kFewRequests ? 2 : 3;
  const double value = ThroughputOf(point);
  const double digits =
      std::floor(std::log10(value)) -
      std::floor(std::log10(value * std::log(interval->high / value))) + 1;
  return static_cast<int>(std::clamp(digits, 1.0, 3.0));
}

}  // namespace p11bench
