#include "src/judge/curves.h"

#include <algorithm>

#include "src/base/groups.h"
#include "src/judge/client.h"
#include "src/model/dimensions.h"

namespace p11bench {
namespace {

size_t SourceIndex(const CaseId& id, const Results& results) {
  const std::vector<SourceEntry>& sources = results.context.sources;
  return std::ranges::find(sources, id.source, &SourceEntry::name) -
         sources.begin();
}

}  // namespace

std::vector<Curve> CurvesOf(const Results& results) {
  std::vector<Curve> curves;
  std::map<std::string, size_t> positions;
  Point peak_runs;
  for (const Record& record : results.records()) {
    const Point& all = results.Repetitions(record.name);
    if (all.empty() || all.front() != &record) continue;
    if (record.search == SearchRole::kPeak) {
      peak_runs.push_back(&record);
      continue;
    }
    const auto [position, is_new] =
        positions.emplace(record.id.SweepName(), curves.size());
    if (is_new)
      curves.push_back(
          {record.id, position->first, SourceIndex(record.id, results)});
    Curve& curve = curves[position->second];
    curve.searched |= record.search != SearchRole::kNone;
    (record.search == SearchRole::kStep
         ? curve.steps
         : curve.points)[record.id.load.level()] = Unspoiled(all);
  }
  const std::set<const Record*> lone = LonePeakRuns(peak_runs);
  for (const Record* run : peak_runs) {
    const auto position = positions.find(run->id.SweepName());
    if (position == positions.end() || lone.contains(run)) continue;
    Curve& curve = curves[position->second];
    // It repeated the best of only its own run's loads.
    if (std::ranges::all_of(curve.points, [&](const auto& entry) {
          return entry.second.front()->id.run == run->id.run;
        }))
      curve.peak_run = {run};
  }
  return curves;
}

std::set<const Record*> LonePeakRuns(const Point& rows) {
  std::set<const Record*> lone;
  const Point runs = Filtered(
      rows, [](const Record* row) { return row->search == SearchRole::kPeak; });
  for (const Point& together : GroupBy(runs, [](const Record* row) {
         return std::pair(row->id.run, row->details.turn_set);
       })) {
    if (std::ranges::none_of(together, [&](const Record* row) {
          return row->TookTurnsWith(*together.front()) &&
                 row->id.source != together.front()->id.source;
        }))
      lone.insert(together.begin(), together.end());
  }
  return lone;
}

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

std::pair<bool, int> Distance(const CaseId& ours, const CaseId& theirs,
                              bool one_is_in_process) {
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
  compare(mix, their_mix, true);
  compare(api, their_api, one_is_in_process);
  compare(rtt, their_rtt, one_is_in_process);
  compare(processes, their_processes, false);
  return distance;
}

const CaseId* BaselineOf(const CaseId& ours,
                         const std::vector<const CaseId*>& peers,
                         const Results& results) {
  const CaseId* nearest = std::ranges::min(peers, {}, [&](const CaseId* peer) {
    return std::tuple(
        SourceIndex(*peer, results),
        peer->source == ours.source
            ? std::pair<bool, int>()
            : Distance(ours, *peer,
                       results.SourceNamed(peer->source).in_process),
        SetupOf(*peer));
  });
  return nearest == &ours ? nullptr : nearest;
}

}  // namespace p11bench
