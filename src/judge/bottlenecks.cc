#include "src/judge/bottlenecks.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>

#include "src/base/groups.h"
#include "src/judge/changes.h"
#include "src/judge/metrics.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

// A search's short step stands in where a level has no other rows.
Curve WithSteps(Curve curve) {
  curve.points.merge(curve.steps);
  return curve;
}

const Record& FirstRow(const Curve& curve) {
  return *curve.points.begin()->second.front();
}

bool OftenFails(const Point& point) {
  return AnyRow(point, [](const Details& details) {
    return static_cast<double>(details.window_errors) >
           kOftenFails * static_cast<double>(details.requests);
  });
}

bool IsHeldToQuota(const Point& point) {
  return OftenFails(point) && AnyHad(point, &Conditions::throttled);
}

// Without a limit, a source has given out if twice the load or more got at most
// a quarter more from it, or if it fell behind an offered rate.
Ceiling CeilingOf(const Curve& sweep, const std::vector<Peak>& peaks) {
  Ceiling ceiling;
  for (const auto& [level, point] : sweep.points)
    ceiling.items_per_second =
        std::max(ceiling.items_per_second, ThroughputOf(point));
  for (const auto& [level, point] : sweep.points) {
    const Record& row = *point.front();
    // Where a heavier load got clearly more, this one only had a bad spell.
    if (std::ranges::any_of(sweep.points, [&own = point, own_level = level](
                                              const auto& heavier) {
          return heavier.first > own_level &&
                 kLevelledOff * ThroughputOf(heavier.second) >
                     ThroughputOf(own);
        }))
      continue;
    const bool is_throttled = IsHeldToQuota(point);
    const double at_once = AnyHad(point, &Conditions::queued_for_workers)
                               ? row.details.workers
                               : level;
    const bool is_flat =
        row.id.load.kind == LoadKind::kRate
            ? FallsBehind(point) &&
                  !AnyHad(point, &Conditions::queued_for_workers)
            : !AnyHad(point, &Conditions::held_to_rate) &&
                  std::ranges::any_of(sweep.points, [&](const auto& lighter) {
                    return 2 * lighter.first <= at_once &&
                           ThroughputOf(lighter.second) >=
                               kLevelledOff * ceiling.items_per_second;
                  });
    if (!is_flat && !is_throttled) continue;
    if (AnyRow(point, &Details::is_disturbed) ||
        (AnyHad(point, &Conditions::client_saturated) &&
         !row.details.computes_on_client)) {
      ceiling.is_clients = true;
      continue;
    }
    ceiling.high = ceiling.items_per_second;
    ceiling.is_throttled |= is_throttled;
    ceiling.has_errors |= OftenFails(point);
  }
  ceiling.is_clients &= !ceiling.high;
  // The best of several figures is partly luck, so it may have been measured
  // again.

  for (const Peak& peak : peaks) {
    if (!peak.measured_again || peak.id.SweepName() != sweep.name) continue;
    ceiling.items_per_second = peak.items_per_second;
    if (ceiling.high) ceiling.high = peak.items_per_second;
  }
  return ceiling;
}

Ceiling CeilingOf(const Curve& sweep, const Capacity& capacity) {
  return {
      .items_per_second = capacity.items_per_second,
      .high = capacity.items_per_second_high,
      .is_throttled = capacity.limited_by == LimitedBy::kErrors &&
                      std::ranges::any_of(sweep.points,
                                          [](const auto& entry) {
                                            return IsHeldToQuota(entry.second);
                                          }),
      .has_errors = capacity.limited_by == LimitedBy::kErrors,
      .is_clients = capacity.limited_by == LimitedBy::kClient};
}

GivesOut WhichGivesOut(const Bottleneck& pair) {
  const Ceiling& service = pair.service_ceiling;
  const Ceiling& hsm = pair.hsm_ceiling;
  // A service's errors may be its HSM's, and an HSM's hide what it can carry.
  if (hsm.has_errors || (service.has_errors && !service.is_throttled))
    return GivesOut::kUnclear;
  const double share = pair.takes_two_operations ? 0.5 : 1;
  if (service.high && hsm.items_per_second > 0 &&
      *service.high <= kServiceGivesOut * share * hsm.items_per_second)
    return GivesOut::kService;
  if (!hsm.high) return GivesOut::kUnclear;
  if (service.items_per_second > kServiceOutruns * *hsm.high)
    return GivesOut::kNeither;
  // It may be a quota, or its way to say that the HSM is full.
  if (service.is_throttled) return GivesOut::kUnclear;
  // If no load met the limit on the HSM, none can through the service.
  return service.items_per_second >= kHsmGivesOut * share * *hsm.high
             ? GivesOut::kHsm
             : GivesOut::kUnclear;
}

// Nobody can see which of an HSM's set-ups is the service's, except that it is
// not one that the service outruns.
void NoteWhatDependsOnSetUp(std::span<Bottleneck> of_one_service) {
  for (Bottleneck& one : of_one_service) {
    one.depends_on_setup =
        one.gives_out != GivesOut::kUnclear &&
        std::ranges::any_of(of_one_service, [&](const Bottleneck& other) {
          return other.hsm.source == one.hsm.source && other.slo == one.slo &&
                 other.gives_out != one.gives_out &&
                 other.gives_out != GivesOut::kNeither;
        });
  }
}

void AddBottlenecks(const Curve& service, const Curve& hsm,
                    const Results& results, std::vector<Bottleneck>& all) {
  Bottleneck found{service.id, hsm.id};
  for (const auto& [level, point] : service.points) {
    if (!hsm.points.contains(level)) continue;
    found = {point.front()->id, hsm.points.at(level).front()->id};
    const Point& theirs = hsm.points.at(level);
    // Of two runs, the machine's drift is all that is known.
    const Drift drift =
        found.id.run == found.hsm.run ? Drift() : DriftBetween(0, 0);
    if (const auto latency = LatencyRatioOf(point, theirs, drift))
      found.added_latency = latency->added;
    break;
  }
  found.takes_two_operations =
      FirstRow(service).method.variant.contains("cdiv");
  const auto add = [&](const Ceiling& service_ceiling,
                       const Ceiling& hsm_ceiling) {
    found.service_ceiling = service_ceiling;
    found.hsm_ceiling = hsm_ceiling;
    found.gives_out = WhichGivesOut(found);
    all.push_back(found);
  };
  const size_t before = all.size();
  for (const Capacity& ours : results.capacities) {
    if (ours.id.SweepName() != service.name) continue;
    for (const Capacity& theirs : results.capacities) {
      if (theirs.slo != ours.slo || theirs.id.SweepName() != hsm.name) continue;
      found.slo = ours.slo;
      add(CeilingOf(service, ours), CeilingOf(hsm, theirs));
    }
  }
  if (all.size() == before && !service.searched && !hsm.searched)
    add(CeilingOf(service, results.peaks), CeilingOf(hsm, results.peaks));
}

}  // namespace

std::vector<Bottleneck> FindBottlenecks(const std::vector<Curve>& curves,
                                        const Results& results) {
  std::set<std::string> services;
  std::set<std::string> modules;
  for (const SourceEntry& source : results.context.sources) {
    if (source.is_service) services.insert(source.name);
    // Only a module says whether it is hardware.
    if (source.info.hardware.has_value()) modules.insert(source.name);
  }
  if (services.empty() || modules.empty()) return {};
  const std::vector<Curve> sweeps = Mapped(
      Filtered(curves,
               [](const Curve& curve) { return !IsPart(curve.id.task); }),
      &WithSteps);
  std::multimap<std::string, const Curve*> hsms;
  for (const Curve& sweep : sweeps) {
    if (modules.contains(sweep.id.source))
      hsms.emplace(WorkOf(sweep.id), &sweep);
  }
  std::vector<Bottleneck> all;
  for (const Curve& service : sweeps) {
    const Task& task = service.id.task;
    // A leased key's requests reach neither.
    if (!services.contains(service.id.source) ||
        FirstRow(service).details.computes_on_client)
      continue;
    const size_t before = all.size();
    for (auto [hsm, end] = hsms.equal_range(WorkOf(service.id)); hsm != end;
         ++hsm) {
      const Task& other = hsm->second->id.task;
      if (other.added_rtt == task.added_rtt &&
          other.oaep_hash == task.oaep_hash)
        AddBottlenecks(service, *hsm->second, results, all);
    }
    NoteWhatDependsOnSetUp(std::span(all).subspan(before));
  }
  return all;
}

}  // namespace p11bench
