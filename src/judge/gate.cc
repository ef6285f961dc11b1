#include "src/judge/gate.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/client.h"
#include "src/judge/curves.h"
#include "src/judge/excuses.h"
#include "src/judge/ratios.h"
#include "src/model/parts.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

using Why = GateNote::Why;

template <typename Entry>
struct Pairing {
  std::vector<std::pair<const Entry*, const Entry*>> pairs;
  std::vector<const Entry*> only_in_base, only_in_new;
};

// `key` is what must agree, beside set-ups that do not conflict.
template <typename Entry, typename Key>
Pairing<Entry> PairUp(const std::vector<Entry>& base,
                      const std::vector<Entry>& now, bool one_is_in_process,
                      Key key) {
  std::map<std::string, std::vector<const Entry*>> by_key;
  for (const Entry& entry : base)
    by_key[WorkOf(entry.id) + key(entry)].push_back(&entry);
  Pairing<Entry> pairing;
  std::set<const Entry*> paired;
  for (const Entry& after : now) {
    const auto distance = [&](const Entry* before) {
      return Distance(before->id, after.id, one_is_in_process);
    };
    const auto alike =
        Filtered(by_key[WorkOf(after.id) + key(after)],
                 [&](const Entry* each) { return !distance(each).first; });
    const auto same = Filtered(
        alike, [&](const Entry* each) { return distance(each).second == 0; });
    if (alike.empty()) pairing.only_in_new.push_back(&after);
    for (const Entry* before : same.empty() ? alike : same) {
      pairing.pairs.emplace_back(before, &after);
      paired.insert(before);
    }
  }
  for (const Entry& entry : base) {
    if (!paired.contains(&entry)) pairing.only_in_base.push_back(&entry);
  }
  return pairing;
}

// A search's capacity stands for its loads, and a whole for its parts.
std::vector<const CaseOutcome*> WorthListing(
    const std::vector<const CaseOutcome*>& lone) {
  std::set<std::string> wholes;
  for (const CaseOutcome* each : lone) {
    if (!IsPart(each->id.task)) wholes.insert(FamilyOf(each->id));
  }
  return Filtered(lone, [&](const CaseOutcome* each) {
    return (each->has_failures() || !each->was_searched()) &&
           !(IsPart(each->id.task) && wholes.contains(FamilyOf(each->id)));
  });
}

// A part or a step has only its latency, which for a mix stands in place of the
// whole's. That jumps between the quick and slow parts as their shares wander.
bool IsGated(const CaseId& id, const Metric& metric) {
  const bool is_latency = metric.kind == Metric::Kind::kLatency ||
                          metric.kind == Metric::Kind::kService;
  if (IsPart(id.task))
    return is_latency ||
           (&metric == &RealTime() && id.load.kind != LoadKind::kBurst);
  return !(id.task.is_mix() && is_latency);
}

Subject SubjectOf(const CaseOutcome& outcome) {
  return {outcome.id, outcome.name};
}

Subject SubjectOf(const Capacity& capacity) {
  return {capacity.id, capacity.rows.empty() ? "" : capacity.rows.front()->name,
          capacity.slo};
}

// One side's results, as the gate looks them up.
struct SideView {
  SideView(const Results& all, const SourceEntry* source)
      : results(all), wandering(results) {
    if (source == nullptr) return;
    is_in_process = source->in_process;
    stop = StopOf(results, source->name);
    outcomes = OutcomesOf(results, source->name);
    capacities = Filtered(results.capacities, [&](const Capacity& each) {
      return each.id.source == source->name;
    });
    for (Curve& curve : CurvesOf(results)) {
      if (curve.id.source == source->name)
        curves[curve.name] = std::move(curve);
    }
  }

  const Curve& CurveOf(const Capacity& capacity) {
    return curves[capacity.id.SweepName()];
  }

  const Results& results;
  const Wandering wandering;
  bool is_in_process = false;
  const Absence* stop = nullptr;
  std::vector<CaseOutcome> outcomes;
  std::vector<Capacity> capacities;
  std::map<std::string, Curve> curves;
};

// Compares one source of BASE with its partner in NEW.
class PairGate {
 public:
  PairGate(const SourcePair& pair, GateFindings& findings)
      : base_(*findings.sides[0], pair[0]),
        now_(*findings.sides[1], pair[1]),
        one_is_in_process_(base_.is_in_process || now_.is_in_process),
        findings_(findings) {}

  void CompareCases() {
    const Pairing<CaseOutcome> pairing =
        PairUp(base_.outcomes, now_.outcomes, one_is_in_process_,
               [](const CaseOutcome& each) {
                 return absl::StrCat(":", each.id.load.level());
               });
    for (const auto& [before, after] : pairing.pairs)
      CompareCase(*before, *after);
    for (const CaseOutcome* before : WorthListing(pairing.only_in_base)) {
      if (StoppedIn(now_.stop, before->id) && NowFails(*before, Stopped())) {
        CaseId id = before->id;
        id.source = now_.stop->id.source;
        Fail({id, id.Name(), {}, now_.stop});
      } else {
        findings_.only_in_base.push_back({SubjectOf(*before), Why::kMishaps,
                                          before->is_expected_again(),
                                          *before});
      }
    }
    for (const CaseOutcome* after : WorthListing(pairing.only_in_new)) {
      if (!after->was_cut_short || after->has_failures())
        findings_.only_in_new.push_back(
            {SubjectOf(*after), Why::kMishaps, false, {}, *after});
    }
    FindOtherLosses();
  }

  void CompareCapacities() {
    const Pairing<Capacity> pairing =
        PairUp(base_.capacities, now_.capacities, one_is_in_process_,
               [](const Capacity& each) { return FormatSlo(each.slo); });
    const bool is_gated = Lists(findings_.rules.metrics, &Throughput());
    // A search's loads are never listed, so only its capacity can show that it
    // is gone.
    for (const Capacity* before : pairing.only_in_base) {
      if (is_gated || before->searched)
        findings_.only_in_base.push_back(
            {SubjectOf(*before), Why::kMishaps, before->met});
    }
    if (!is_gated) return;
    for (const auto& [before, after] : pairing.pairs)
      CompareCapacity(*before, *after);
    for (const Capacity* after : pairing.only_in_new)
      findings_.only_in_new.push_back({SubjectOf(*after)});
  }

 private:
  CaseOutcome Stopped() const {
    return {now_.stop->id, now_.stop->name, {}, now_.stop};
  }

  void Fail(const CaseOutcome& after) {
    if (!failing_.insert(after.name).second) return;
    told_.insert(after.failure);
    failing_kinds_.insert(KindOf(after.id.task));
    findings_.now_failing.push_back(
        {SubjectOf(after), Why::kMishaps, false, {}, after});
  }

  Drift Apart(const Point& before, const Point& after) const {
    return DriftBetween(base_.wandering.Of(before), now_.wandering.Of(after));
  }

  Drift DriftOf(const Point& before, const Point& after) const {
    if (&base_.results == &now_.results &&
        before.front()->id.run == after.front()->id.run)
      return {};
    return Apart(before, after);
  }

  void CompareCase(const CaseOutcome& before, const CaseOutcome& after) {
    const bool now_fails = NowFails(before, after);
    if (now_fails) Fail(after);
    const bool is_expected = before.is_expected_again();
    if (!before.rows.empty() && !after.rows.empty()) {
      if (AnyHad(before.rows, &Conditions::held_to_rate) ||
          AnyHad(after.rows, &Conditions::held_to_rate))
        return findings_.not_compared.push_back(
            {SubjectOf(after), Why::kHeld, is_expected});
      for (const Metric* metric : findings_.rules.metrics) {
        if (IsGated(after.id, *metric)) CompareFigure(before, after, *metric);
      }
    } else if (!before.rows.empty() && !now_fails) {
      findings_.only_in_base.push_back(
          {SubjectOf(before), Why::kMishaps, is_expected, before, after});
    } else if (!after.rows.empty()) {
      findings_.only_in_new.push_back(
          {SubjectOf(after), Why::kMishaps, false, before, after});
    } else if (after.has_failures() && before.rows.empty()) {
      findings_.not_compared.push_back(
          {SubjectOf(after), Why::kNeitherMeasured, false, {}, after});
    }
  }

  void CompareFigure(const CaseOutcome& before, const CaseOutcome& after,
                     const Metric& metric) {
    const bool in_base = MeanOf(Unspoiled(before.rows), metric) > 0;
    const bool in_new = MeanOf(Unspoiled(after.rows), metric) > 0;
    if (!in_base || !in_new)
      return findings_.not_compared.push_back(
          {SubjectOf(after),
           in_base  ? Why::kNoFigureInNew
           : in_new ? Why::kNoFigureInBase
                    : Why::kNoFigure,
           in_base && before.is_expected_again() &&
               HadToSpare(before.rows, metric),
           {},
           {},
           &metric});
    const Drift drift = DriftOf(before.rows, after.rows);
    const Change change = ChangeOf(before.rows, after.rows, metric, drift);
    const auto side = [&](const CaseOutcome& outcome, const Point& rows) {
      return GatedFigure::OnSide{
          SubjectOf(outcome),
          MeanOf(rows, metric),
          ExcusedMeanOf(rows, metric),
          IsLowerBound(rows, metric),
          AnyRow(rows, &Details::is_disturbed),
          OutagesOf(outcome.rows) > 0,
          static_cast<int>(outcome.rows.size() -
                           Unspoiled(outcome.rows).size())};
    };
    std::optional<Estimate> added = AddedTime(
        before.rows, after.rows, metric.is_rate() ? RealTime() : metric, drift);
    if (added && !added->interval) added.reset();
    GatedFigure& figure = findings_.figures.emplace_back(
        GatedFigure{side(before, change.base), side(after, change.now), &metric,
                    change, added});
    figure.is_paced =
        metric.is_rate() && IsPaced(change.base) && IsPaced(change.now);
    if (!change.log_half_width)
      figure.log_margin = ChangeOf(before.rows, after.rows, metric,
                                   Apart(before.rows, after.rows))
                              .log_half_width;
  }

  // A figure that BASE's repetitions only just gave together, NEW may lack by
  // chance.
  static bool HadToSpare(const Point& rows, const Metric& metric) {
    return std::ranges::any_of(
        rows, [&](const Record* row) { return metric.Of(*row).has_value(); });
  }

  // What NEW has lost where no case of BASE is there to show it, as in a
  // search.
  void FindOtherLosses() {
    std::set<std::string> lost;
    for (const auto& [name, curve] : base_.curves)
      lost.insert(WorkOf(curve.id));
    for (const auto& [name, curve] : now_.curves) lost.erase(WorkOf(curve.id));
    for (const CaseOutcome& after : now_.outcomes) {
      const bool has_wrong_bytes =
          after.failure != nullptr && after.failure->has_wrong_bytes();
      const bool is_absent =
          after.skip != nullptr ||
          (after.failure != nullptr && after.failure != now_.stop);
      if (!failing_kinds_.contains(KindOf(after.id.task)) &&
          (has_wrong_bytes || (is_absent && lost.contains(WorkOf(after.id)))))
        Fail(after);
    }
    if (now_.stop == nullptr || told_.contains(now_.stop)) return;
    const auto found = std::ranges::find_if(
        now_.outcomes,
        [&](const CaseOutcome& each) { return StoppedIn(now_.stop, each.id); });
    const CaseOutcome culprit =
        found != now_.outcomes.end() ? *found : Stopped();
    if (base_.stop == nullptr) return Fail(culprit);
    findings_.not_compared.push_back(
        {SubjectOf(culprit), Why::kMishaps, false, {}, culprit});
  }

  static bool WasCapped(const Capacity& capacity, const Curve& curve) {
    const auto is_capped = [&](const auto& load) {
      return capacity.searched ? load.second.front()->id.load.max_rate > 0
                               : AnyHad(load.second, &Conditions::held_to_rate);
    };
    return capacity.limited_by == LimitedBy::kLoadLimit &&
           (std::ranges::any_of(curve.points, is_capped) ||
            std::ranges::any_of(curve.steps, is_capped));
  }

  void CompareCapacity(const Capacity& before, const Capacity& after) {
    GateNote note{SubjectOf(after),
                  Why::kCapacityMoved,
                  false,
                  {},
                  {},
                  nullptr,
                  before,
                  after};
    const auto tell = [&](std::vector<GateNote>& list, Why why,
                          bool is_missing = false) {
      note.why = why;
      note.is_missing = is_missing;
      list.push_back(note);
    };
    if (WasCapped(before, base_.CurveOf(before)) ||
        WasCapped(after, now_.CurveOf(after)))
      return tell(findings_.not_compared, Why::kHeld, before.met);
    if (!before.met)
      return after.met ? tell(findings_.only_in_new, Why::kCapacityGained)
                       : tell(findings_.not_compared, Why::kNeitherMet);
    if (!after.met) {
      const std::optional<Why> excuse = WhyUntested(before, after);
      return excuse ? tell(findings_.not_compared, *excuse, /*is_missing=*/true)
                    : tell(findings_.now_failing, Why::kCapacityLost);
    }
    // A sweep's capacity jumps from load to load, and each load is gated
    // already.
    const bool searched = before.searched && after.searched;
    if ((!searched && before.max_level != after.max_level) ||
        (before.units_needed && after.units_needed &&
         before.units_needed != after.units_needed))
      tell(findings_.capacity_changes, Why::kCapacityMoved);
    if (searched) CompareSearches(before, after);
  }

  void CompareSearches(const Capacity& before, const Capacity& after) {
    // The confirming run's repetitions, where there are any, give the interval.
    Change change = before.rows.empty() || after.rows.empty()
                        ? Change{.base = {},
                                 .now = {},
                                 .no_interval = NoInterval::kMeasuredApart}
                        : ChangeOf(before.rows, after.rows, Throughput(),
                                   DriftOf(before.rows, after.rows));
    change.base_value = before.items_per_second;
    change.value = after.items_per_second;
    const auto side = [](const Capacity& capacity, const Curve& curve) {
      const double excused = ExcusedCapacity(capacity, curve);
      return GatedFigure::OnSide{SubjectOf(capacity),
                                 capacity.items_per_second,
                                 excused,
                                 false,
                                 excused > capacity.items_per_second,
                                 capacity.outages > 0,
                                 0,
                                 capacity.is_lower_bound()
                                     ? std::optional(capacity.limited_by)
                                     : std::nullopt};
    };
    findings_.figures.push_back({side(before, base_.CurveOf(before)),
                                 side(after, now_.CurveOf(after)),
                                 &Throughput(), change});
  }

  // Why NEW, which met the limit nowhere, may still have BASE's capacity.
  std::optional<Why> WhyUntested(const Capacity& before,
                                 const Capacity& after) {
    if (const double excused = ExcusedCapacity(after, now_.CurveOf(after));
        excused > 0)
      return excused >= before.items_per_second
                 ? std::optional(Why::kClientDisturbed)
                 : std::nullopt;
    if (after.searched || after.loads.empty()) return std::nullopt;
    const auto within =
        Filtered(after.loads, [&](const Capacity::LoadVerdict& load) {
          return load.level <= before.max_level;
        });
    if (within.empty()) return Why::kOnlyHeavierLoads;
    const auto others = Filtered(within, [](const Capacity::LoadVerdict& load) {
      return !BlamesClient(load.verdict);
    });
    if (others.empty()) return Why::kClientTooSlow;
    if (std::ranges::count(others, Verdict::kTooFewSamples,
                           &Capacity::LoadVerdict::verdict) ==
        std::ssize(others))
      return Why::kTooFewRequests;
    return std::nullopt;
  }

  SideView base_, now_;
  const bool one_is_in_process_;
  GateFindings& findings_;
  std::set<std::string> failing_, failing_kinds_;
  std::set<const Absence*> told_;
};

}  // namespace

GateFindings RunGate(const Results& base, const Results& now,
                     const std::vector<SourcePair>& pairs,
                     const GateRules& rules) {
  GateFindings findings{rules, {&base, &now}, pairs};
  for (const SourcePair& pair : pairs) {
    PairGate gate(pair, findings);
    gate.CompareCases();
    gate.CompareCapacities();
  }
  DecideFigures(findings);
  return findings;
}

}  // namespace p11bench
