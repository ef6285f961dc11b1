#include "src/analysis/comparisons.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "src/analysis/client.h"

namespace p11bench {
namespace {

// One case, with its repetitions averaged.
struct Point {
  const Record* record = nullptr;  // The first.
  double items_per_second = 0;
  double latency = 0;
  double requests = 0;
  double unfinished = 0;
  std::optional<double> latency_ci999;
  bool overdue = false;
  bool client_busy = false;
  bool client_paused = false;
};

// What was measured of one sweep, by level.
struct Curve {
  const CaseId& id() const { return points.begin()->second.record->id; }

  size_t source_index = 0;
  std::map<double, Point> points;
};

// What may differ between two sweeps that are compared, with defaults first.
auto SetupOf(const CaseId& id) {
  return std::tuple(id.task.key_storage, id.task.key_lookup, id.task.added_rtt,
                    id.task.hash_chosen ? id.task.oaep_hash : "", id.processes);
}

// What must agree.
std::string WorkOf(CaseId id) {
  id.source.clear();
  id.processes = 1;
  id.task.key_storage = KeyStorage::kNone;
  id.task.key_lookup = KeyLookup::kNone;
  id.task.added_rtt = 0;
  id.task.hash_chosen = false;
  return id.SweepName();
}

// The setups' conflicts, and then their differences. A field that a source
// lacks conflicts with nothing.
std::pair<bool, int> Distance(const CaseId& ours, const CaseId& theirs) {
  const auto [storage, lookup, rtt, hash, processes] = SetupOf(ours);
  const auto [their_storage, their_lookup, their_rtt, their_hash,
              their_processes] = SetupOf(theirs);
  std::pair<bool, int> distance;
  const auto compare = [&](const auto& a, const auto& b, bool may_lack) {
    const std::decay_t<decltype(a)> lacking{};
    distance.first |= a != b && !(may_lack && (a == lacking || b == lacking));
    distance.second += a != b ? 1 : 0;
  };
  compare(storage, their_storage, true);
  compare(lookup, their_lookup, true);
  compare(hash, their_hash, true);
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

// True if the load, and not the source, set the throughput.
bool IsPaced(const Point& point) {
  constexpr double kBacklogShare = 0.02;
  const Load& load = point.record->id.load;
  return load.kind == LoadKind::kRate
             ? point.unfinished <= kBacklogShare * point.requests
             : ToMicros(load.think) > point.latency;
}

Ratio RatioOf(const Point& ours, const Point& theirs) {
  Ratio ratio{theirs.record->id};
  const auto& their_variant = theirs.record->method.variant;
  for (const auto& [key, value] : ours.record->method.variant)
    ratio.variants_differ |=
        their_variant.contains(key) && their_variant.at(key) != value;
  ratio.client_busy = ours.client_busy || theirs.client_busy;
  if (ours.client_paused || theirs.client_paused) {
    ratio.withheld = Withheld::kClientPaused;
  } else if (IsPaced(ours) || IsPaced(theirs)) {
    ratio.withheld = Withheld::kPaced;
  } else {
    ratio.value = ours.items_per_second / theirs.items_per_second;
  }
  return ratio;
}

// Among the loads that `other` ran too, or a longer sweep would win.
const Point* BestOf(const Curve& curve, const Curve& other) {
  const Point* best = nullptr;
  for (const auto& [level, point] : curve.points) {
    if (other.points.contains(level) &&
        (best == nullptr || point.items_per_second > best->items_per_second))
      best = &point;
  }
  return best;
}

Peak PeakOf(const Curve& curve, const Curve* baseline) {
  const Point& best = *BestOf(curve, curve);
  const auto& [level, lightest] = *curve.points.begin();
  Peak peak{best.record->id, best.items_per_second, lightest.latency,
            lightest.latency_ci999, lightest.overdue};
  if (baseline == nullptr) return peak;
  const Point* shared = BestOf(curve, *baseline);
  peak.ratio = shared != nullptr ? RatioOf(*shared, *BestOf(*baseline, curve))
                                 : Ratio{.baseline = baseline->id(),
                                         .withheld = Withheld::kNoSharedLoad};
  // Under a rate, latency depends on how near each source is to its limit.
  if (!baseline->points.contains(level) ||
      curve.id().load.kind == LoadKind::kRate)
    return peak;
  const Point& theirs = baseline->points.at(level);
  if (!lightest.overdue && !theirs.overdue && !lightest.client_paused &&
      !theirs.client_paused)
    peak.latency_ratio = lightest.latency / theirs.latency;
  return peak;
}

// In the order that they were measured. A search's answer is its capacity.
std::vector<Curve> CurvesOf(const Results& results) {
  const std::vector<SourceEntry>& sources = results.context.sources;
  std::vector<Curve> curves;
  std::map<std::string, size_t> positions;
  for (const Record& record : results.records()) {
    const auto count =
        static_cast<double>(results.Repetitions(record.name).size());
    if (record.search != SearchRole::kNone || count == 0) continue;
    const auto [position, is_new] =
        positions.emplace(record.id.SweepName(), curves.size());
    if (is_new)
      curves.emplace_back().source_index =
          std::ranges::find(sources, record.id.source, &SourceEntry::name) -
          sources.begin();
    Point& point = curves[position->second].points[record.id.load.level()];
    point.record = results.Repetitions(record.name).front();
    if (record.aggregate == Aggregate::kCi999)
      point.latency_ci999 = record.latency.mean;
    if (record.is_aggregate()) continue;
    point.items_per_second += record.items_per_second / count;
    point.latency += record.latency.mean.value_or(0) / count;
    point.requests += static_cast<double>(record.details.requests);
    point.overdue |= record.details.Warns(Warning::Code::kOverdue);
    point.client_busy |= record.details.Warns(Warning::Code::kClientBusy);
    point.client_paused |= WasMuchPaused(record.details);
    point.unfinished += static_cast<double>(record.details.unfinished);
  }
  return curves;
}

}  // namespace

void CompareSources(Results& results) {
  const std::vector<Curve> curves = CurvesOf(results);
  std::map<std::string, std::vector<const Curve*>> by_work;
  for (const Curve& curve : curves)
    by_work[WorkOf(curve.id())].push_back(&curve);
  for (const Curve& curve : curves) {
    const Curve* baseline = BaselineOf(curve, by_work[WorkOf(curve.id())]);
    results.peaks.push_back(PeakOf(curve, baseline));
    if (baseline == nullptr || baseline->source_index == curve.source_index)
      continue;
    for (const auto& [level, point] : curve.points) {
      if (baseline->points.contains(level))
        results.comparisons.push_back(
            {point.record->id, RatioOf(point, baseline->points.at(level))});
    }
  }
}

}  // namespace p11bench
