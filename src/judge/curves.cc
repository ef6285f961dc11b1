#include "src/judge/curves.h"

#include <algorithm>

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

  for (const Record& record : results.records()) {
    const Point& all = results.Repetitions(record.name);
    if (all.empty() || all.front() != &record || IsPeakRun(record.search))
      continue;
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
  return curves;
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
