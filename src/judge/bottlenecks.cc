#include "src/judge/bottlenecks.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "src/judge/comparisons.h"
#include "src/judge/ratios.h"
#include "src/judge/steadiness.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

// The repetitions of each level of one sweep. A search's short step stands in
// where a level has no others.
struct Levels {
  const Record& first() const { return *points.begin()->second.front(); }
  const CaseId& id() const { return first().id; }

  std::map<double, Point> points;
  bool searched = false;
};

std::vector<Levels> WholeSweepsOf(const Results& results) {
  std::vector<Levels> sweeps;
  std::map<std::string, size_t> positions;
  for (const Record& record : results.records()) {
    const Task& task = record.id.task;
    const bool is_part =
        task.weight > 0 || (task.operation != kWholeMix &&
                            !FindAlgorithm(task.algorithm)->parts.empty());
    if (is_part || record.is_aggregate() || record.search == SearchRole::kPeak)
      continue;
    const auto [position, is_new] =
        positions.emplace(record.id.SweepName(), sweeps.size());
    Levels& sweep = is_new ? sweeps.emplace_back() : sweeps[position->second];
    sweep.searched |= record.search != SearchRole::kNone;
    Point& point = sweep.points[record.id.load.level()];
    if (!point.empty() && point.front()->search == SearchRole::kStep)
      point.clear();
    if (point.empty() || record.search != SearchRole::kStep)
      point.push_back(&record);
  }
  return sweeps;
}

bool AnyWarns(const Point& point, std::initializer_list<Warning::Code> codes) {
  return std::ranges::any_of(point, [&](const Record* record) {
    return std::ranges::any_of(
        codes, [&](Warning::Code code) { return record->details.Warns(code); });
  });
}

// One failure among thousands holds nothing down.
bool OftenFails(const Point& point) {
  return std::ranges::any_of(point, [](const Record* record) {
    return 100 * record->details.window_errors > record->details.requests;
  });
}

bool IsHeldToQuota(const Point& point) {
  return OftenFails(point) && AnyWarns(point, {Warning::Code::kThrottled});
}

bool FallsBehind(const Point& point) {
  return std::ranges::any_of(point, [](const Record* record) {
    return SteadinessOf(*record) == Steadiness::kFallingBehind;
  });
}

// Without a limit, a source has given out if twice the load or more got at most
// a quarter more from it, or if it fell behind an offered rate.
Ceiling CeilingOf(const Levels& sweep, const std::vector<Peak>& peaks) {
  using enum Warning::Code;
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
                 0.8 * ThroughputOf(heavier.second) > ThroughputOf(own);
        }))
      continue;
    const bool is_throttled = IsHeldToQuota(point);
    const double at_once =
        AnyWarns(point, {kFewerWorkers}) ? row.details.workers : level;
    const bool is_flat =
        row.id.load.kind == LoadKind::kRate
            ? FallsBehind(point) && !AnyWarns(point, {kFewerWorkers})
            : !AnyWarns(point, {kHeldToRate}) &&
                  std::ranges::any_of(sweep.points, [&](const auto& lighter) {
                    return 2 * lighter.first <= at_once &&
                           ThroughputOf(lighter.second) >=
                               0.8 * ceiling.items_per_second;
                  });
    if (!is_flat && !is_throttled) continue;
    if (AnyWarns(point, {kClientBusy, kClientPaused}) ||
        (AnyWarns(point, {kClientSaturated}) &&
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
  const std::string name = sweep.id().SweepName();
  for (const Peak& peak : peaks) {
    if (!peak.measured_again || peak.id.SweepName() != name) continue;
    ceiling.items_per_second = peak.items_per_second;
    if (ceiling.high) ceiling.high = peak.items_per_second;
  }
  return ceiling;
}

Ceiling CeilingOf(const Levels& sweep, const Capacity& capacity) {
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

std::optional<Estimate> AddedLatency(const Point& service, const Point& hsm) {
  if (const std::optional<LatencyRatio> latency = LatencyRatioOf(service, hsm);
      latency && latency->added)
    return latency->added;
  for (const Point* point : {&service, &hsm}) {
    if (AnyWarns(*point,
                 {Warning::Code::kOverdue, Warning::Code::kClientPaused}) ||
        FallsBehind(*point))
      return std::nullopt;
  }
  return Estimate{LatencyOf(service) - LatencyOf(hsm)};
}

GivesOut WhichGivesOut(const Bottleneck& pair) {
  const Ceiling& service = pair.service_ceiling;
  const Ceiling& hsm = pair.hsm_ceiling;
  // A service's errors may be its HSM's, and an HSM's hide what it can carry.
  if (hsm.has_errors || (service.has_errors && !service.is_throttled))
    return GivesOut::kUnclear;
  const double share = pair.takes_two_operations ? 0.5 : 1;
  if (service.high && hsm.items_per_second > 0 &&
      *service.high <= 0.75 * share * hsm.items_per_second)
    return GivesOut::kService;
  if (!hsm.high) return GivesOut::kUnclear;
  if (service.items_per_second > 1.25 * *hsm.high) return GivesOut::kNeither;
  // It may be a quota, or its way to say that the HSM is full.
  if (service.is_throttled) return GivesOut::kUnclear;
  // If no load met the limit on the HSM, none can through the service.
  return service.items_per_second >= 0.85 * share * *hsm.high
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

void AddBottlenecks(const Levels& service, const Levels& hsm,
                    const Results& results, std::vector<Bottleneck>& all) {
  Bottleneck found{service.id(), hsm.id()};
  for (const auto& [level, point] : service.points) {
    if (!hsm.points.contains(level)) continue;
    found = {point.front()->id, hsm.points.at(level).front()->id};
    found.added_latency = AddedLatency(point, hsm.points.at(level));
    break;
  }
  found.takes_two_operations = service.first().method.variant.contains("cdiv");
  const auto add = [&](const Ceiling& service_ceiling,
                       const Ceiling& hsm_ceiling) {
    found.service_ceiling = service_ceiling;
    found.hsm_ceiling = hsm_ceiling;
    found.gives_out = WhichGivesOut(found);
    all.push_back(found);
  };
  const size_t before = all.size();
  const std::string service_name = service.id().SweepName();
  const std::string hsm_name = hsm.id().SweepName();
  for (const Capacity& ours : results.capacities) {
    if (ours.id.SweepName() != service_name) continue;
    for (const Capacity& theirs : results.capacities) {
      if (theirs.slo != ours.slo || theirs.id.SweepName() != hsm_name) continue;
      found.slo = ours.slo;
      add(CeilingOf(service, ours), CeilingOf(hsm, theirs));
    }
  }
  if (all.size() == before && !service.searched && !hsm.searched)
    add(CeilingOf(service, results.peaks), CeilingOf(hsm, results.peaks));
}

}  // namespace

std::vector<Bottleneck> FindBottlenecks(const Results& results) {
  std::set<std::string> services;
  std::set<std::string> modules;
  for (const SourceEntry& source : results.context.sources) {
    if (source.is_service) services.insert(source.name);
    // Only a module says whether it is hardware.
    if (source.info.hardware.has_value()) modules.insert(source.name);
  }
  if (services.empty() || modules.empty()) return {};
  const std::vector<Levels> sweeps = WholeSweepsOf(results);
  std::multimap<std::string, const Levels*> hsms;
  for (const Levels& sweep : sweeps) {
    if (modules.contains(sweep.id().source))
      hsms.emplace(WorkOf(sweep.id()), &sweep);
  }
  std::vector<Bottleneck> all;
  for (const Levels& service : sweeps) {
    const Task& task = service.id().task;
    // A leased key's requests reach neither.
    if (!services.contains(service.id().source) ||
        service.first().details.computes_on_client)
      continue;
    const size_t before = all.size();
    for (auto [hsm, end] = hsms.equal_range(WorkOf(service.id())); hsm != end;
         ++hsm) {
      const Task& other = hsm->second->id().task;
      if (other.added_rtt == task.added_rtt &&
          other.oaep_hash == task.oaep_hash)
        AddBottlenecks(service, *hsm->second, results, all);
    }
    NoteWhatDependsOnSetUp(std::span(all).subspan(before));
  }
  return all;
}

}  // namespace p11bench
