#include "src/schedule/knee.h"

#include <algorithm>
#include <cmath>

#include "src/schedule/attempts.h"

namespace p11bench {
namespace {

double AllowedBy(const Slo& slo) { return 1 - slo.percentile / 100; }

// The time that `share` of the requests took longer than.
double TimeBeyond(const Histogram& latency, double share) {
  return ToSeconds(
      latency.Percentile(100 * (1 - share)).value_or(latency.max()));
}

// The mean of `figure`, which is given each request's time in seconds.
double MeanOver(const Histogram& latency, auto figure) {
  double sum = 0;
  for (const auto& [low, high, count] : latency.Buckets())
    sum += static_cast<double>(count) * figure(ToSeconds(low + high) / 2);
  return sum / static_cast<double>(latency.count());
}

double QuickestOf(const Histogram& latency) {
  return ToSeconds(latency.Buckets().front().low);
}

// Of the service time. A mix's parts count by their weights, and not by how
// often a short load met them.
double ScatterOf(const Evidence& alone) {
  double mean = 0;
  double squares = 0;
  for (const Evidence& part :
       alone.parts.empty() ? std::vector{alone} : alone.parts) {
    if (part.latency.count() == 0) continue;
    mean +=
        part.share * MeanOver(part.latency, [](double time) { return time; });
    squares += part.share *
               MeanOver(part.latency, [](double time) { return time * time; });
  }
  // More than this is late answers, which make no queue.
  return std::clamp(squares / (mean * mean) - 1, 0.0, 1.0);
}

// How a queue's long waits grow with the share of its peak that is offered, and
// the inverse of that.
double WaitAt(double utilization) {
  return std::sqrt(utilization) / std::max(1e-9, 1 - utilization);
}
double UtilizationAt(double wait) {
  return wait > 0 ? std::pow(2 * wait / (1 + std::hypot(1, 2 * wait)), 2) : 0;
}

Knee KneeOfOne(const Load& load, double served, const Requirement& requirement,
               double peak) {
  const auto& [evidence, slo] = requirement;
  const Tail tail = TailOf(requirement);
  const double limit = ToSeconds(slo.limit);
  const Misses misses = MissesOf(*evidence, slo);
  const double excess = static_cast<double>(misses.slow) /
                        static_cast<double>(misses.total) / AllowedBy(slo);
  // A queue lengthens every request. A stall hits as many as were waiting.
  double by_queue = 0;
  double by_stalls = 0;
  if (load.kind == LoadKind::kUsers) {
    // Little's law, from where the users fill the source.
    by_queue = load.level() * std::max(1.0, peak / served) +
               (limit - tail.at_percentile) * peak;
    by_stalls = load.level() / excess;
  } else {
    const double quickest = QuickestOf(evidence->latency);
    by_queue =
        peak * UtilizationAt(WaitAt(served / peak) * (limit - quickest) /
                             std::max(1e-9, tail.at_percentile - quickest));
    by_stalls = peak - (peak - served) * excess;
  }
  return {
      std::max({0.0, by_queue, excess > 1 && !tail.is_smooth ? by_stalls : 0}),
      0, tail.is_smooth};
}

}  // namespace

Tail TailOf(const Requirement& requirement) {
  constexpr double kFewestInTail = 10;
  const auto& [evidence, slo] = requirement;
  const Histogram& latency = evidence->latency;
  const double allowed = AllowedBy(slo);
  const Tail counted{TimeBeyond(latency, allowed)};
  const double share = std::min(10 * allowed, 0.3);
  if (share < 2 * allowed || evidence->window_errors > 0 ||
      share * static_cast<double>(latency.count()) < kFewestInTail)
    return counted;
  const double start = TimeBeyond(latency, share);
  const double scale =
      MeanOver(latency,
               [&](double time) { return std::max(0.0, time - start); }) /
      share;
  const double scale_before =
      (start - TimeBeyond(latency, 2 * share)) / std::log(2);
  if (scale > 1.5 * scale_before) return counted;
  // A short run's tail is thinner than that, so what it counted weighs too.
  const double fitted = start + scale * std::log(share / allowed);
  return {(fitted + counted.at_percentile) / 2, /*is_smooth=*/true};
}

Knee KneeAfter(const Load& load, const Evidence& evidence, const Slo& slo,
               double peak) {
  Knee lowest{kMaxRate};
  for (const Requirement& each : RequirementsOf(evidence, slo)) {
    if (each.evidence->latency.count() == 0) continue;
    const Knee own = KneeOfOne(load, evidence.items_per_second, each, peak);
    if (own.level < lowest.level) lowest = own;
  }
  lowest.requests = static_cast<double>(evidence.latency.count());
  return lowest;
}

double FirstKnee(const Load& load, const Evidence& alone, const Slo& slo,
                 double peak) {
  const double scatter = ScatterOf(alone);
  const double unit =
      std::max(1e-9, WaitInQueue(load.AtLevel(0), peak, scatter));
  double lowest = peak;
  for (const auto& [evidence, own] : RequirementsOf(alone, slo)) {
    if (evidence->latency.count() == 0) continue;
    const double spare = ToSeconds(own.limit) - QuickestOf(evidence->latency);
    lowest = std::min(
        lowest, peak * UtilizationAt(spare / unit / -std::log(AllowedBy(own))));
  }
  return lowest;
}

// Kingman's formula.
double WaitInQueue(const Load& load, double peak, double scatter) {
  return ((load.poisson() ? 1 : 0) + scatter) / 2 / (peak - load.rate);
}

double SecondsForClusters(const Load& load, const Slo& slo, double rate) {
  const auto requests = static_cast<double>(
      std::max<int64_t>(3000, 50 * Histogram::SamplesNeeded(slo.percentile)));
  return std::min(requests / rate, ToSeconds(LongestForClusters(load)));
}

// A minute holds too few clusters of a slow source's random arrivals.
Nanos LongestForClusters(const Load& load) {
  return !load.poisson()  ? 40 * kSecond
         : load.rate < 25 ? kLongestAttempt
                          : 60 * kSecond;
}

}  // namespace p11bench
