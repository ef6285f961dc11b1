#include "src/schedule/peak_search.h"

#include <algorithm>
#include <cmath>

#include "src/judge/capacity.h"

namespace p11bench {
namespace {

constexpr double kNoGain = 0.03;

}  // namespace

std::optional<Search::Step> PeakSearch::Next() const {
  if (done_) return std::nullopt;
  // At worst the source is saturated, and the users queue.
  const double round = best_ > 0 ? std::min(level_ / best_, 60.0) : 0;
  const Nanos latency =
      std::max<Nanos>(0, std::llround(round * kSecond) - full_.think);
  return Step{
      (confirming_ ? FullRun(full_, latency) : ShortStep(full_, latency))
          .AtLevel(level_),
      confirming_};
}

void PeakSearch::Take(const std::vector<Evidence>& repetitions) {
  const JudgedLoad load = JudgeLoad(level_, repetitions, kNoLimit);
  if (!confirming_) return TakeStep(load);
  runs_.push_back(load);
  done_ = load.verdict == Verdict::kMet || level_ <= 1 || runs_.size() == 3;
  level_ = std::floor(level_ / 2);
}

void PeakSearch::TakeStep(const JudgedLoad& step) {
  steps_.push_back(step);
  const bool failed = step.verdict >= Verdict::kTooSlow;
  const bool scales = step.items_per_second > 1.8 * best_;
  flat_steps_ =
      step.items_per_second > (1 + kNoGain) * best_ ? 0 : flat_steps_ + 1;
  if (!failed) best_ = std::max(best_, step.items_per_second);
  if (!failed && !step.held && flat_steps_ < 2 && level_ < full_.level()) {
    // Thinking users barely load a source until there are very many.
    level_ =
        std::min(full_.level(), level_ * (scales && full_.think > 0 ? 4 : 2));
    return;
  }
  confirming_ = true;
  level_ = std::ranges::find_if(steps_, [&](const JudgedLoad& each) {
             return each.items_per_second >= (1 - kNoGain / 2) * best_;
           })->level;
}

Capacity PeakSearch::Answer() const {
  Capacity capacity = BestOf(runs_, full_.kind);
  if (!capacity.met) return capacity;
  // A heavier step that gained nothing bounds the answer as a failure would.
  std::vector<JudgedLoad> loads = runs_;
  for (JudgedLoad step : steps_) {
    if (step.level == capacity.max_level) continue;
    if (step.level > capacity.max_level && step.verdict < Verdict::kTooSlow)
      step.verdict = step.disturbed ? Verdict::kClientBusy : Verdict::kTooSlow;
    loads.push_back(step);
  }
  capacity.items_per_second_high.reset();
  SetLimit(loads, full_.kind, capacity);
  capacity.failed_level.reset();
  if (!capacity.items_per_second_high) return capacity;
  capacity.items_per_second_high = std::max(best_, capacity.items_per_second);
  const bool agree = std::abs(capacity.items_per_second / best_ - 1) <= 0.1;
  capacity.certainty = agree ? Certainty::kFirm : Certainty::kRough;
  if (!agree)
    capacity.note =
        "short and long runs differ by over 10%, so the source's speed varies";
  return capacity;
}

}  // namespace p11bench
