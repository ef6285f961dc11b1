// How long a LimitSearch's next load warms up, and how long it is measured.

#include <algorithm>
#include <cmath>

#include "src/judge/thresholds.h"
#include "src/schedule/attempts.h"
#include "src/schedule/limit_search.h"

namespace p11bench {
namespace {

Load FullRun(const Load& full, Nanos latency) {
  Load run = full;
  // Users who start together have short first latencies, so let those pass.
  run.warmup =
      std::max(full.warmup, (latency * 3 / 2) / kMillisecond * kMillisecond);
  return run;
}

// The timing of a step whose requests are expected to take `latency`.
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

}  // namespace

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
  if (guide_ && users) {
    latency =
        std::max(passed != nullptr && passed->level < level_ ? latency : 0,
                 level_ / guide_->peak() - ToSeconds(full_.think));
    if (passed == nullptr) rate = guide_->peak();
  }
  const Nanos expected = std::llround(
      std::min({latency, 1.25 * ToSeconds(slo_.limit), 60.0}) * kSecond);
  Load load =
      (confirming ? FullRun(full_, expected) : ShortStep(full_, expected))
          .AtLevel(level_);
  // Until late answers begin to come back, they look like a growing backlog.
  if (!users)
    load.warmup =
        std::max(load.warmup, std::min(slowest_alone_, full_.duration / 4) /
                                  kMillisecond * kMillisecond);
  // The queue is longer until the slowest answers have begun to come back.
  if (confirming && users && passed != nullptr)
    load.warmup =
        std::max(load.warmup, std::min(passed->longest, full_.duration) /
                                  kMillisecond * kMillisecond);
  const double seconds =
      std::min(SecondsNeeded(load, rate), ToSeconds(kLongestAttempt));
  load.duration =
      std::max(load.duration, static_cast<Nanos>(seconds * 1e3) * kMillisecond);
  return Step{load, confirming,
              confirming ? IsVouchedFor(level_)
                         : stage_ == Stage::kBounding && full_.poisson()};
}

// A load that is sure to be too short would be run again. It should serve
// `rate` a second.
double LimitSearch::SecondsNeeded(const Load& load, double rate) const {
  if (misses_alone_ && tried_.empty() && full_.kind == LoadKind::kRate)
    return 2 * kClearSamples / (rarest_missing_ * rate);
  const double for_clusters =
      guide_ && full_.poisson() ? SecondsForClusters(load, slo_, rate) : 0;
  if (stage_ != Stage::kConfirming)
    return std::min(for_clusters / 2, ToSeconds(full_.duration) /
                                          (stage_ == Stage::kBounding ? 1 : 2));
  const Tried* passed = LastPassed();
  const bool places_knee = for_clusters > 0 && may_run_on_ &&
                           !IsVouchedFor(level_) &&
                           (run_count_ == 0 || guide_->knee().is_smooth);
  return std::max(passed != nullptr ? 3.5 * passed->needed / rate : 0,
                  places_knee ? for_clusters : 0);
}

}  // namespace p11bench
