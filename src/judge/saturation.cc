#include "src/judge/saturation.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "src/base/groups.h"
#include "src/judge/changes.h"
#include "src/judge/client.h"
#include "src/judge/metrics.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

bool IsOwnRow(const Point& point) {
  const SearchRole role = point.front()->search;
  return role == SearchRole::kNone || role == SearchRole::kConfirm;
}

double WindowOf(const Point& point) { return point.front()->details.window; }

bool FillsCores(const Point& point) {
  const Details& details = point.front()->details;
  return details.computes_on_client &&
         details.cpu_utilization >= kSaturatedUtilization;
}

// Unspent credit and untimed upkeep both flatter a burst. A source that may
// have credit is also flattered by turns, and by a window in which it ran out.
bool IsSustained(const Point& point) {
  const Record& row = *point.front();
  const Details& details = row.details;
  if (row.id.load.kind == LoadKind::kBurst)
    return details.computes_on_client &&
           details.upkeep_calls.value_or(0) < kNotableUpkeep;
  return details.computes_on_client ||
         (details.turns == 0 && details.steadiness != Steadiness::kUnsettled);
}

void TakeFigure(const Point& rows, Saturation& saturation) {
  saturation.rows = rows;
  saturation.items_per_second = ThroughputOf(rows);
  saturation.interval = ThroughputInterval(rows);
}

// With a long queue at a device, a busy client still keeps it full.
bool ClientLimits(const Point& rows, bool queues_long) {
  const bool computes = rows.front()->details.computes_on_client;
  return AnyRow(rows, &WasMuchPaused) ||
         (!computes && AnyHad(rows, &Conditions::client_saturated)) ||
         ((computes || !queues_long) && AnyHad(rows, &Conditions::client_busy));
}

Saturation FromLadder(const Ladder& ladder, bool has_max_rate) {
  const Reading& peak = Fastest(ladder.holds());
  if (peak.rate == 0) return {};
  Saturation saturation{
      .cycle = ladder.cycle(),
      .threads_needed = static_cast<int64_t>(ladder.UsersNeeded(peak))};
  TakeFigure(peak.rows, saturation);
  for (const auto& [level, reading] : ladder.all()) {
    if (level < peak.level || reading.rate == 0) continue;
    saturation.threads_that_queue = static_cast<int64_t>(level);
    if (ladder.Queueing(reading) >= std::sqrt(kQueuesLong)) break;
  }
  const auto any = [&](auto holds) {
    return std::ranges::any_of(
        ladder.all(), [&](const auto& entry) { return holds(entry.second); });
  };
  if (ClientLimits(peak.rows, ladder.Queueing(peak) >= kQueuesLong)) {
    saturation.limited_by = LimitedBy::kClient;
  } else if (AnyHad(peak.rows, &Conditions::held_to_rate)) {
    saturation.held_back = has_max_rate ? HeldBack::kMaxRate : HeldBack::kPaced;
  } else if (any([](const Reading& each) { return FillsCores(each.rows); })) {
    saturation.limited_by = LimitedBy::kCpu;
  } else if (ladder.LevelsOffAt(peak) && OutagesOf(peak.rows) == 0) {
    saturation.limited_by = LimitedBy::kDevice;
  } else if (any([](const Reading& each) { return each.rate == 0; })) {
    saturation.held_back = HeldBack::kErrors;
  }
  return saturation;
}

Saturation FromOwnRows(const std::vector<Point>& own) {
  if (own.empty()) return {};
  Saturation saturation;
  TakeFigure(std::ranges::max(own, {}, &ThroughputOf), saturation);
  const Record& row = *saturation.rows.front();
  saturation.cycle = std::ranges::min(Mapped(
                         own,
                         [](const Point& each) {
                           return each.front()->service.mean.value_or(0) +
                                  each.front()->details.upkeep_time.value_or(0);
                         })) /
                     1e6;
  const bool is_paced = IsPaced(saturation.rows);
  // Otherwise most of its threads may only have queued.
  if (is_paced || row.id.load.level() == 1)
    saturation.threads_needed = std::max<int64_t>(
        1, static_cast<int64_t>(
               std::ceil(kNearThePeak * saturation.in_service())));
  if (!IsSustained(saturation.rows) &&
      (row.id.load.kind == LoadKind::kBurst || !is_paced)) {
    saturation.held_back = HeldBack::kTransient;
  } else if (is_paced) {
    if (!row.details.conditions.held_to_rate)
      saturation.held_back = HeldBack::kPaced;
  } else if (ClientLimits(saturation.rows, /*queues_long=*/false)) {
    saturation.limited_by = LimitedBy::kClient;
  }
  return saturation;
}

// A part's peak is its share of the whole's, and has the same limit.
void FollowWhole(const Saturation& whole, const Task& task,
                 const Results& results, Saturation& part) {
  if (whole.rows.empty()) return;
  Trial trial{.id = whole.rows.front()->id,
              .search = whole.rows.front()->search};
  trial.id.task = task;
  const Point& rows = results.Repetitions(trial.Name());
  if (rows.empty()) return;
  part = whole;
  part.two_processes.clear();
  TakeFigure(rows, part);
}

}  // namespace

bool GotMore(const Saturation& checked) {
  const Reading shared = ReadingOf(checked.two_processes);
  const Reading alone = ReadingOf(checked.rows);
  return shared.rate > alone.rate * (1 + kProcessGain +
                                     std::hypot(shared.doubt, alone.doubt));
}

Saturation MeasuredSaturationOf(const CaseId& sweep, const Results& results) {
  using enum SearchRole;
  // A part's throughput follows from its whole's.
  if (IsPart(sweep.task)) return {};
  // A search with no limit has these loads as its own steps and runs.
  for (const auto& [step, hold] :
       {std::pair{kPeakStep, kPeak}, {kStep, kConfirm}}) {
    const Ladder ladder(UsersOf(sweep), step, hold, results);
    if (!ladder.steps().empty() && !ladder.holds().empty())
      return FromLadder(ladder, sweep.load.max_rate > 0);
  }
  return {};
}

Saturation SaturationOf(const CaseId& sweep, const Results& results) {
  const std::vector<Point> own = Filtered(
      Mapped(results.CasesOf(sweep.SweepName()), &Unspoiled),
      [](const Point& each) { return IsOwnRow(each) && !Fails(each); });
  Saturation saturation = MeasuredSaturationOf(sweep, results);
  if (saturation.rows.empty()) saturation = FromOwnRows(own);
  if (saturation.rows.empty()) return saturation;
  // A device's row may have run on credit, so its load was held again.
  for (const Point& point : own) {
    if ((saturation.is_lower_bound() ||
         point.front()->details.computes_on_client) &&
        IsSustained(point) && WindowOf(point) >= WindowOf(saturation.rows) &&
        ReadingOf(point).IsClearlyAbove(ReadingOf(saturation.rows)))
      TakeFigure(point, saturation);
  }
  for (const Point& point : results.CasesOf(UsersOf(sweep).SweepName())) {
    if (point.front()->search == SearchRole::kTwoProcesses)
      saturation.two_processes = {point.back()};
  }
  const HeldBack trouble = TroubleOf(saturation.rows);
  const bool is_of_task =
      trouble == HeldBack::kKeyLookup || trouble == HeldBack::kUpkeep;
  if (saturation.held_back == HeldBack::kNo)
    saturation.held_back =
        !saturation.is_lower_bound() ? (is_of_task ? trouble : HeldBack::kNo)
        : trouble == HeldBack::kNo || is_of_task ? HeldBack::kNotFilled
                                                 : trouble;
  return saturation;
}

Saturations SaturationsOf(const std::vector<Curve>& curves,
                          const Results& results) {
  Saturations all;
  std::map<std::string, double> let_through;  // By one process, by source.
  std::set<std::string> checked;
  for (const Curve& curve : curves) {
    const Saturation& own = all[curve.name] = SaturationOf(curve.id, results);
    if (own.two_processes.empty() || IsPart(curve.id.task)) continue;
    // A brief gain may have come from credit, and the run ended before a retry.
    const Details& shared = own.two_processes.front()->details;
    if (GotMore(own) && shared.repetition == 0 &&
        2 * shared.window < WindowOf(own.rows))
      continue;
    if (GotMore(own)) let_through[curve.id.source] = own.in_service();
    // A pace may have kept the two from getting more.
    if (GotMore(own) || !AnyHad(own.two_processes, &Conditions::held_to_rate))
      checked.insert(curve.id.source);
  }

  for (const Curve& curve : curves) {
    Saturation& own = all[curve.name];

    if (own.limited_by != LimitedBy::kDevice) continue;
    own.may_be_library = !checked.contains(curve.id.source) &&
                         !results.SourceNamed(curve.id.source).is_service &&
                         !own.rows.front()->details.computes_on_client;
    const auto most = let_through.find(curve.id.source);
    if (most == let_through.end() ||
        own.in_service() < kAsManyInService * most->second)
      continue;
    own.limited_by = LimitedBy::kProcess;
    own.held_back = HeldBack::kProcess;
  }
  for (const Curve& curve : curves) {
    for (const Part& part : PartsOf(curve.id.task)) {
      CaseId id = curve.id;
      id.task = part.task;
      if (all.contains(id.SweepName()))
        FollowWhole(all[curve.name], part.task, results, all[id.SweepName()]);
    }
  }
  return all;
}

HeldBack TroubleOf(const Point& point) {
  using enum HeldBack;
  const Record& row = *point.front();
  if (AnyHad(point, &Conditions::client_saturated) &&
      !row.details.computes_on_client)
    return kClientSaturated;
  if (AnyHad(point, &Conditions::client_busy)) return kClientBusy;
  if (AnyRow(point, &Details::is_disturbed)) return kClientPaused;
  if (AnyHad(point, &Conditions::held_to_rate)) return kMaxRate;
  if (OutagesOf(point) > 0) return kOutage;
  if (static_cast<double>(row.details.window_errors) >
      kOftenFails * static_cast<double>(row.details.requests))
    return kErrors;
  if (row.details.worker_limit != WorkerLimit::kNone &&
      row.details.worker_limit != WorkerLimit::kCores)
    return kFewWorkers;
  if (row.id.task.finds_key()) return kKeyLookup;
  return row.details.upkeep_calls >= kNotableUpkeep ? kUpkeep : kNo;
}

double RateShownBy(const Point& point) {
  return MeanOf(Mapped(point, [](const Record* row) {
    const Details& details = row->details;
    const Load& load = row->id.load;
    const auto requests = static_cast<double>(details.requests);
    const Times& latency = row->latency;
    const double spread = latency.p90.value_or(latency.max.value_or(0)) -
                          latency.min.value_or(latency.mean.value_or(0));
    // An overload of some share lengthens the wait by that share of the time.
    const double growth = spread / details.window;
    if (load.kind == LoadKind::kRate && growth <= kBacklogShare &&
        !details.backlog_wanders)
      return load.rate * requests /
             (requests + static_cast<double>(details.window_errors));
    // Otherwise there is only its count, which may be a lucky one.
    const double irregularity =
        load.kind == LoadKind::kRate
            ? 1
            : std::min(1.0, spread / latency.mean.value_or(1) *
                                std::sqrt(load.level()));
    return row->items_per_second /
           (1 + kChangeDeviations * irregularity / std::sqrt(requests));
  }));
}

}  // namespace p11bench
