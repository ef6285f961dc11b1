// What a finished LimitSearch has found, and how sure it is.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "src/judge/capacity.h"
#include "src/model/units.h"
#include "src/schedule/limit_search.h"

namespace p11bench {
namespace {

// It takes so many random arrivals to place a knee within 10%.
constexpr double kManyArrivals = 8000;

constexpr const char* kWhyStepsDoBetter =
    ", either by chance or because the source stalls, slows down or allows "
    "only short bursts";

}  // namespace

std::string LimitSearch::Doubt(const Capacity& capacity) const {
  const double near = Above(capacity.max_level, 1 + kFirm);
  const auto answer = std::ranges::find_if(tried_, [&](const Tried& each) {
    return each.confirming && each.level == capacity.max_level;
  });
  for (auto each = tried_.begin(); each != tried_.end(); ++each) {
    if (each > answer && each->confirming && each->falls_behind &&
        each->items_per_second < 0.95 * capacity.items_per_second)
      return "the source later served less than this, so it may be slowing "
             "down";
    if (each->confirming && each->level < capacity.max_level &&
        BlamesSource(each->verdict))
      return absl::StrCat(
          "a lighter load, ", FormatNumber(each->level),
          ", did not meet the limit, so the source's speed varies");
    // Above the peak, a step passes only until its queue has grown.
    if (!each->confirming && each->verdict == Verdict::kMet &&
        !(peak_ > 0 && near > peak_) && each->level > Above(near, 1 + kFirm))
      return absl::StrCat("a short step met the limit at ",
                          FormatNumber(each->level), " and long runs did not",
                          kWhyStepsDoBetter);
  }
  if (saturation_ < (1 - kFirm) * peak_)
    return "the source later served less than its peak, so it may be slowing "
           "down";
  const Knee knee = guide_ ? guide_->knee() : Knee{.is_smooth = true};
  if (full_.poisson() && runs_.low < full_.level() &&
      (std::max(knee.requests, answer->requests) < kManyArrivals ||
       !knee.is_smooth))
    return "the runs held too few random arrivals to place the capacity within "
           "10%; raise --duration";
  // With a guide, a step may be what bounds the answer.
  const bool is_bounded = std::ranges::any_of(tried_, [&](const Tried& each) {
    return each.level > capacity.max_level && each.clear &&
           BlamesSource(each.verdict) &&
           (full_.poisson()
                ? capacity.items_per_second_high.value_or(kMaxRate) <= near
                : guide_ && (each.decisive || each.all_too_slow) &&
                      each.level <= near);
  });
  // What one overloaded run served is less sure than a peak.
  const bool is_near_the_most =
      near > saturation_ * (peak_ > 0 ? 1 : 1 + kFirm / 2);
  return runs_.low >= full_.level() || IsAtAKnownLimit(*answer) ||
                 HasDecisiveFailure(near) || is_bounded || is_near_the_most ||
                 capacity.limited_by == LimitedBy::kClient
             ? ""
             : "heavier loads were unsteady or missed the limit only narrowly, "
               "so the capacity may be higher; raise --duration";
}

Capacity LimitSearch::Answer() const {
  std::vector<JudgedLoad> runs;
  std::vector<JudgedLoad> bounds;
  for (const Tried& each : tried_) {
    if (each.confirming) runs.push_back(each);
    // A failure that may be chance bounds nothing, nor a step that a run
    // outdid.
    const bool outdone = !each.confirming && each.level < runs_.high && !guide_;
    if (each.level <= runs_.low
            ? each.confirming || each.verdict == Verdict::kMet
            : (each.clear || BlamesClient(each.verdict)) &&
                  !(outdone && !each.falls_behind && runs_.low > 0))
      bounds.push_back(each);
  }
  Capacity capacity = BestOf(runs, full_.kind);
  if (capacity.met) {
    capacity.items_per_second =
        std::ranges::find(runs, capacity.max_level, &JudgedLoad::level)
            ->items_per_second;
    capacity.remarks.clear();
  }
  capacity.failed_level = capacity.items_per_second_high = std::nullopt;
  capacity.failed_part.clear();
  SetLimit(bounds, full_.kind, capacity);
  if (!capacity.met) {
    if (misses_alone_ && tried_.size() == 1) {
      capacity.loads = {{level_, tried_.front().verdict}};
      capacity.items_per_second_high = 0;
      capacity.note = "even one request at a time misses the limit";
    }
    // Down to the lightest load, the search found nothing that passes.
    if (capacity.failed_level <= lightest_ && capacity.items_per_second_high)
      capacity.items_per_second_high = 0;
    if (std::ranges::any_of(tried_, [](const Tried& each) {
          return each.verdict == Verdict::kMet && !each.confirming;
        }))
      capacity.note = absl::StrCat(
          "short steps met the limit and long runs did not", kWhyStepsDoBetter);
    if (MissesAtAnyLoad())
      capacity.note =
          "a far lighter load missed the limit about as often, as it would on "
          "a source that stalls or answers late";
    return capacity;
  }
  // Any rate above the peak would queue without end.
  if (peak_ > 0 && capacity.limited_by == LimitedBy::kLoadLimit &&
      capacity.max_level >= (1 - kFirm) * peak_) {
    capacity.limited_by = LimitedBy::kThroughput;
    capacity.items_per_second_high = std::max(peak_, capacity.items_per_second);
  }
  capacity.note = Doubt(capacity);
  if (capacity.items_per_second_high || !capacity.note.empty())
    capacity.certainty =
        capacity.note.empty() ? Certainty::kFirm : Certainty::kRough;
  return capacity;
}

}  // namespace p11bench
