#include "src/judge/judge.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/bottlenecks.h"
#include "src/judge/capacity.h"
#include "src/judge/changes.h"
#include "src/judge/diagnosis.h"
#include "src/judge/limits.h"
#include "src/judge/metrics.h"
#include "src/judge/peaks.h"
#include "src/judge/ratios.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// By the name of their sweep.
using Failures = std::multimap<std::string, const Absence*>;

// From the rows alone. A search's step is too short to pass, but one that
// failed beyond doubt still shows what the source cannot carry.
Capacity Afresh(const Curve& curve, const Slo& slo, const Goals& goals,
                const Failures& failures, const Results& results) {
  std::map<double, JudgedLoad> loads;
  for (const auto& [level, step] : curve.steps) {
    const JudgedLoad load =
        JudgeLoad(level, EvidenceOf(results, step.front()->name), slo);
    if (load.decisive) loads[level] = load;
  }
  std::map<double, std::string> names;
  for (auto [failure, end] = failures.equal_range(curve.name); failure != end;
       ++failure)
    names[failure->second->id.load.level()] = failure->second->name;
  for (const auto& [level, point] : curve.points)
    names[level] = point.front()->name;
  for (const auto& [level, name] : names)
    loads[level] = JudgeLoad(level, EvidenceOf(results, name), slo);

  Capacity capacity =
      BestOf(Mapped(loads, [](const auto& entry) { return entry.second; }),
             curve.id.load.kind);
  capacity = WithGoals(
      capacity, {.base = curve.id, .levels = {}, .slos = {}, .goals = goals},
      slo);
  if (curve.searched)
    capacity.remarks.insert(capacity.remarks.begin(), Remark::kNotSearched);
  return WithCircumstances(capacity, results);
}

// The load that gave its throughput. Empty if the results lack it.
Point RowsOf(const Capacity& capacity, const Curve& curve) {
  Point nearest;
  const auto gap = [&](const Point& point) {
    return std::abs(ThroughputOf(point) - capacity.items_per_second);
  };
  for (const auto& [level, point] : curve.points) {
    const bool gave_it = capacity.searched ? level == capacity.max_level
                                           : level <= capacity.max_level;
    if (capacity.met && gave_it &&
        (nearest.empty() || gap(point) < gap(nearest)))
      nearest = point;
  }
  return nearest;
}

// Version 0.1.0 passed loads that were not steady.
bool RestsOnUnsteadyLoad(const Capacity& capacity, const Curve& curve) {
  return std::ranges::any_of(curve.points, [&](const auto& entry) {
    return (entry.first == capacity.max_level ||
            entry.second == RowsOf(capacity, curve)) &&
           capacity.met && AnyRow(entry.second, [](const Details& details) {
             return !details.checked_outputs &&
                    details.steadiness > Steadiness::kSteady;
           });
  });
}

bool FellBehindAt(double level, const Curve& curve) {
  for (const auto* loads : {&curve.points, &curve.steps}) {
    if (loads->contains(level)) return FallsBehind(loads->at(level));
  }
  return false;
}

void TieToRows(const Curve& curve, const Saturation& saturation,
               Capacity& capacity) {
  capacity.fell_behind =
      capacity.failed_level && FellBehindAt(*capacity.failed_level, curve);
  capacity.rows = RowsOf(capacity, curve);
  if (capacity.rows.empty()) return HoldToSaturation(saturation, capacity);
  capacity.rate_shown = RateShownBy(capacity.rows);
  for (const auto& [level, verdict] : capacity.loads) {
    if (verdict == Verdict::kMet && curve.points.contains(level))
      capacity.rate_shown =
          std::max(*capacity.rate_shown, RateShownBy(curve.points.at(level)));
  }
  HoldToSaturation(saturation, capacity);
  capacity.held_back =
      TroubleOf(capacity.rows) != HeldBack::kNo      ? TroubleOf(capacity.rows)
      : capacity.limited_by == LimitedBy::kClient    ? HeldBack::kSearchByClient
      : capacity.limited_by == LimitedBy::kLoadLimit ? HeldBack::kSearchEnded
      : capacity.limited_by == LimitedBy::kProcess   ? HeldBack::kProcess
      : capacity.limited_by == LimitedBy::kLatency && capacity.slo != kNoLimit
          ? HeldBack::kLimit
          : HeldBack::kNo;
}

void HoldAgainst(const Capacity& baseline, Capacity& capacity) {
  capacity.baseline = baseline.id;
  capacity.baseline_rows = baseline.rows;
  if (!capacity.met || !baseline.met ||
      (capacity.is_lower_bound() && baseline.is_lower_bound()))
    return;
  // Against a lower bound, the most that the other could be gives the bound.
  const auto figure = [](const Capacity& own, const Capacity& other) {
    return std::max(
        own.items_per_second,
        other.is_lower_bound() ? own.items_per_second_high.value_or(0) : 0);
  };
  capacity.ratio = figure(capacity, baseline) / figure(baseline, capacity);
  capacity.ratio_is_at_most = baseline.is_lower_bound();
}

void CompareCapacities(Results& results) {
  std::vector<Capacity*> all;
  all.reserve(results.capacities.size());
  for (Capacity& each : results.capacities) all.push_back(&each);
  for (const auto& peers : GroupBy(all, [](const Capacity* each) {
         return WorkOf(each->id) + FormatSlo(each->slo);
       })) {
    const auto ids =
        Mapped(peers, [](const Capacity* each) { return &each->id; });
    for (Capacity* capacity : peers) {
      if (const CaseId* baseline = BaselineOf(capacity->id, ids, results))
        HoldAgainst(*peers[std::ranges::find(ids, baseline) - ids.begin()],
                    *capacity);
    }
  }
}

CaseSummary::LimitVerdict VerdictOf(const Record& row, const Capacity& capacity,
                                    const Results& results) {
  const double level = row.id.load.level();
  const std::vector<Evidence> evidence = EvidenceOf(results, row.name);
  const auto stored =
      std::ranges::find(capacity.loads, level, &Capacity::LoadVerdict::level);
  CaseSummary::LimitVerdict found{
      capacity.slo, stored != capacity.loads.end()
                        ? stored->verdict
                        : JudgeLoad(level, evidence, capacity.slo).verdict};
  for (const Evidence& repetition : evidence) {
    const std::vector<Requirement> requirements =
        RequirementsOf(repetition, capacity.slo);
    for (size_t index = 1; index < requirements.size(); ++index) {
      const auto& [part, slo] = requirements[index];
      if (found.parts.size() < index) found.parts.push_back({part->part, slo});
      Verdict& verdict = found.parts[index - 1].verdict;
      verdict = std::max(verdict, Judge(*part, slo));
    }
  }
  return found;
}

CaseSummary SummaryOf(const Point& point, const Results& results) {
  CaseSummary summary{point,
                      {},
                      IsPaced(point),
                      EarnedDigits(point),
                      ThroughputInterval(point)};
  for (const Record* row : results.Repetitions(point.front()->name)) {
    if (!Lists(point, row)) summary.left_out.push_back(row->details.repetition);
  }
  for (const Metric* metric : {&Throughput(), &RealTime(), &MeanLatency()}) {
    if (const std::vector<double> samples = SamplesOf(point, *metric);
        samples.size() > 1)
      summary.ci95[metric->name] = StatisticsOf(samples).ci95;
  }
  return summary;
}

void SumUpCases(const std::vector<Curve>& curves, Results& results) {
  std::multimap<std::string, const Capacity*> capacities;
  for (const Capacity& capacity : results.capacities)
    capacities.emplace(capacity.id.SweepName(), &capacity);
  for (const Curve& curve : curves) {
    for (const auto& [level, point] : curve.points) {
      CaseSummary& summary =
          results.cases.emplace_back(SummaryOf(point, results));
      for (auto [own, end] = capacities.equal_range(curve.name); own != end;
           ++own)
        summary.verdicts.push_back(
            VerdictOf(*point.front(), *own->second, results));
    }
  }
  for (const Record& row : results.records()) {
    if (row.search == SearchRole::kPeak)
      results.cases.push_back(SummaryOf({&row}, results));
  }
}

// One for each limit and each sweep that did not have it already.
std::vector<Capacity> AtLimits(const std::vector<Slo>& slos,
                               const std::vector<Curve>& curves,
                               const Failures& failures,
                               const Results& results) {
  std::vector<Capacity> found;
  std::map<std::string, Goals> goals;
  std::set<std::string> answered;
  for (const Capacity& stored : results.capacities) {
    goals[stored.id.SweepName()] = stored.goals;
    if (!Lists(slos, stored.slo)) continue;
    found.push_back(stored);
    answered.insert(stored.id.SweepName() + FormatSlo(stored.slo));
  }
  for (const Curve& curve : curves) {
    for (const Slo& slo : slos) {
      if (!IsPart(curve.id.task) &&
          answered.insert(curve.name + FormatSlo(slo)).second)
        found.push_back(
            Afresh(curve, slo, goals[curve.name], failures, results));
    }
  }
  return found;
}

}  // namespace

void JudgeCapacities(const std::vector<Curve>& curves,
                     const Questions& questions, Results& results) {
  Failures failures;
  for (const Absence& failure : results.failed()) {
    if (!failure.id.task.algorithm.empty())
      failures.emplace(failure.id.SweepName(), &failure);
  }
  if (!questions.slos.empty()) {
    results.limits = questions.slos;
    results.capacities = AtLimits(questions.slos, curves, failures, results);
  }
  VoidCapacities(results);
  std::map<std::string, const Curve*> by_name;
  for (const Curve& curve : curves) by_name[curve.name] = &curve;
  const Saturations saturations = SaturationsOf(curves, results);
  for (Capacity& capacity : results.capacities) {
    if (const Curve* curve = by_name[capacity.id.SweepName()]) {
      if (!capacity.unconfirmed && RestsOnUnsteadyLoad(capacity, *curve))
        capacity =
            Afresh(*curve, capacity.slo, capacity.goals, failures, results);
      TieToRows(*curve, saturations.at(curve->name), capacity);
    }
    capacity.unit_is_group =
        results.SourceNamed(capacity.id.source).info.high_availability == true;
    const Goals& own = capacity.goals;
    HoldToGoals(
        {questions.required_rate ? questions.required_rate : own.required_rate,
         own.per_person_rate, questions.headroom.value_or(own.headroom),
         questions.spares.value_or(own.spares)},
        capacity);
  }
}

void JudgeResults(Results& results, const Questions& questions) {
  const std::vector<Curve> curves = CurvesOf(results);
  JudgeCapacities(curves, questions, results);
  CompareCapacities(results);
  const Saturations saturations = SaturationsOf(curves, results);
  CompareSources(curves, saturations, results);
  results.bottlenecks = FindBottlenecks(curves, saturations, results);
  results.diagnoses = Diagnose(results);
  SumUpCases(curves, results);
}

}  // namespace p11bench
