#include "src/schedule/limit_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "src/judge/thresholds.h"
#include "src/schedule/attempts.h"

namespace p11bench {
namespace {

constexpr double kFirstRate = 20;
constexpr double kStepResolution = 0.02;
constexpr double kRunResolution = 0.05;
// How far above a lone failure the load that tests it lies.
constexpr double kSecondOpinion = 1.2;
constexpr int kMostRuns = 14;
constexpr int kMostGuesses = 3;
// Each as a multiple of the run before.
constexpr std::array kRetreats = {0.97, 0.93, 0.85, 0.7, 0.5, 0.25, 0.1};
constexpr std::array kClimbs = {1.05, 1.15, 1.5, 2.0, 4.0};

}  // namespace

void LimitSearch::Bracket::Add(double level, bool passed) {
  if (!passed) {
    high = high == 0 ? level : std::min(high, level);
    return;
  }
  low = level;
  if (low >= high) high = 0;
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

bool MissesAlone(const Evidence& alone, const Slo& slo) {
  const JudgedLoad judged = JudgeLoad(1, {alone}, slo);
  return judged.verdict == Verdict::kTooSlow &&
         (judged.all_too_slow || judged.decisive);
}

LimitSearch::LimitSearch(const Load& full, const Slo& slo, const Prior& prior,
                         bool may_run_on)
    : full_(full),
      slo_(slo),
      may_run_on_(may_run_on),
      misses_alone_(prior.alone && MissesAlone(*prior.alone, slo)) {
  if (full.kind == LoadKind::kRate) level_ = std::min(full.level(), kFirstRate);
  if (misses_alone_) {
    StartAlone(*prior.alone);
  } else if (!prior.saturation.rows.empty()) {
    StartFrom(prior);
  }
}

// One light step will bear out what one user showed.
void LimitSearch::StartAlone(const Evidence& alone) {
  if (full_.kind != LoadKind::kRate) return;
  level_ = std::min(full_.level(),
                    std::max(0.01, Floor(alone.items_per_second / 2)));
  lightest_ = std::min(level_, 1.0);
  for (const Requirement& each : RequirementsOf(alone, slo_)) {
    if (each.Nearness() > 1)
      rarest_missing_ = std::min(rarest_missing_, each.evidence->share);
  }
}

void LimitSearch::StartFrom(const Prior& prior) {
  const Saturation& saturation = prior.saturation;
  const bool rates = full_.kind == LoadKind::kRate;
  slowest_alone_ = prior.alone->latency.max();
  const double peak = saturation.interval ? saturation.interval->high
                                          : saturation.items_per_second;
  // Nothing queues at a tenth of what the source can serve.
  if (rates)
    lightest_ =
        std::min({std::max(Floor(peak / 10), 0.01), 1.0, full_.level()});
  if (saturation.is_lower_bound()) return;
  // The speed of a source that computes here wanders too much to be a bound.
  if (rates && peak < full_.level() &&
      !saturation.rows.front()->details.computes_on_client &&
      saturation.limited_by == LimitedBy::kDevice) {
    saturation_ = peak_ = peak;
    steps_.high = Above(peak, 1);
  }
  guide_.emplace(full_, slo_, prior);
  level_ = Aim();
  // A long queue makes a step as long as a run, and one of few random arrivals
  // tells less than is known already.
  const double step = ToSeconds(Next()->load.duration);
  if (rates ? full_.poisson() && step * level_ < Guide::kFewArrivals
            : 2 * step > ToSeconds(full_.duration))
    stage_ = Stage::kConfirming;
  // If even the longest run has too few, none can correct the first knee.
  if (full_.poisson() &&
      peak * ToSeconds(kLongestAttempt) < Guide::kFewArrivals) {
    guide_.reset();
    steps_.low = level_;
  }
}

double LimitSearch::Aim() const {
  return std::min(full_.level(), std::max(lightest_, Floor(guide_->Aim())));
}

void LimitSearch::Take(const std::vector<Evidence>& repetitions) {
  Tried tried{JudgeLoad(level_, repetitions, slo_),
              stage_ == Stage::kConfirming, 1,
              repetitions.front().latency.max()};
  tried.requests = static_cast<double>(repetitions.front().latency.count());
  // The part of a mix that is nearest its limit stands for all.
  for (const Requirement& each : RequirementsOf(repetitions.front(), slo_)) {
    tried.at_percentile = std::max<Nanos>(
        tried.at_percentile,
        std::llround(each.Nearness() * static_cast<double>(slo_.limit)));
    tried.needed = std::max(
        tried.needed,
        static_cast<double>(Histogram::SamplesNeeded(each.slo.percentile)) /
            each.evidence->share);
    tried.is_smooth &= TailOf(each).is_smooth;
    const Misses misses = MissesOf(*each.evidence, each.slo);
    tried.missed = std::max(
        tried.missed, static_cast<double>(misses.slow + misses.errors) /
                          std::max(1.0, static_cast<double>(misses.total)) /
                          (1 - each.slo.percentile / 100));
  }
  const bool was_vouched_for = IsVouchedFor(level_);
  // A queue explains only slowness. A load that was disturbed says nothing
  // about it.
  const bool was_disturbed = tried.verdict == Verdict::kClientBusy ||
                             tried.verdict == Verdict::kClientPaused;
  if ((tried.verdict > Verdict::kTooSlow && !was_disturbed) || tried.held ||
      tried.requests == 0)
    guide_.reset();
  if (guide_ && stage_ != Stage::kBounding && !was_disturbed)
    guide_->Take(tried, repetitions.front(), tried.confirming, tried.missed);
  // More users would only wait longer for --max_rate, and seem to be served.
  if (tried.held && full_.kind == LoadKind::kUsers)
    full_ = full_.AtLevel(level_);
  tried_.push_back(tried);
  if (stage_ == Stage::kBounding) return TakeBound(tried);
  if (!tried.confirming) return TakeStep(tried);
  if (run_count_++ == 0) guesses_ = 0;
  // Of many narrow passes, one would be luck. So would random arrivals that
  // passed where as many at a lower rate did not.
  const bool is_belied =
      full_.poisson() && std::ranges::any_of(tried_, [&](const Tried& each) {
        return each.confirming && each.level < level_ &&
               BlamesSource(each.verdict) && 2 * each.requests > tried.requests;
      });
  if (tried.verdict == Verdict::kMet &&
      (is_belied || !(tried.clear || was_vouched_for || IsVouchedFor(level_))))
    tried_.back().verdict = Verdict::kTooFewSamples;
  TakeRun(Tried(tried_.back()));
}

// False if the steps must bisect instead.
bool LimitSearch::FollowKnee() {
  const double next = Aim();
  if (guide_->is_regular() && full_.kind == LoadKind::kUsers) {
    if ((steps_.low > 0 && steps_.high > 0) || steps_.low >= full_.level() ||
        steps_.high == 1)
      return false;
    const double stride = 1 + Guide::kMargin * ++guesses_;
    level_ =
        steps_.low > 0
            ? std::min(full_.level(), std::max(next, Above(level_, stride)))
            : std::max(1.0, std::min(next, Floor(level_ / stride)));
    return true;
  }
  if (std::ranges::any_of(tried_, [&](const Tried& each) {
        return each.decisive && each.level <= next;
      })) {
    guide_.reset();
    return false;
  }
  const bool is_near =
      std::abs(next - level_) <=
      std::max(kRunResolution * level_, 1 / GrainsInOne(level_));
  if (is_near || std::ranges::count(tried_, next, &Tried::level) > 0 ||
      ++guesses_ == kMostGuesses)
    stage_ = Stage::kConfirming;
  level_ = next;
  return true;
}

// Aims the next run at the knee. False if the search must go on without it.
bool LimitSearch::FollowKneeAfterRun(const Tried& run) {
  if (runs_.low > 0 &&
      Aim() < Above(runs_.low, 1 + kNearTheKnee - Guide::kMargin)) {
    stage_ = Stage::kBounding;
    guesses_ = 0;
    TakeBound(run);
    return true;
  }
  double next = Aim();
  // Where the knee is well known, a narrow miss below it was only chance.
  const double below = Floor(runs_.high - 1 / GrainsInOne(runs_.high));
  if (runs_.high > 0 && !run.clear && IsVouchedFor(runs_.high)) {
    next = std::min(next, below);
  } else if (runs_.low == 0 && retreats_ + 2 < std::ssize(kRetreats)) {
    next = std::min({next, below, Floor(level_ * kRetreats[retreats_])});
    // Stalls and late answers hit a lighter load almost as often.
    retreats_ += run.missed > 1.3 && run.clear && !run.is_smooth ? 2 : 1;
  } else if (runs_.high > 0) {
    next = std::min(next, Floor((1 - Guide::kMargin) * runs_.high));
  }
  if (next <= std::max(lightest_, runs_.low) || guesses_++ >= kMostGuesses ||
      (runs_.low > 0 && next < Above(runs_.low, 1 + Guide::kMargin)))
    return false;
  level_ = next;
  return true;
}

bool LimitSearch::IsBoundedBy(double level) const {
  return std::ranges::any_of(tried_, [&](const Tried& each) {
    return each.level > runs_.low && each.level <= level &&
           each.verdict >= Verdict::kTooSlow &&
           (each.clear || BlamesClient(each.verdict));
  });
}

// The answer is near the knee, and a heavier load must bear that out.
void LimitSearch::TakeBound(const Tried& last) {
  const std::vector<double> bounds =
      full_.poisson() ? std::vector{1 + kNearTheKnee, 1.15, 1.3}
                      : std::vector{1 + kFirm};
  const double level = std::min(
      full_.level(),
      Above(runs_.low, bounds[std::min<size_t>(guesses_, bounds.size() - 1)]));
  // One step costs little, and may fail beyond doubt where a run did not.
  const bool is_bounded =
      full_.poisson() || guesses_ > 0
          ? IsBoundedBy(level)
          : std::ranges::any_of(tried_, [&](const Tried& each) {
              return each.decisive && each.level > runs_.low &&
                     each.level <= level;
            });
  if (is_bounded || Above(runs_.low, 1 + kFirm) > saturation_ ||
      runs_.low >= full_.level()) {
    stage_ = Stage::kDone;
  } else if (guesses_ < std::ssize(bounds) &&
             (guesses_ < 2 || last.verdict != Verdict::kMet)) {
    ++guesses_;
    level_ = level;
  } else {
    guide_.reset();
    const std::optional<double> next = LevelAfter(last);
    stage_ = next ? Stage::kConfirming : Stage::kDone;
    level_ = std::min(full_.level(), next.value_or(level_));
  }
}

// True if a far lighter load missed about as often. No queue causes that.
bool LimitSearch::MissesAtAnyLoad() const {
  const Tried& light = tried_.back();
  return full_.kind == LoadKind::kRate && light.clear &&
         light.verdict == Verdict::kTooSlow && !light.falls_behind &&
         std::ranges::any_of(tried_, [&](const Tried& heavy) {
           return heavy.confirming && heavy.level >= 2 * light.level &&
                  heavy.clear && heavy.verdict == Verdict::kTooSlow &&
                  !heavy.decisive &&
                  light.missed - std::max(0.0, heavy.missed - light.missed) *
                                     light.level / (heavy.level - light.level) >
                      1 + kFirm;
         });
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
  if (misses_alone_ && step.decisive && tried_.size() == 1) {
    stage_ = Stage::kDone;
    return;
  }
  if (guide_ && FollowKnee()) return;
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
  } else if (doubtful_ && !guide_ && steps_.high > 0 &&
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
  if (runs_.low == 0 && MissesAtAnyLoad()) {
    stage_ = Stage::kDone;
    return;
  }
  if (guide_ && FollowKneeAfterRun(run)) return;
  if (run.verdict == Verdict::kMet && steps_.low == 0 && !guide_ &&
      run_count_ == 1 && level_ < full_.level()) {
    // The long run overruled the lightest step, so the search has yet to begin.
    steps_ = {level_, 0};
    level_ = std::min(full_.level(), 2 * level_);
    stage_ = Stage::kStepping;
    return;
  }
  guesses_ = kMostGuesses;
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
    // A narrow pass is already near the answer.
    double next =
        level_ * std::max(kRetreats[retreats_++],
                          run.verdict == Verdict::kTooFewSamples ? 0.7 : 0);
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
  // Few random arrivals cannot tell rates apart that are closer than this.
  const double chance =
      full_.poisson() ? std::min(0.12, 1.5 / std::sqrt(answer.requests)) : 0;
  if (runs_.high == 0)
    return std::min(
        most,
        Above(runs_.low,
              std::max(
                  1 + chance,
                  kClimbs[std::min<size_t>(climbs_++, kClimbs.size() - 1)])));
  if (IsWiderThan(runs_, std::max(kRunResolution, 1.2 * chance)))
    return std::max(Above(runs_.low, 1), std::min(Middle(runs_), most));
  // A narrow failure may be chance, so a heavier load must bear it out.
  const double firm = Above(runs_.low, 1 + std::max(kFirm, 2 * chance));
  if (const double heaviest = std::ranges::max(tried_, {}, &Tried::level).level;
      2 * chance > kFirm && heaviest >= firm &&
      Above(heaviest, 1 + kNearTheKnee) < most && !IsBoundedBy(heaviest))
    return Above(heaviest, 1 + kNearTheKnee);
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

}  // namespace p11bench
