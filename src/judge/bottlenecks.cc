#include "src/judge/bottlenecks.h"

#include <algorithm>
#include <map>
#include <string>

#include "src/judge/metrics.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

// A search's short step stands in where a level has no other rows.
std::map<double, Point> WithSteps(const Curve& curve) {
  std::map<double, Point> points = curve.points;
  points.insert(curve.steps.begin(), curve.steps.end());
  return points;
}

// The rows of `own` from while `other` was loaded too. Empty if it never was.
Point RowsBeside(const CaseId& own, const CaseId& other,
                 const Results& results) {
  for (const Point& rows : results.CasesOf(UsersOf(own).SweepName())) {
    if (rows.front()->beside ==
            results.SourceNamed(other.source).name_in_run() &&
        own.run == other.run && !Fails(rows))
      return rows;
  }
  return {};
}

Ceiling CeilingOf(const Saturation& saturation) {
  const double high = saturation.interval ? saturation.interval->high
                                          : saturation.items_per_second;
  return {saturation.items_per_second,
          saturation.is_lower_bound() ? std::nullopt : std::optional(high),
          saturation};
}

// A caller who has to wait shows that the service keeps the HSM busy. The HSM
// was full unless what the caller got came on top of what the service kept.
GivesOut ByDirectCaller(double slowdown, const Point& caller,
                        const Point& service_beside, const Saturation& service,
                        const Saturation& hsm) {
  const double room =
      ThroughputOf(caller) / hsm.items_per_second -
      (1 - ThroughputOf(service_beside) / service.items_per_second);
  if (slowdown < kCallerIsFree || (!hsm.is_lower_bound() && room >= kRoomLeft))
    return GivesOut::kService;
  return slowdown >= kCallerWaits ? GivesOut::kHsm : GivesOut::kUnclear;
}

void FindWhichGivesOut(const Saturation& service, const CaseId& called,
                       const Saturation& hsm, const Results& results,
                       Bottleneck& pair) {
  pair.service_held_back = service.rows.empty()       ? HeldBack::kErrors
                           : service.is_lower_bound() ? service.held_back
                                                      : HeldBack::kNo;
  const Point caller = RowsBeside(called, pair.id, results);
  const Point service_beside = RowsBeside(pair.id, called, results);
  const Point& alone = results.Repetitions(
      Trial{.id = UsersOf(called), .search = SearchRole::kPeakStep}.Name());
  if (!caller.empty() && !service_beside.empty() && !alone.empty() &&
      !service.is_lower_bound() && !hsm.rows.empty()) {
    // Medians, which a rare slow answer does not move.
    pair.caller_alone = AtRank(LatenciesOf(alone), 50);
    pair.caller_beside = AtRank(LatenciesOf(caller), 50);
    pair.gives_out = ByDirectCaller(*pair.caller_beside / *pair.caller_alone,
                                    caller, service_beside, service, hsm);
  }
  if (pair.gives_out != GivesOut::kHsm && !hsm.is_lower_bound() &&
      service.held_back != HeldBack::kTransient &&
      service.items_per_second > kServiceOutruns * hsm.items_per_second)
    pair.gives_out = GivesOut::kNeither;
}

// At the lightest load that both ran.
Bottleneck PairOf(const Curve& service, const Curve& hsm) {
  const std::map<double, Point> of_hsm = WithSteps(hsm);
  for (const auto& [level, ours] : WithSteps(service)) {
    if (!of_hsm.contains(level)) continue;
    const Point& theirs = of_hsm.at(level);
    Bottleneck pair{ours.front()->id, theirs.front()->id};
    // Of two runs, the machine's drift is all that is known.
    const Drift drift =
        pair.id.run == pair.hsm.run ? Drift() : DriftBetween(0, 0);
    if (const auto latency = LatencyRatioOf(ours, theirs, drift))
      pair.added_latency = latency->added;
    return pair;
  }
  return {service.id, hsm.id};
}

}  // namespace

std::vector<std::pair<const Curve*, const Curve*>> ServicesAndHsms(
    const std::vector<Curve>& curves, const Results& results) {
  std::multimap<std::string, const Curve*> hsms;
  for (const Curve& curve : curves) {
    // Only a module says whether it is hardware.
    if (results.SourceNamed(curve.id.source).info.hardware.has_value())
      hsms.emplace(WorkOf(curve.id), &curve);
  }
  std::vector<std::pair<const Curve*, const Curve*>> pairs;
  for (const Curve& service : curves) {
    const Task& task = service.id.task;
    // A leased key's requests reach neither.
    if (!results.SourceNamed(service.id.source).is_service || IsPart(task) ||
        WithSteps(service).begin()->second.front()->details.computes_on_client)
      continue;
    for (auto [hsm, end] = hsms.equal_range(WorkOf(service.id)); hsm != end;
         ++hsm) {
      const Task& other = hsm->second->id.task;
      if (other.added_rtt == task.added_rtt &&
          other.oaep_hash == task.oaep_hash)
        pairs.emplace_back(&service, hsm->second);
    }
  }
  return pairs;
}

std::vector<Bottleneck> FindBottlenecks(const std::vector<Curve>& curves,
                                        const Saturations& saturations,
                                        const Results& results) {
  std::vector<Bottleneck> all;
  std::map<std::pair<const Curve*, std::string>, const Curve*> callers;
  for (const auto& [service, hsm] : ServicesAndHsms(curves, results)) {
    const Saturation& of_service = saturations.at(service->name);
    const Saturation& of_hsm = saturations.at(hsm->name);
    Bottleneck pair = PairOf(*service, *hsm);
    // The HSM's first set-up had the direct caller, and answers for the others.
    const Curve* called =
        callers.try_emplace({service, hsm->id.source}, hsm).first->second;
    FindWhichGivesOut(of_service, called->id, saturations.at(called->name),
                      results, pair);
    const size_t before = all.size();
    for (const Capacity& ours : results.capacities) {
      if (ours.id.SweepName() != service->name) continue;
      for (const Capacity& theirs : results.capacities) {
        if (theirs.slo != ours.slo || theirs.id.SweepName() != hsm->name)
          continue;
        pair.slo = ours.slo;
        pair.service_ceiling = {ours.items_per_second,
                                ours.items_per_second_high};
        pair.hsm_ceiling = {theirs.items_per_second,
                            theirs.items_per_second_high};
        all.push_back(pair);
      }
    }
    if (all.size() > before || service->searched || hsm->searched) continue;
    pair.service_ceiling = CeilingOf(of_service);
    pair.hsm_ceiling = CeilingOf(of_hsm);
    all.push_back(pair);
  }
  return all;
}

}  // namespace p11bench
