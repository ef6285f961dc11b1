#include "src/judge/peaks.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "src/base/groups.h"
#include "src/judge/changes.h"
#include "src/judge/metrics.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

Peak PeakOf(const Curve& curve, const Saturation& saturation) {
  const Point& best =
      std::ranges::max_element(curve.points, {}, [](const auto& entry) {
        return std::pair(!Fails(entry.second), ThroughputOf(entry.second));
      })->second;
  const Point& lightest = curve.points.begin()->second;
  Peak peak{best.front()->id, saturation, lightest, LatencyOf(lightest)};
  peak.latency_is_lower_bound = AnyRow(lightest, &Details::has_overdue);
  if (const std::vector<double> means = SamplesOf(lightest, MeanLatency());
      means.size() > 1)
    peak.lightest_latency_ci95 = StatisticsOf(means).ci95;
  return peak;
}

Drift DriftOf(const Point& ours, const Point& theirs,
              const Wandering& wandering) {
  return ours.front()->id.run == theirs.front()->id.run
             ? Drift()
             : DriftBetween(wandering.Of(ours), wandering.Of(theirs));
}

// Each was held by itself, unless both compute here and so took turns.
Ratio RatioOfPeaks(const Saturation& ours, const Saturation& theirs,
                   Drift drift) {
  Ratio ratio = RatioOf(ours.rows, theirs.rows, drift);
  ratio.added_time.reset();
  if (!ratio.value || !ours.interval || !theirs.interval ||
      ours.rows.front()->TookTurnsWith(*theirs.rows.front()))
    return ratio;
  const double half_width =
      std::hypot(std::log(ours.interval->high / ours.items_per_second),
                 std::log(theirs.interval->high / theirs.items_per_second),
                 Normal(kConfidence) * drift.value_or(0));
  ratio.interval = WithLogHalfWidth(*ratio.value, half_width).interval;
  ratio.no_interval = NoInterval::kNo;
  return ratio;
}

// Adds the comparisons of their cases, and holds `peak` against its baseline.
void Compare(const Curve& curve, const Curve& baseline,
             const Wandering& wandering, Peak& peak, Results& results) {
  Ratio ratio{.baseline = baseline.id, .withheld = Withheld::kNoSharedLoad};
  for (const auto& [level, ours] : curve.points) {
    if (!baseline.points.contains(level)) continue;
    const Point& theirs = baseline.points.at(level);
    const Drift drift = DriftOf(ours, theirs, wandering);
    if (ours == peak.lightest)
      peak.latency = LatencyRatioOf(ours, theirs, drift);
    const Ratio own = RatioOf(ours, theirs, drift);
    if (!Fails(ours) && !Fails(theirs)) ratio = own;
    // A step's throughput is its whole request's, so its ratio would be too.
    if (!IsStep(curve.id.task))
      results.comparisons.push_back({ours.front()->id, own});
  }
  const Saturation& ours = peak.saturation;
  const Saturation& theirs = peak.baseline;
  if (ours.rows.empty() || theirs.rows.empty()) return;
  // Such a figure is not even a lower bound of what a source sustains.
  const bool is_transient = ours.held_back == HeldBack::kTransient ||
                            theirs.held_back == HeldBack::kTransient;
  const bool is_at_least = ours.is_lower_bound() || is_transient;
  const bool is_at_most = theirs.is_lower_bound() || is_transient;
  if (!is_at_least || !is_at_most) {
    ratio =
        RatioOfPeaks(ours, theirs, DriftOf(ours.rows, theirs.rows, wandering));
    ratio.baseline = baseline.id;
  }
  ratio.added_time.reset();
  ratio.is_at_least = is_at_least;
  ratio.is_at_most = is_at_most;
  peak.ratio = ratio;
}

int RanksOf(const Point& point) { return point.front()->ranks; }

}  // namespace

void CompareSources(const std::vector<Curve>& curves,
                    const Saturations& saturations, Results& results) {
  std::map<std::string, std::vector<const CaseId*>> by_work;
  std::map<const CaseId*, const Curve*> owners;
  for (const Curve& curve : curves) {
    if (!curve.searched) by_work[WorkOf(curve.id)].push_back(&curve.id);
    owners[&curve.id] = &curve;
  }
  const Wandering wandering(results);
  for (const Curve& curve : curves) {
    if (curve.searched) continue;  // Its answer is its capacity.
    Peak peak = PeakOf(curve, saturations.at(curve.name));
    if (const CaseId* id =
            BaselineOf(curve.id, by_work[WorkOf(curve.id)], results)) {
      const Curve& baseline = *owners[id];
      peak.baseline = saturations.at(baseline.name);
      Compare(curve, baseline, wandering, peak, results);
    }
    if (!peak.saturation.rows.empty()) results.peaks.push_back(std::move(peak));
  }
}

std::vector<Scaling> ScalingsOf(const std::vector<Curve>& curves,
                                const Results& results) {
  std::vector<Point> peaks;
  for (const Curve& curve : curves) {
    if (curve.points.empty() || IsPart(curve.id.task)) continue;
    // Among the loads that every client took part in: a burst of 1 has only
    // one.
    peaks.push_back(
        std::ranges::max_element(curve.points, {}, [](const auto& entry) {
          return std::pair(RanksOf(entry.second), ThroughputOf(entry.second));
        })->second);
  }
  std::vector<Scaling> scalings = GroupBy(peaks, [&](const Point& peak) {
    const CaseId& id = peak.front()->id;
    return std::tuple(results.SourceNamed(id.source).name_in_run(), SetupOf(id),
                      WorkOf(id));
  });
  std::erase_if(scalings, [](const Scaling& own) {
    return own.size() < 2 ||
           Distinct(Mapped(own, &RanksOf)).size() < own.size();
  });
  for (Scaling& own : scalings) std::ranges::sort(own, {}, &RanksOf);
  std::ranges::stable_sort(scalings, {}, [](const Scaling& own) {
    return ThroughputOf(own.back()) / ThroughputOf(own.front());
  });
  return scalings;
}

}  // namespace p11bench
