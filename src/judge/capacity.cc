#include "src/judge/capacity.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

// The lightest load above `level` that failed.
const JudgedLoad* BlockerOf(double level,
                            const std::vector<JudgedLoad>& loads) {
  const JudgedLoad* blocker = nullptr;
  for (const JudgedLoad& load : loads) {
    if (load.level > level && load.verdict >= Verdict::kTooSlow &&
        (blocker == nullptr || load.level < blocker->level))
      blocker = &load;
  }
  return blocker;
}

LimitedBy LimitAbove(double level, const std::vector<JudgedLoad>& loads,
                     LoadKind kind) {
  bool answer_cpu_bound = false;
  for (const JudgedLoad& load : loads) {
    if (load.level != level || load.verdict != Verdict::kMet) continue;
    // A rate that was served was served, whatever else the client was doing.
    if (load.disturbed && kind != LoadKind::kRate) return LimitedBy::kClient;
    if (load.held) return LimitedBy::kLoadLimit;
    answer_cpu_bound |= load.cpu_bound;
  }
  const JudgedLoad* blocker = BlockerOf(level, loads);
  if (blocker == nullptr)
    return answer_cpu_bound ? LimitedBy::kCpu : LimitedBy::kLoadLimit;
  if (blocker->verdict == Verdict::kErrors) return LimitedBy::kErrors;
  if (blocker->held) return LimitedBy::kLoadLimit;
  if (answer_cpu_bound) return LimitedBy::kCpu;
  if (BlamesClient(blocker->verdict)) return LimitedBy::kClient;
  // With no lighter load to go by, only the wait for a worker may be to blame.
  if (level == 0)
    return blocker->workers_full && blocker->service_is_within &&
                   blocker->latency_us > kUnhurried * blocker->service_us
               ? LimitedBy::kLoadLimit
               : LimitedBy::kLatency;
  if (blocker->cpu_bound) return LimitedBy::kCpu;
  // Requests queued for a worker while the source itself had not slowed down:
  // it was never shown its limit.
  const bool source_unhurried =
      blocker->service_us <
      kUnhurried *
          std::ranges::min_element(loads, {}, &JudgedLoad::level)->service_us;
  return blocker->workers_full && source_unhurried ? LimitedBy::kLoadLimit
                                                   : LimitedBy::kLatency;
}

// What the source served at a load that it failed, no lighter load will beat.
double ThroughputBelow(const JudgedLoad& blocker, LoadKind kind,
                       const Capacity& capacity) {
  // If nothing queued, a lighter load would be no quicker.
  const bool alone =
      (kind != LoadKind::kRate && blocker.level == 1) ||
      (blocker.all_too_slow && !blocker.falls_behind &&
       blocker.items_per_second * blocker.latency_us <= kLoneRequests * 1e6);
  if (!capacity.met && alone) return 0;
  if (kind != LoadKind::kRate)
    return std::max(capacity.items_per_second, blocker.items_per_second);
  // A source that collapses under overload tells nothing by what it served.
  return blocker.items_per_second < capacity.items_per_second
             ? blocker.level
             : std::min(blocker.level, blocker.items_per_second);
}

std::vector<Remark> RemarksOn(const std::vector<JudgedLoad>& loads,
                              double level) {
  const auto above = [&](Verdict verdict) {
    return std::ranges::any_of(loads, [&](const JudgedLoad& load) {
      return load.level > level && load.verdict == verdict;
    });
  };
  if (above(Verdict::kTooFewSamples)) return {Remark::kTooFewRequests};
  if (above(Verdict::kNotSteady)) return {Remark::kNotSteady};
  for (const JudgedLoad& load : loads) {
    if (load.level == level && !load.clear)
      return {load.narrow ? Remark::kNarrow : Remark::kFewWithoutMiss};
  }
  return {};
}

RateVerdict RateVerdictOf(const Capacity& capacity, double required) {
  if (capacity.unconfirmed) return RateVerdict::kUnknown;
  if (capacity.met &&
      capacity.rate_shown.value_or(capacity.items_per_second) >= required)
    return RateVerdict::kMet;
  if (capacity.peak_high && required > *capacity.peak_high)
    return RateVerdict::kNotMet;
  return capacity.items_per_second_high &&
                 required >= *capacity.items_per_second_high
             ? RateVerdict::kNotMet
             : RateVerdict::kUnknown;
}

int64_t UnitsFor(const Goals& goals, double items_per_second) {
  // Nudged down, or 700 / (1000 x 0.7) could come to two.
  const double units = *goals.required_rate /
                       (items_per_second * (1 - goals.headroom)) * (1 - 1e-12);
  constexpr double kMostCounted = 1e15;
  return static_cast<int64_t>(std::ceil(std::min(units, kMostCounted))) +
         goals.spares;
}

Capacity Voided(const Sweep& sweep, const Slo& slo) {
  Capacity capacity;
  capacity.items_per_second_high = 0;
  capacity.limited_by = LimitedBy::kErrors;
  capacity.remarks = {Remark::kWrongBytes};
  return WithGoals(capacity, sweep, slo);
}

}  // namespace

void SetLimit(const std::vector<JudgedLoad>& loads, LoadKind kind,
              Capacity& capacity) {
  capacity.limited_by = LimitAbove(capacity.max_level, loads, kind);
  if (capacity.is_lower_bound()) return;
  capacity.items_per_second_high = capacity.items_per_second;
  const JudgedLoad* blocker = BlockerOf(capacity.max_level, loads);
  if (blocker == nullptr || !BlamesSource(blocker->verdict)) return;
  capacity.failed_level = blocker->level;
  capacity.failed_part = blocker->failed_part;
  capacity.items_per_second_high = ThroughputBelow(*blocker, kind, capacity);
}

Capacity BestOf(const std::vector<JudgedLoad>& loads, LoadKind kind) {
  Capacity capacity;
  for (const JudgedLoad& load : loads) {
    capacity.loads.push_back({load.level, load.verdict});
    if (load.verdict != Verdict::kMet) continue;
    capacity.met = true;
    capacity.items_per_second =
        std::max(capacity.items_per_second, load.items_per_second);
    capacity.max_level = std::max(capacity.max_level, load.level);
  }
  capacity.users_were_held =
      kind == LoadKind::kUsers &&
      std::ranges::any_of(loads, [&](const JudgedLoad& load) {
        return load.held && load.level == capacity.max_level;
      });
  SetLimit(loads, kind, capacity);
  capacity.remarks = RemarksOn(loads, capacity.max_level);
  return capacity;
}

Capacity CapacityOf(const Saturation& saturation) {
  Capacity capacity;
  capacity.met = true;
  capacity.items_per_second = saturation.items_per_second;
  capacity.max_level = saturation.rows.front()->id.load.level();
  capacity.users_were_held = saturation.held_back == HeldBack::kMaxRate ||
                             saturation.held_back == HeldBack::kPaced;
  capacity.loads = {{capacity.max_level}};
  capacity.limited_by =
      saturation.held_back == HeldBack::kErrors     ? LimitedBy::kErrors
      : saturation.limited_by == LimitedBy::kDevice ? LimitedBy::kThroughput
                                                    : saturation.limited_by;
  if (capacity.is_lower_bound()) return capacity;
  capacity.items_per_second_high = saturation.interval
                                       ? saturation.interval->high
                                       : capacity.items_per_second;
  capacity.certainty = Certainty::kFirm;
  if (*capacity.items_per_second_high >
      (1 + kNotableShare) * capacity.items_per_second) {
    capacity.certainty = Certainty::kRough;
    capacity.note = "the source's speed varies by over 10%";
  }
  return capacity;
}

void HoldToSaturation(const Saturation& saturation, Capacity& capacity) {
  if (saturation.limited_by == LimitedBy::kDevice && saturation.interval &&
      !saturation.rows.front()->details.computes_on_client)
    capacity.peak_high = saturation.interval->high;
  if (!capacity.met) return;
  capacity.may_be_library = saturation.may_be_library;
  if (capacity.may_be_library && capacity.certainty == Certainty::kFirm)
    capacity.certainty.reset();
  if (saturation.limited_by == LimitedBy::kProcess &&
      capacity.limited_by != LimitedBy::kErrors) {
    capacity.limited_by = LimitedBy::kProcess;
    capacity.items_per_second_high = capacity.failed_level = std::nullopt;
    capacity.certainty.reset();
  }
  if (!capacity.peak_high) return;
  // A load can outdo it only on credit.
  const double most = *capacity.peak_high;
  if (capacity.rate_shown > most) capacity.rate_shown = most;
  if (capacity.limited_by == LimitedBy::kLoadLimit &&
      capacity.items_per_second >= kNearThePeak * saturation.items_per_second) {
    capacity.limited_by = LimitedBy::kThroughput;
    capacity.items_per_second_high = std::max(most, capacity.items_per_second);
  }
  if (capacity.items_per_second > (1 + kAlike) * most) {
    capacity.items_per_second = saturation.items_per_second;
    capacity.items_per_second_high = most;
  }
}

Capacity WithGoals(Capacity capacity, const Sweep& sweep, const Slo& slo) {
  capacity.id = sweep.base;
  capacity.slo = slo;
  capacity.searched = sweep.search;

  if (slo == kNoLimit && capacity.limited_by == LimitedBy::kLatency)
    capacity.limited_by = LimitedBy::kThroughput;
  if (const double most = sweep.base.load.max_rate;
      most > 0 && capacity.limited_by == LimitedBy::kLoadLimit &&
      capacity.items_per_second >= kNearTheCap * most) {
    capacity.note.clear();
    capacity.remarks = {Remark::kCapped};
  }
  HoldToGoals(sweep.goals, capacity);
  return capacity;
}

void HoldToGoals(const Goals& goals, Capacity& capacity) {
  capacity.goals = goals;
  if (goals.required_rate)
    capacity.required_rate_verdict =
        RateVerdictOf(capacity, *goals.required_rate);
  if (goals.required_rate && capacity.met) {
    capacity.units_needed = UnitsFor(goals, capacity.items_per_second);
    // Random arrivals can miss a limit that their rate would mostly meet.
    const double chance =
        capacity.id.load.poisson() && capacity.failed_level ? kRateMargin : 0;
    capacity.fewer_units_may_do =
        !capacity.items_per_second_high || capacity.may_be_library ||
        UnitsFor(goals, *capacity.items_per_second_high * (1 + chance)) <
            capacity.units_needed;
  }
  // Nudged up, or 0.3 / 0.1 would come to two people.
  if (goals.per_person_rate && capacity.met)
    capacity.people_supported = static_cast<int64_t>(
        capacity.items_per_second / *goals.per_person_rate + 1e-6);
}

std::vector<Capacity> CapacitiesOf(const Sweep& sweep, const Results& results) {
  std::vector<Capacity> capacities;
  for (const Slo& slo : sweep.slos) {
    if (results.WrongBytesOf(sweep.base) != nullptr) {
      capacities.push_back(Voided(sweep, slo));
      continue;
    }
    std::vector<JudgedLoad> loads;
    bool measured = false;
    for (const double level : sweep.levels) {
      const std::string name = sweep.At(level).Name();
      measured |= !results.Repetitions(name).empty();
      if (!results.IsSkipped(name))
        loads.push_back(JudgeLoad(level, EvidenceOf(results, name), slo));
    }
    if (measured)
      capacities.push_back(
          WithGoals(BestOf(loads, sweep.base.load.kind), sweep, slo));
  }
  return capacities;
}

Capacity WithCircumstances(Capacity capacity, const Results& results) {
  const std::string name = capacity.id.SweepName();
  bool throttled = false;
  for (const Record& record : results.records()) {
    const Details& details = record.details;
    const KeyStorage stored_as = record.id.task.stored_as;
    if ((details.timeline.OutageCount() == 0 && !details.conditions.throttled &&
         stored_as == KeyStorage::kNone) ||
        record.id.SweepName() != name)
      continue;
    capacity.outages += details.timeline.OutageCount();
    capacity.id.task.stored_as = stored_as;
    throttled |= details.conditions.throttled;
  }
  for (const Partial& partial : results.partials) {
    if (partial.id.SweepName() == name)
      capacity.outages += partial.timeline.OutageCount();
  }
  if (capacity.outages > 0) capacity.remarks.push_back(Remark::kOutages);
  if (throttled) capacity.remarks.push_back(Remark::kThrottled);
  return capacity;
}

void VoidCapacities(Results& results) {
  for (Capacity& capacity : results.capacities) {
    if (results.WrongBytesOf(capacity.id) == nullptr) continue;
    Sweep sweep;
    sweep.base = capacity.id;
    sweep.search = capacity.searched;
    sweep.goals = capacity.goals;
    capacity = Voided(sweep, capacity.slo);
  }
}

}  // namespace p11bench
