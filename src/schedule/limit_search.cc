#include "src/schedule/limit_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/judge/capacity.h"
#include "src/model/units.h"
#include "src/schedule/attempts.h"

namespace p11bench {
namespace {

constexpr double kFirstRate = 20;
constexpr double kStepResolution = 0.02;
constexpr double kRunResolution = 0.05;
// A firm answer lies within this share of a load that failed.
constexpr double kFirm = 0.1;
// How far above a lone failure the load that tests it lies.
constexpr double kSecondOpinion = 1.2;
constexpr int kMostRuns = 14;
// Each as a multiple of the run before.
constexpr std::array kRetreats = {0.97, 0.93, 0.85, 0.7, 0.5, 0.25, 0.1};
constexpr std::array kClimbs = {1.05, 1.15, 1.5, 2.0, 4.0};

double Above(double level, double factor) {
  return std::max(level + 1, std::floor(level * factor));
}

}  // namespace

void LimitSearch::Bracket::Add(double level, bool passed) {
  if (!passed) {
    high = high == 0 ? level : std::min(high, level);
    return;
  }
  low = level;
  if (low >= high) high = 0;
}

bool LimitSearch::Bracket::IsWiderThan(double share) const {
  return high - low > std::max(1.0, share * low);
}

double LimitSearch::Bracket::Middle() const {
  return std::clamp(std::round(std::sqrt(low * high)), low + 1,
                    std::max(low + 1, std::ceil(high) - 1));
}

LimitSearch::LimitSearch(const Load& full, const Slo& slo)
    : full_(full),
      slo_(slo),
      level_(std::min(full.level(),
                      full.kind == LoadKind::kRate ? kFirstRate : 1)) {}

const LimitSearch::Tried* LimitSearch::LastPassed() const {
  const auto found =
      std::find_if(tried_.rbegin(), tried_.rend(), [](const Tried& each) {
        return each.confirming ? each.verdict == Verdict::kMet
                               : each.verdict <= Verdict::kTooFewSamples;
      });
  return found == tried_.rend() ? nullptr : &*found;
}

std::optional<Search::Step> LimitSearch::Next() const {
  if (stage_ == Stage::kDone) return std::nullopt;
  const bool confirming = stage_ == Stage::kConfirming;
  const bool users = full_.kind == LoadKind::kUsers;
  const Tried* passed = LastPassed();
  double latency = 0;
  double rate = users ? 0 : level_;
  if (passed != nullptr) {
    // At worst the source is saturated, and the users queue.
    const double think = ToSeconds(full_.think);
    latency = passed->latency_us / 1e6;
    if (users) {
      latency =
          std::max(latency, (latency + think) * level_ / passed->level - think);
      rate = passed->items_per_second * std::min(1.0, level_ / passed->level);
    }
  }
  const Nanos expected = std::llround(
      std::min({latency, 1.25 * ToSeconds(slo_.limit), 60.0}) * kSecond);
  Load load =
      (confirming ? FullRun(full_, expected) : ShortStep(full_, expected))
          .AtLevel(level_);
  // The queue is longer until the slowest answers have begun to come back.
  if (confirming && users && passed != nullptr)
    load.warmup =
        std::max(load.warmup, std::min(passed->longest, full_.duration) /
                                  kMillisecond * kMillisecond);
  // A run that is sure to be too short for the percentile would be run again.
  if (confirming && passed != nullptr) {
    const double needed = 3.5 * passed->needed / rate;
    load.duration = std::max(
        load.duration,
        static_cast<Nanos>(std::min(needed, ToSeconds(kLongestAttempt)) * 1e3) *
            kMillisecond);
  }
  return Step{load, confirming};
}

void LimitSearch::Take(const std::vector<Evidence>& repetitions) {
  Tried tried{JudgeLoad(level_, repetitions, slo_),
              stage_ == Stage::kConfirming, 1,
              repetitions.front().latency.max()};
  // The part of a mix that is nearest its limit stands for all.
  for (const Requirement& each : RequirementsOf(repetitions.front(), slo_)) {
    tried.at_percentile = std::max<Nanos>(
        tried.at_percentile,
        std::llround(each.Nearness() * static_cast<double>(slo_.limit)));
    tried.needed = std::max(
        tried.needed,
        static_cast<double>(Histogram::SamplesNeeded(each.slo.percentile)) /
            each.evidence->share);
  }
  // Of many narrow passes, one would be luck.
  if (tried.confirming && tried.verdict == Verdict::kMet && !tried.clear)
    tried.verdict = Verdict::kTooFewSamples;
  // More users would only wait longer for --max_rate, and seem to be served.
  if (tried.held && full_.kind == LoadKind::kUsers)
    full_ = full_.AtLevel(level_);
  tried_.push_back(tried);
  if (tried.confirming) {
    TakeRun(tried);
  } else {
    TakeStep(tried);
  }
}

void LimitSearch::TakeStep(const Tried& step) {
  const bool passed = step.verdict <= Verdict::kTooFewSamples;
  // Only slowness is doubted: errors are not provoked with a heavier load.
  if (!passed)
    doubtful_ = steps_.high == 0 && step.verdict != Verdict::kErrors &&
                step.verdict != Verdict::kClientSaturated && !step.falls_behind;
  steps_.Add(level_, passed);
  const double served = std::floor(step.items_per_second);
  if (step.falls_behind && served > steps_.low && served < level_) {
    // What an overloaded source served is the best guess at what it can.
    steps_.high = std::min(steps_.high, Above(served, 1 + kStepResolution));
    level_ =
        std::max(steps_.low + 1, std::floor(served * (1 - kStepResolution)));
  } else if (steps_.high == 0 && steps_.low < full_.level()) {
    // Latency grows at most in step with the users, so headroom is a safe leap.
    const double headroom =
        ToSeconds(slo_.limit) / ToSeconds(step.at_percentile);
    level_ = std::min(full_.level(),
                      std::floor(level_ * std::clamp(headroom, 2.0, 8.0)));
  } else if (steps_.low == 0) {
    // Even if the lightest load missed, a short step is not the last word.
    if (level_ <= 1) stage_ = Stage::kConfirming;
    level_ = std::min(level_, std::ceil(level_ / 5));
  } else if (steps_.IsWiderThan(kStepResolution)) {
    level_ = steps_.Middle();
  } else if (doubtful_ && steps_.high > 0 && steps_.high < full_.level()) {
    // Everything below one failure passed, so it may have been a passing stall.
    level_ = std::min(full_.level(), Above(steps_.high, kSecondOpinion));
  } else {
    level_ = steps_.low;
    stage_ = Stage::kConfirming;
  }
}

// True if the load just above fails for a cause that no longer run would undo.
bool LimitSearch::IsAtAKnownLimit(const Tried& answer) const {
  const double near = Above(answer.level, 1 + kRunResolution);
  const double think = ToSeconds(full_.think);
  const bool queue_is_full =
      full_.kind == LoadKind::kUsers &&
      (ToSeconds(answer.at_percentile) + think) * near / answer.level - think >
          ToSeconds(slo_.limit);
  return std::ranges::any_of(tried_, [&](const Tried& each) {
    if (each.level <= answer.level || each.level > near ||
        each.verdict < Verdict::kTooSlow)
      return false;
    return (each.decisive && (queue_is_full || each.confirming)) ||
           each.verdict == Verdict::kErrors ||
           each.verdict == Verdict::kClientSaturated;
  });
}

void LimitSearch::TakeRun(const Tried& run) {
  if (run.falls_behind && run.items_per_second >= 0.75 * level_)
    saturation_ = std::min(saturation_, run.items_per_second);
  // A rate above what the source serves when pressed can pass only by luck.
  runs_ = {};
  for (Tried& each : tried_) {
    if (!each.confirming || each.verdict != Verdict::kMet) continue;
    if (each.level > saturation_ * 1.005) {
      each.verdict = Verdict::kNotSteady;
    } else {
      runs_.low = std::max(runs_.low, each.level);
    }
  }
  for (const Tried& each : tried_) {
    if (each.confirming && each.level > runs_.low) runs_.Add(each.level, false);
  }
  ++run_count_;
  if (run.verdict == Verdict::kMet && steps_.low == 0 &&
      level_ < full_.level()) {
    // The long run overruled the lightest step, so the search has yet to begin.
    steps_ = {level_, 0};
    level_ = std::min(full_.level(), 2 * level_);
    stage_ = Stage::kStepping;
    return;
  }
  const std::optional<double> next =
      run_count_ < kMostRuns ? LevelAfter(run) : std::nullopt;
  if (!next) stage_ = Stage::kDone;
  level_ = std::min(full_.level(), next.value_or(level_));
}

std::optional<double> LimitSearch::LevelAfter(const Tried& run) {
  if (runs_.low == 0) {
    // A lighter load would have fewer requests still.
    const bool starved =
        run.verdict == Verdict::kTooFewSamples &&
        run.items_per_second * ToSeconds(kLongestAttempt) < 3 * run.needed;
    if (level_ <= 1 || starved || retreats_ == std::ssize(kRetreats))
      return std::nullopt;
    double next = level_ * kRetreats[retreats_++];
    if (run.falls_behind)
      next = std::clamp(run.items_per_second * (1 - kStepResolution), next / 2,
                        next);
    next =
        std::min({next, runs_.high - 1, saturation_ * (1 - kStepResolution)});
    return std::max(1.0, std::floor(next));
  }
  const Tried& answer = *std::ranges::find_if(tried_, [&](const Tried& each) {
    return each.confirming && each.level == runs_.low;
  });
  if (runs_.low >= full_.level() || IsAtAKnownLimit(answer))
    return std::nullopt;
  if (runs_.high == 0)
    return Above(runs_.low,
                 kClimbs[std::min<size_t>(climbs_++, kClimbs.size() - 1)]);
  if (runs_.low + 1 > saturation_ * (1 - 1.5 * kStepResolution))
    return std::nullopt;
  if (runs_.IsWiderThan(kRunResolution))
    return std::max(runs_.low + 1,
                    std::min(runs_.Middle(),
                             std::floor(saturation_ * (1 - kStepResolution))));
  // A narrow failure may be chance, so a heavier load must bear it out.
  const double firm = Above(runs_.low, 1 + kFirm);
  if (HasDecisiveFailure(firm) || firm > saturation_ ||
      runs_.high >= std::min(firm, full_.level()) ||
      std::exchange(doubted_, runs_.low) == runs_.low)
    return std::nullopt;
  return firm;
}

bool LimitSearch::HasDecisiveFailure(double up_to) const {
  return std::ranges::any_of(tried_, [&](const Tried& each) {
    return each.confirming && each.decisive && each.level > runs_.low &&
           each.level <= up_to;
  });
}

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
    if (!each->confirming && each->verdict == Verdict::kMet &&
        each->level > Above(near, 1 + kFirm))
      return absl::StrCat("a short step met the limit at ",
                          FormatNumber(each->level),
                          " and long runs did not, so the source stalls, slows "
                          "down or allows only short bursts");
  }
  return runs_.high == 0 || IsAtAKnownLimit(*answer) ||
                 HasDecisiveFailure(near) || near > saturation_ ||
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
    const bool outdone = !each.confirming && each.level < runs_.high;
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
    // Down to the lightest load, the search found nothing that passes.
    if (capacity.failed_level <= 1 && capacity.items_per_second_high)
      capacity.items_per_second_high = 0;
    return capacity;
  }
  capacity.note = Doubt(capacity);
  if (capacity.items_per_second_high || !capacity.note.empty())
    capacity.certainty =
        capacity.note.empty() ? Certainty::kFirm : Certainty::kRough;
  return capacity;
}

}  // namespace p11bench
