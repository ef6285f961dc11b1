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

// Among the loads that `other` ran too, or a longer sweep would win. Empty if
// there is none.
Point BestOf(const Curve& curve, const Curve& other) {
  std::vector<Point> shared;
  for (const auto& [level, point] : curve.points) {
    if (other.points.contains(level)) shared.push_back(point);
  }
  if (shared.empty()) return {};
  if (!curve.peak_run.empty() && shared.size() == curve.points.size())
    return curve.peak_run;
  std::ranges::stable_sort(shared, std::greater(), &ThroughputOf);
  // This machine's speed wanders, so the highest of several that it computed
  // is the luckiest. The middle one of those near it is not.
  const double least = kNearTheBest * ThroughputOf(shared.front());
  const size_t near = std::ranges::count_if(
      shared, [&](const Point& point) { return ThroughputOf(point) >= least; });
  return shared.front().front()->details.computes_on_client &&
                 !IsPaced(shared.front())
             ? shared[(near - 1) / 2]
             : shared.front();
}

// Whether some load was heavy enough to show that the source can do no more.
HeldBack TooLight(const Curve& curve, const Point& best) {
  if (IsPaced(best)) return HeldBack::kPaced;
  if (curve.id.load.kind == LoadKind::kRate) return HeldBack::kNo;
  if (curve.points.size() == 1) return HeldBack::kOneLoad;
  const auto heaviest = curve.points.rbegin();
  // Loads that lie close together cannot rise by much.
  const double rise = std::min(
      kStillRising, std::sqrt(heaviest->first / std::next(heaviest)->first));
  const double top = ThroughputOf(heaviest->second);
  return std::all_of(std::next(heaviest), curve.points.rend(),
                     [&](const auto& lighter) {
                       return top > rise * ThroughputOf(lighter.second);
                     })
             ? HeldBack::kStillRising
             : HeldBack::kNo;
}

Peak PeakOf(const Curve& curve) {
  const Point best = BestOf(curve, curve);
  const Point& lightest = curve.points.begin()->second;
  Peak peak{best.front()->id, ThroughputOf(best), LatencyOf(lightest)};
  peak.rows = best;
  peak.lightest = lightest;
  peak.measured_again = !curve.peak_run.empty();
  peak.latency_is_lower_bound = AnyRow(lightest, &Details::has_overdue);
  if (const std::vector<double> means = SamplesOf(lightest, MeanLatency());
      means.size() > 1)
    peak.lightest_latency_ci95 = StatisticsOf(means).ci95;
  peak.held_back = TroubleOf(best) != HeldBack::kNo ? TroubleOf(best)
                                                    : TooLight(curve, best);
  return peak;
}

void Compare(const Curve& curve, const Curve& baseline,
             const Wandering& wandering, Results& results) {
  const auto drift = [&](const Point& ours, const Point& theirs) {
    return ours.front()->id.run == theirs.front()->id.run
               ? Drift()
               : DriftBetween(wandering.Of(ours), wandering.Of(theirs));
  };
  Peak& peak = results.peaks.back();
  const Point our_best = BestOf(curve, baseline);
  const Point their_best = BestOf(baseline, curve);
  peak.ratio =
      our_best.empty()
          ? Ratio{.baseline = baseline.id, .withheld = Withheld::kNoSharedLoad}
          : RatioOf(our_best, their_best, drift(our_best, their_best));
  peak.ratio->added_time.reset();
  peak.is_over_shared_loads =
      !our_best.empty() &&
      (our_best != peak.rows || their_best != BestOf(baseline, baseline));
  for (const auto& [level, ours] : curve.points) {
    if (!baseline.points.contains(level)) continue;
    const Point& theirs = baseline.points.at(level);
    if (ours == peak.lightest)
      peak.latency = LatencyRatioOf(ours, theirs, drift(ours, theirs));
    // A step's throughput is its whole request's, so its ratio would be too.
    if (!IsStep(curve.id.task))
      results.comparisons.push_back(
          {ours.front()->id, RatioOf(ours, theirs, drift(ours, theirs))});
  }
}

int RanksOf(const Point& point) { return point.front()->ranks; }

}  // namespace

void CompareSources(const std::vector<Curve>& curves, Results& results) {
  std::map<std::string, std::vector<const CaseId*>> by_work;
  std::map<const CaseId*, const Curve*> owners;
  for (const Curve& curve : curves) {
    if (!curve.searched) by_work[WorkOf(curve.id)].push_back(&curve.id);
    owners[&curve.id] = &curve;
  }
  const Wandering wandering(results);
  for (const Curve& curve : curves) {
    if (curve.searched) continue;  // Its answer is its capacity.
    results.peaks.push_back(PeakOf(curve));
    if (const CaseId* baseline =
            BaselineOf(curve.id, by_work[WorkOf(curve.id)], results))
      Compare(curve, *owners[baseline], wandering, results);
  }
}

HeldBack TroubleOf(const Point& point) {
  using enum HeldBack;
  if (AnyHad(point, &Conditions::client_saturated)) return kClientSaturated;
  if (AnyHad(point, &Conditions::client_busy)) return kClientBusy;
  if (AnyRow(point, &Details::is_disturbed)) return kClientPaused;
  if (AnyHad(point, &Conditions::held_to_rate)) return kMaxRate;
  if (OutagesOf(point) > 0) return kOutage;
  const Record& row = *point.front();
  if (row.details.worker_limit == WorkerLimit::kOption ||
      row.details.worker_limit == WorkerLimit::kLogin)
    return kFewWorkers;
  if (row.id.task.finds_key()) return kKeyLookup;
  return row.details.upkeep_calls >= kNotableUpkeep ? kUpkeep : kNo;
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
