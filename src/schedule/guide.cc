#include "src/schedule/guide.h"

#include <algorithm>
#include <cmath>

#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

// A load that lies this share from the knee says little about it, and two
// knees that lie twice as far apart disagree.
constexpr double kReach = 0.1;

}  // namespace

Guide::Guide(const Load& full, const Slo& slo, const Prior& prior)
    : full_(full), slo_(slo), peak_(prior.saturation.items_per_second) {
  const Record& held = *prior.saturation.rows.front();
  const std::optional<Interval>& interval = prior.saturation.interval;
  is_regular_ = !full.poisson() &&
                (!interval || interval->high < (1 + kAlike) * peak_ ||
                 held.latency.max < 1.5 * held.latency.min.value_or(0));
  const double thinking = peak_ * ToSeconds(full.think);
  users_that_fill_ = held.id.load.level() + thinking;
  first_knee_ =
      full.kind == LoadKind::kRate
          ? FirstKnee(full, *prior.alone, slo, peak_)
          : KneeAfter(held.id.load, *prior.held, slo, peak_).level + thinking;
}

void Guide::Take(const JudgedLoad& load, const Evidence& evidence,
                 bool confirming, double missed) {
  // What it served when it was full is more recent than its peak, but a step is
  // too short to lower that by much.
  const bool was_full = full_.kind == LoadKind::kUsers
                            ? confirming && load.level > users_that_fill_
                            : load.falls_behind;
  if (was_full)
    peak_ = confirming ? 0 : (1 - kReach / 2) * std::min(peak_, load.level);
  peak_ = std::max(peak_, load.items_per_second);
  (confirming ? runs_ : steps_)
      .push_back({load.level, missed,
                  KneeAfter(full_.AtLevel(load.level), evidence, slo_, peak_)});
}

Knee Guide::knee() const {
  if (steps_.empty() && runs_.empty()) return {first_knee_};
  Knee pooled{.is_smooth = true};
  double weights = 0;
  double lowest = kMaxRate;
  double highest = 0;
  for (const auto& [level, missed, own] : runs_.empty() ? steps_ : runs_) {
    const double distance =
        std::log(std::max(own.level / level, 0.01)) / kReach;
    const double weight = own.requests / (1 + std::pow(distance, 4));
    pooled.level += weight * own.level;
    weights += weight;
    if (std::abs(distance) > 1.5) continue;
    pooled.requests = std::max(pooled.requests, own.requests);
    lowest = std::min(lowest, own.level);
    highest = std::max(highest, own.level);
    pooled.is_smooth &= own.is_smooth && highest < (1 + 2 * kReach) * lowest;
  }
  pooled.level /= weights;
  // The first knee is about as sure as a run of so many random arrivals.
  constexpr double kWorth = 2 * kFewArrivals;
  if (full_.poisson() && pooled.is_smooth && pooled.requests > 0 &&
      std::abs(first_knee_ / pooled.level - 1) < 2 * kReach)
    pooled.level = std::lerp(pooled.level, first_knee_,
                             kWorth / (kWorth + pooled.requests));
  return pooled;
}

double Guide::Aim() const {
  const double margin = is_regular_ || full_.poisson() ? kMargin / 2 : kMargin;
  // One user may be much more than the margin.
  return (1 - margin) * knee().level +
         (full_.kind == LoadKind::kUsers ? 0.3 : 0);
}

// That takes a long run nearby, with few enough misses for such a level.
bool Guide::VouchesFor(double level) const {
  if (const Knee pooled = knee(); !pooled.is_smooth || level > pooled.level)
    return false;
  const double rate = full_.kind == LoadKind::kRate ? level : peak_;
  const double many =
      0.7 * rate * SecondsForClusters(full_.AtLevel(level), slo_, rate);
  return std::ranges::any_of(runs_, [&](const Seen& run) {
    return run.knee.requests >= many && level >= (1 - kReach) * run.level &&
           level <= run.level * (1 + kReach * (1 - run.missed));
  });
}

}  // namespace p11bench
