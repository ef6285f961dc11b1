#include "src/schedule/limit_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/judge/capacity.h"
#include "src/judge/thresholds.h"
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

constexpr const char* kWhyStepsDoBetter =
    ", either by chance or because the source stalls, slows down or allows "
    "only short bursts";

Load FullRun(const Load& full, Nanos latency) {
  Load run = full;
  // Users who start together have short first latencies, so let those pass.
  run.warmup =
      std::max(full.warmup, (latency * 3 / 2) / kMillisecond * kMillisecond);
  return run;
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

Load ShortStep(const Load& full, Nanos latency) {
  Load step = full;
  step.ramp = 0;
  step.duration = std::min(
      full.duration, std::max({full.duration / 15, kSecond,
                               4 * latency / kMillisecond * kMillisecond}));
  step.warmup =
      std::min(full.duration, std::max(100 * kMillisecond, full.think));
  return FullRun(step, latency);
}

double LimitSearch::GrainsInOne(double level) const {
  return full_.kind != LoadKind::kRate || level >= 20 ? 1
         : level >= 2                                 ? 10
                                                      : 100;
}

double LimitSearch::Floor(double level) const {
  return std::floor(level * GrainsInOne(level) + 1e-6) / GrainsInOne(level);
}

double LimitSearch::Above(double level, double factor) const {
  return Floor(std::max(level + 1 / GrainsInOne(level), level * factor));
}

bool LimitSearch::IsWiderThan(const Bracket& bracket, double share) const {
  return bracket.high >
         std::max(Above(bracket.low, 1), (1 + share) * bracket.low);
}

double LimitSearch::Middle(const Bracket& bracket) const {
  const double middle = std::sqrt(bracket.low * bracket.high);
  return std::max(Above(bracket.low, 1),
                  Floor(middle + 0.5 / GrainsInOne(middle)));
}

LimitSearch::LimitSearch(const Load& full, const Slo& slo,
                         const Saturation& saturation)
    : full_(full), slo_(slo) {
  if (full.kind != LoadKind::kRate) return;
  level_ = std::min(full.level(), kFirstRate);
  if (saturation.rows.empty()) return;
  // Nothing queues at a tenth of what the source can serve.
  const double peak = saturation.interval ? saturation.interval->high
                                          : saturation.items_per_second;
  lightest_ = std::min({std::max(Floor(peak / 10), 0.01), 1.0, full.level()});
  // The speed of a source that computes here wanders too much to be a bound.
  if (saturation.limited_by != LimitedBy::kDevice || peak >= full.level() ||
      saturation.rows.front()->details.computes_on_client)
    return;
  saturation_ = peak_ = peak;
  steps_.high = Above(peak, 1);
  level_ = std::max(lightest_, Floor(peak / 2));
}

const LimitSearch::Tried* LimitSearch::LastPassed() const {
  const auto found =
      std::find_if(tried_.rbegin(), tried_.rend(), [](const Tried& each) {
        return each.confirming ? each.verdict == Verdict::kMet
                               : each.verdict <= Verdict::kTooFewSamples;
      });
  return found == tried_.rend() ? nullptr : &*found;
}

std::optional<LimitSearch::Step> LimitSearch::Next() const {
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

// A step of few requests cannot tell rates apart that are closer than this.
double LimitSearch::ChanceOfStep() const {
  return full_.kind == LoadKind::kRate ? 0.1 / std::sqrt(steps_.low) : 0;
}

void LimitSearch::TakeStep(const Tried& step) {
  const bool passed = step.verdict <= Verdict::kTooFewSamples;
  // Only slowness is doubted: errors are not provoked with a heavier load.
  if (!passed)
    doubtful_ = (steps_.high == 0 || steps_.high > saturation_) &&
                step.verdict != Verdict::kErrors &&
                step.verdict != Verdict::kClientSaturated && !step.falls_behind;
  steps_.Add(level_, passed);
  if (steps_.high == 0 && peak_ > 0) steps_.high = Above(peak_, 1);
  const double served = Floor(step.items_per_second);
  if (step.falls_behind && served >= lightest_ && served > steps_.low &&
      served < level_) {
    // What an overloaded source served is the best guess at what it can.
    steps_.high = std::min(steps_.high, Above(served, 1 + kStepResolution));
    level_ = std::max({lightest_, Above(steps_.low, 1),
                       Floor(served * (1 - kStepResolution))});
  } else if (steps_.high == 0 && steps_.low < full_.level()) {
    // Latency grows at most in step with the users, so headroom is a safe leap.
    const double headroom =
        ToSeconds(slo_.limit) / ToSeconds(step.at_percentile);
    level_ =
        std::min(full_.level(), Floor(level_ * std::clamp(headroom, 2.0, 8.0)));
  } else if (steps_.low == 0) {
    // Even if the lightest load missed, a short step is not the last word.
    if (level_ <= lightest_) stage_ = Stage::kConfirming;
    level_ = std::min(level_, std::max(lightest_, Floor(level_ / 5)));
  } else if (IsWiderThan(steps_, std::max(kStepResolution, ChanceOfStep()))) {
    level_ = Middle(steps_);
  } else if (doubtful_ && steps_.high > 0 &&
             Above(steps_.high, 1) < std::min(full_.level() + 1, saturation_)) {
    // Everything below one failure passed, so it may have been a passing stall.
    level_ = std::min({full_.level(), Above(steps_.high, kSecondOpinion),
                       Floor(saturation_)});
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
    if (level_ <= lightest_ || starved || retreats_ == std::ssize(kRetreats))
      return std::nullopt;
    double next = level_ * kRetreats[retreats_++];
    if (run.falls_behind)
      next = std::clamp(run.items_per_second * (1 - kStepResolution), next / 2,
                        next);
    next = std::min({next, runs_.high - 1 / GrainsInOne(next),
                     saturation_ * (1 - kStepResolution)});
    return std::max(lightest_, Floor(next));
  }
  const Tried& answer = *std::ranges::find_if(tried_, [&](const Tried& each) {
    return each.confirming && each.level == runs_.low;
  });
  if (runs_.low >= full_.level() || IsAtAKnownLimit(answer))
    return std::nullopt;
  if (Above(runs_.low, 1) > saturation_ * (1 - 1.5 * kStepResolution))
    return std::nullopt;
  const double most = Floor(saturation_ * (1 - kStepResolution));
  if (runs_.high == 0)
    return std::min(
        most, Above(runs_.low,
                    kClimbs[std::min<size_t>(climbs_++, kClimbs.size() - 1)]));
  if (IsWiderThan(runs_, kRunResolution))
    return std::max(Above(runs_.low, 1), std::min(Middle(runs_), most));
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
                          FormatNumber(each->level), " and long runs did not",
                          kWhyStepsDoBetter);
  }
  if (full_.poisson() &&
      answer->level * ToSeconds(kLongestAttempt) < kRequestsForMean)
    return "the source is so slow that a run holds too few random arrivals to "
           "place its capacity closely";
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
    if (capacity.failed_level <= lightest_ && capacity.items_per_second_high)
      capacity.items_per_second_high = 0;
    if (std::ranges::any_of(tried_, [](const Tried& each) {
          return each.verdict == Verdict::kMet && !each.confirming;
        }))
      capacity.note = absl::StrCat(
          "short steps met the limit and long runs did not", kWhyStepsDoBetter);
    return capacity;
  }
  // Any rate above the peak would queue without end.
  if (peak_ > 0 && capacity.limited_by == LimitedBy::kLoadLimit &&
      capacity.max_level >= (1 - kFirm) * peak_) {
    capacity.limited_by = LimitedBy::kLatency;
    capacity.items_per_second_high = std::max(peak_, capacity.items_per_second);
  }
  capacity.note = Doubt(capacity);
  if (capacity.items_per_second_high || !capacity.note.empty())
    capacity.certainty =
        capacity.note.empty() ? Certainty::kFirm : Certainty::kRough;
  return capacity;
}

}  // namespace p11bench
