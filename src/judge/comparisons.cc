#include "src/judge/comparisons.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "src/judge/ratios.h"
#include "src/model/dimensions.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

// What was measured of one sweep.
struct Curve {
  const CaseId& id() const { return points.begin()->second.front()->id; }

  size_t source_index = 0;
  std::map<double, Point> points;  // By level.
  std::map<double, double> latency_ci95;
  Point peak_run;
};

// What may differ between two sweeps that are compared, with defaults first.
auto SetupOf(const CaseId& id) {
  return std::tuple(id.task.key_storage, id.task.key_lookup, id.task.added_rtt,
                    id.task.hash_chosen ? id.task.oaep_hash : "", id.processes,
                    id.task.api, id.task.mix_setup);
}

// The setups' conflicts, and then their differences. A field that a source
// lacks conflicts with nothing.
std::pair<bool, int> Distance(const CaseId& ours, const CaseId& theirs) {
  const auto [storage, lookup, rtt, hash, processes, api, mix] = SetupOf(ours);
  const auto [their_storage, their_lookup, their_rtt, their_hash,
              their_processes, their_api, their_mix] = SetupOf(theirs);
  std::pair<bool, int> distance;
  const auto compare = [&](const auto& a, const auto& b, bool may_lack) {
    const std::decay_t<decltype(a)> lacking{};
    distance.first |= a != b && !(may_lack && (a == lacking || b == lacking));
    distance.second += a != b ? 1 : 0;
  };
  compare(storage, their_storage, true);
  compare(lookup, their_lookup, true);
  compare(hash, their_hash, true);
  compare(api, their_api, true);
  compare(mix, their_mix, true);
  compare(rtt, their_rtt, false);
  compare(processes, their_processes, false);
  return distance;
}

// The first source's setup that is most like the curve's. That source's other
// setups are held against its own first, to show what they cost.
const Curve* BaselineOf(const Curve& curve,
                        const std::vector<const Curve*>& peers) {
  const size_t first =
      std::ranges::min(peers, {}, &Curve::source_index)->source_index;
  const Curve* nearest = std::ranges::min(peers, {}, [&](const Curve* peer) {
    return std::tuple(peer->source_index,
                      curve.source_index == first
                          ? std::pair<bool, int>()
                          : Distance(curve.id(), peer->id()),
                      SetupOf(peer->id()));
  });
  return nearest == &curve ? nullptr : nearest;
}

// Among the loads that `other` ran too, or a longer sweep would win. Empty if
// there is none.
Point BestOf(const Curve& curve, const Curve& other) {
  if (!curve.peak_run.empty() &&
      std::ranges::all_of(curve.points, [&](const auto& entry) {
        return other.points.contains(entry.first);
      }))
    return curve.peak_run;
  std::vector<Point> shared;
  for (const auto& [level, point] : curve.points) {
    if (other.points.contains(level)) shared.push_back(point);
  }
  if (shared.empty()) return {};
  std::ranges::stable_sort(shared, std::greater(), &ThroughputOf);
  // This machine's speed wanders, so the highest of several that it computed
  // is the luckiest. The middle one of those near it is not.
  const double least = 0.85 * ThroughputOf(shared.front());
  const size_t near = std::ranges::count_if(
      shared, [&](const Point& point) { return ThroughputOf(point) >= least; });
  return shared.front().front()->details.computes_on_client &&
                 !IsPaced(shared.front())
             ? shared[(near - 1) / 2]
             : shared.front();
}

Peak PeakOf(const Curve& curve, const Curve* baseline) {
  const Point best = BestOf(curve, curve);
  const auto& [level, lightest] = *curve.points.begin();
  Peak peak{best.front()->id, ThroughputOf(best), LatencyOf(lightest)};
  peak.measured_again = !curve.peak_run.empty();
  if (curve.latency_ci95.contains(level))
    peak.lightest_latency_ci95 = curve.latency_ci95.at(level);
  for (const Record* record : lightest)
    peak.latency_is_lower_bound |=
        record->details.Warns(Warning::Code::kOverdue);
  if (baseline == nullptr) return peak;
  const Point shared = BestOf(curve, *baseline);
  peak.ratio = shared.empty() ? Ratio{.baseline = baseline->id(),
                                      .withheld = Withheld::kNoSharedLoad}
                              : RatioOf(shared, BestOf(*baseline, curve));
  peak.ratio->added_time.reset();
  if (baseline->points.contains(level))
    peak.latency = LatencyRatioOf(lightest, baseline->points.at(level));
  return peak;
}

// In the order that they were measured. A search's answer is its capacity.
std::vector<Curve> CurvesOf(const Results& results) {
  const std::vector<SourceEntry>& sources = results.context.sources;
  std::vector<Curve> curves;
  std::map<std::string, size_t> positions;
  for (const Record& record : results.records()) {
    if (record.search != SearchRole::kNone ||
        results.Repetitions(record.name).empty())
      continue;
    const auto [position, is_new] =
        positions.emplace(record.id.SweepName(), curves.size());
    if (is_new)
      curves.emplace_back().source_index =
          std::ranges::find(sources, record.id.source, &SourceEntry::name) -
          sources.begin();
    Curve& curve = curves[position->second];
    const double level = record.id.load.level();
    if (record.aggregate == Aggregate::kCi95 && record.latency.mean)
      curve.latency_ci95[level] = *record.latency.mean;
    curve.points.try_emplace(level, results.Repetitions(record.name));
  }
  for (const Record& record : results.records()) {
    if (record.search == SearchRole::kPeak &&
        positions.contains(record.id.SweepName()) &&
        !IsLonePeakRun(record, results.records()))
      curves[positions[record.id.SweepName()]].peak_run = {&record};
  }
  return curves;
}

}  // namespace

std::string WorkOf(CaseId id) {
  id.source.clear();
  id.processes = 1;
  ForEachDimension([&](const auto& dimension) {
    if (dimension.kind == DimensionKind::kSetup)
      id.task.*dimension.member = dimension.unset();
  });
  id.task.hash_chosen = false;
  id.task.mix_setup.clear();
  return id.SweepName();
}

void CompareSources(Results& results) {
  const std::vector<Curve> curves = CurvesOf(results);
  std::map<std::string, std::vector<const Curve*>> by_work;
  for (const Curve& curve : curves)
    by_work[WorkOf(curve.id())].push_back(&curve);
  for (const Curve& curve : curves) {
    const Curve* baseline = BaselineOf(curve, by_work[WorkOf(curve.id())]);
    results.peaks.push_back(PeakOf(curve, baseline));
    // A step's throughput is its whole request's, so its ratio would be too.
    if (baseline == nullptr || baseline->source_index == curve.source_index ||
        IsStep(curve.id().task))
      continue;
    for (const auto& [level, point] : curve.points) {
      if (baseline->points.contains(level))
        results.comparisons.push_back(
            {point.front()->id, RatioOf(point, baseline->points.at(level))});
    }
  }
}

}  // namespace p11bench
