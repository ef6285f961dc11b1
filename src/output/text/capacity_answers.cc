// Is the limit met, is the required rate met, and how many units does it take?

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/curves.h"
#include "src/judge/ratios.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/text/capacity.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"
#include "src/output/text/study.h"

namespace p11bench {
namespace {

using Capacities = std::vector<Capacity>;

std::string Carried(const Capacity& capacity) {
  return If(capacity.is_lower_bound(), "at least ") +
         RequestsASecond(LargeNumber(RoundedDown(capacity.items_per_second)));
}

// And not merely for want of requests, or through this machine's fault.
bool MissedEveryLoad(const Capacity& capacity) {
  return !capacity.met && !capacity.is_lower_bound() &&
         std::ranges::all_of(capacity.loads, &BlamesSource,
                             &Capacity::LoadVerdict::verdict);
}

// For the kind of request that needs the most. Empty if one unit will plainly
// do.
std::string UnitsSentence(const Capacities& own) {
  if (!std::ranges::all_of(own, [](const Capacity& each) {
        return each.units_needed.has_value();
      }))
    return "";
  const Capacity& most =
      *std::ranges::max_element(own, {}, [](const Capacity& each) {
        return std::pair(each.units_needed, !each.fewer_units_may_do);
      });
  if (most.units_needed == 1) return "";
  const std::string extras =
      Joined({If(most.goals.headroom > 0,
                 PercentText(most.goals.headroom) + " headroom"),
              If(most.goals.spares > 0, Counted(most.goals.spares, "spare"))},
             " and ");
  return absl::StrCat(
      " You need ", If(most.fewer_units_may_do, "at most "),
      ExactCount(static_cast<double>(*most.units_needed), "unit"),
      If(Distinct(Mapped(own, &Capacity::units_needed)).size() > 1,
         " for the slowest"),
      If(!extras.empty(), ", counting " + extras), ".");
}

std::string ForShare(int64_t count, const Capacities& own) {
  const bool is_one_setup = GroupBy(own, [](const Capacity& each) {
                              return WorkOf(each.id);
                            }).size() == own.size();
  return ForKinds(count, own.size(),
                  is_one_setup ? "kinds of request" : "cases") +
         ".";
}

std::pair<std::string, Answer::Tone> RequiredRateHeadline(
    const Capacities& own) {
  using enum Answer::Tone;
  const std::string& name = own.front().id.source;
  const std::string goal =
      "the required " +
      RequestsASecond(Exact(*own.front().goals.required_rate));
  const auto count = [&](RateVerdict verdict) {
    return std::ranges::count(own, verdict, &Capacity::required_rate_verdict);
  };
  if (const int64_t missed = count(RateVerdict::kNotMet); missed > 0)
    return {name + " alone falls short of " + goal + ForShare(missed, own),
            kBad};
  if (const int64_t unknown = count(RateVerdict::kUnknown); unknown > 0)
    return {"It is not known whether " + name + " carries " + goal +
                ForShare(unknown, own),
            kWarn};
  return {name + " carries " + goal + ForShare(std::ssize(own), own), kGood};
}

std::pair<std::string, Answer::Tone> LimitHeadline(const Capacities& own) {
  using enum Answer::Tone;
  const Capacity& lowest = own.front();
  const std::string& name = lowest.id.source;
  const std::string limit = "the limit of " + LimitLabel(lowest.slo);
  const bool has_limit = lowest.slo != kNoLimit;
  if (const int64_t missed = std::ranges::count_if(own, &MissedEveryLoad);
      missed > 0)
    return {name +
                (has_limit ? " missed " + limit + " at every load"
                           : " carried no load") +
                ForShare(missed, own),
            kBad};
  if (const int64_t unmet = std::ranges::count(own, false, &Capacity::met);
      unmet > 0)
    return {name + " was not shown to " +
                (has_limit ? "meet " + limit + " at" : "carry") + " any load" +
                ForShare(unmet, own),
            kWarn};
  if (!has_limit)
    return {name + " carries " +
                If(own.size() > 1 && !lowest.is_lower_bound(), "at least ") +
                Carried(lowest) + ForShare(std::ssize(own), own),
            kPlain};
  return {name + " meets " + limit +
              If(own.size() == 1, ", and carries " + Carried(lowest)) +
              ForShare(std::ssize(own), own),
          kGood};
}

std::string WithinLimit(const Capacity& capacity) {
  if (std::ranges::any_of(capacity.id.task.parts,
                          [](const Task& part) { return !part.slos.empty(); }))
    return "within its parts' limits";
  if (capacity.slo == kNoLimit) return "at any latency";
  return absl::StrCat("with ", FormatNumber(capacity.slo.percentile), "% of ",
                      If(capacity.id.task.is_mix(), "each part's "),
                      "requests done within ", ExactTime(capacity.slo.limit));
}

std::string Slowness(const Capacity& capacity) {
  return capacity.fell_behind ? "fell behind" : "was too slow";
}

std::string CapacityDetail(const Capacity& capacity, const Study& study) {
  const std::string setup = SetupLabel(capacity.id);
  const std::string start = "For " + study.What(capacity.id) +
                            If(!setup.empty(), " with " + setup) + ", ";
  if (capacity.met)
    return absl::StrCat(start, "it carries ", Carried(capacity), ", ",
                        WithinLimit(capacity), ".",
                        capacity.people_supported
                            ? " That is enough for " +
                                  Exact(RoundedDown(static_cast<double>(
                                      *capacity.people_supported))) +
                                  " people."
                            : "");
  const std::string part =
      If(!capacity.failed_part.empty(), " in " + capacity.failed_part);
  const std::string why = !NoteText(capacity).empty() ? NoteText(capacity)
                          : capacity.limited_by == LimitedBy::kErrors
                              ? "too many requests failed" + part
                          : capacity.limited_by == LimitedBy::kLatency
                              ? "it " + Slowness(capacity) + part
                              : If(capacity.limited_by == LimitedBy::kClient,
                                   "this machine could not keep up");
  return start + "no load was shown to run " + WithinLimit(capacity) +
         If(!why.empty(), ": " + why) + ".";
}

std::string ThreadsForRequiredRate(const Capacity& capacity) {
  const double required = capacity.goals.required_rate.value_or(0);
  if (required <= capacity.items_per_second || capacity.rows.empty()) return "";
  const double seconds = capacity.rows.front()->service.mean.value_or(0) / 1e6;
  return If(required * seconds > 1, " The required rate would keep about " +
                                        Significant(required * seconds, 2) +
                                        " threads busy.");
}

// What stood in the way of more.
std::string CeilingSentence(const Capacity& capacity) {
  if (!capacity.met) return "";
  if (capacity.limited_by == LimitedBy::kProcess)
    return "Its library limits one process, so the device may carry more.";
  if (capacity.limited_by == LimitedBy::kClient)
    return "This machine could not keep up, so it may carry more.";
  if (capacity.is_lower_bound())
    return "No heavier load was shown to be too much, so it may carry more." +
           ThreadsForRequiredRate(capacity);
  if (!capacity.failed_level || capacity.slo == kNoLimit) return "";
  return absl::StrCat(
      capacity.limited_by == LimitedBy::kErrors ? "Too many requests failed"
                                                : "It " + Slowness(capacity),
      " at ", LevelLabel(capacity.id.load.kind, *capacity.failed_level),
      If(!capacity.failed_part.empty(), ", in " + capacity.failed_part), ".");
}

Answer CapacityAnswer(Capacities own, const Study& study) {
  std::ranges::stable_sort(own, {}, [](const Capacity& each) {
    return std::pair(each.items_per_second, !MissedEveryLoad(each));
  });
  const Capacity& lowest = own.front();
  const auto [headline, tone] = lowest.goals.required_rate
                                    ? RequiredRateHeadline(own)
                                    : LimitHeadline(own);
  Answer answer{
      Answer::Kind::kCapacity,
      Joined({headline + UnitsSentence(own),
              If(lowest.units_needed.has_value(), TrafficText(lowest))},
             " "),
      tone,
      lowest.id.source,
      Mapped(Ends(own),
             [&](const Capacity& each) { return CapacityDetail(each, study); }),
      Mapped(own, [](const Capacity& each) { return each.id.SweepName(); })};
  answer.details.front() = Joined(
      {answer.details.front(), CeilingSentence(lowest),
       // A capacity has no interval, so neither would a ratio of two.
       lowest.ratio && lowest.baseline->source != lowest.id.source &&
               !lowest.baseline_rows.empty()
           ? SeriesLabel(*lowest.baseline) + " carries " +
                 If(lowest.ratio_is_at_most, "at least ") +
                 LargeNumber(RoundedDown(ThroughputOf(lowest.baseline_rows))) +
                 "."
           : ""},
      " ");
  std::set<std::string> broken;
  for (const Absence& failure : study.results.failed()) {
    const CaseId& id = failure.id;
    if (id.source == lowest.id.source && !id.task.algorithm.empty() &&
        !IsPart(id.task))
      broken.insert(WorkOf(id));
  }
  for (const Capacity& each : own) broken.erase(WorkOf(each.id));
  if (broken.empty()) return answer;
  answer.text += " That leaves out " + Counted(std::ssize(broken), "kind") +
                 " of request that failed.";
  if (tone == Answer::Tone::kGood) answer.tone = Answer::Tone::kWarn;
  return answer;
}

}  // namespace

std::vector<Answer> CapacityAnswers(const Study& study) {
  const Results& results = study.results;
  Capacities all = Filtered(results.capacities, [&](const Capacity& each) {
    return !IsPart(each.id.task) && results.WrongBytesOf(each.id) == nullptr;
  });
  // A device comes before OpenSSL, which is a yardstick.
  std::ranges::stable_sort(all, {}, [&](const Capacity& each) {
    const SourceEntry& source = results.SourceNamed(each.id.source);
    return std::pair(source.in_process, &source);
  });
  const bool has_several_limits = GroupBy(all, [](const Capacity& each) {
                                    return FormatSlo(each.slo);
                                  }).size() > 1;
  return Mapped(GroupBy(all,
                        [](const Capacity& each) {
                          return std::tuple(each.id.source, FormatSlo(each.slo),
                                            each.goals.required_rate);
                        }),
                [&](const Capacities& own) {
                  Answer answer = CapacityAnswer(own, study);
                  if (has_several_limits && own.front().goals.required_rate)
                    answer.text.insert(
                        0, "At " + LimitLabel(own.front().slo) + ": ");
                  return answer;
                });
}

}  // namespace p11bench
