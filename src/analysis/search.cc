#include "src/analysis/search.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace p11bench {
namespace {

constexpr double kFirstRate = 20;
constexpr double kResolution = 0.02;
// How far above a lone failure the step that tests it lies.
constexpr double kSecondOpinion = 1.25;
// How far each confirming run falls back from the one that failed.
constexpr std::array kRetreats = {0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.9};

Nanos LatencyAt(const Evidence& evidence, const Slo& slo) {
  return std::max<Nanos>(evidence.latency.Percentile(slo.percentile)
                             .value_or(evidence.latency.max()),
                         1);
}

// A rate just over the source's builds its backlog too slowly to break the
// limit within one run, and still cannot be sustained.
bool KeepsUp(const Load& load, const Evidence& evidence) {
  if (load.kind != LoadKind::kRate || evidence.items_per_second == 0)
    return true;
  const auto served = static_cast<double>(evidence.latency.count());
  const double offered = load.rate * served / evidence.items_per_second;
  const double chance = 2 + (load.poisson() ? 3 * std::sqrt(offered) : 0);
  // Where a call outlasts the warm-up, the window opens before any can end.
  const double filling = load.rate * std::max(0.0, evidence.service_us / 1e6 -
                                                       ToSeconds(load.warmup));
  return served + static_cast<double>(evidence.window_errors) >=
         0.99 * offered - chance - filling;
}

}  // namespace

CapacitySearch::CapacitySearch(const Load& full, const Slo& slo)
    : full_(full),
      slo_(slo),
      level_(std::min(full.level(),
                      full.kind == LoadKind::kRate ? kFirstRate : 1)) {}

Load CapacitySearch::ShortStep(const Load& full, const Slo& slo) {
  Load step = full;
  step.ramp = 0;
  step.duration = std::min(
      full.duration, std::max({full.duration / 15, kSecond, 4 * slo.limit}));
  // Users who start together have short first latencies, so let those pass.
  step.warmup = std::min(
      full.duration, std::max({100 * kMillisecond, 2 * slo.limit, full.think}));
  return step;
}

std::optional<CapacitySearch::Step> CapacitySearch::Next() const {
  if (stage_ == Stage::kDone) return std::nullopt;
  if (stage_ == Stage::kStepping)
    return Step{ShortStep(full_, slo_).AtLevel(level_), false};
  Load load = full_.AtLevel(level_);
  // Long enough, within reason, to collect the samples that the percentile
  // needs.
  const double expected_rate =
      std::max(passed_items_per_second_ * level_ / passed_, 1e-3);
  const double needed =
      1.5 * static_cast<double>(Histogram::SamplesNeeded(slo_.percentile)) /
      expected_rate;
  load.duration = std::max(
      load.duration, static_cast<Nanos>(std::min(needed, 120.0) * kSecond));
  return Step{load, true};
}

JudgedLoad CapacitySearch::Assess(
    const std::vector<Evidence>& repetitions) const {
  JudgedLoad load = JudgeLoad(level_, repetitions, slo_);
  for (const Evidence& evidence : repetitions) {
    if (!KeepsUp(Next()->load, evidence))
      load.verdict = std::max(load.verdict, Verdict::kTooSlow);
  }
  return load;
}

void CapacitySearch::Take(const std::vector<Evidence>& repetitions) {
  tried_.push_back(Assess(repetitions));
  if (stage_ == Stage::kStepping) {
    TakeStep(repetitions.front());
  } else {
    failure_contradicted_ = ContradictsFailure(repetitions.front());
    TakeConfirmation();
  }
}

void CapacitySearch::TakeStep(const Evidence& evidence) {
  if (tried_.back().verdict <= Verdict::kTooFewSamples) {
    passed_ = level_;
    passed_items_per_second_ = evidence.items_per_second;
    if (passed_ > failed_) failed_ = 0;
  } else {
    // Only slowness is doubted: errors are not provoked with a heavier load.
    doubtful_ = failed_ == 0 && tried_.back().verdict == Verdict::kTooSlow;
    failed_ = failed_ == 0 ? level_ : std::min(failed_, level_);
  }

  if (failed_ == 0 && passed_ < full_.level()) {
    // Latency grows at most in step with the users, so headroom is a safe leap.
    const double headroom =
        ToSeconds(slo_.limit) / ToSeconds(LatencyAt(evidence, slo_));
    level_ = std::min(full_.level(),
                      std::floor(level_ * std::clamp(headroom, 2.0, 8.0)));
  } else if (passed_ == 0) {
    // Even the lightest load missed, but a short step is not the last word.
    if (level_ <= 1) {
      passed_ = level_;
      passed_items_per_second_ = evidence.items_per_second;
      stage_ = Stage::kConfirming;
    } else {
      level_ = std::ceil(level_ / 5);
    }
  } else if (failed_ - passed_ > std::max(1.0, kResolution * passed_)) {
    level_ = std::clamp(std::round(std::sqrt(passed_ * failed_)), passed_ + 1,
                        std::ceil(failed_) - 1);
  } else if (doubtful_ && failed_ > 0 && failed_ < full_.level()) {
    // Everything below one failure passed, so it may have been a passing stall.
    level_ = std::min(full_.level(), std::ceil(kSecondOpinion * failed_));
  } else {
    level_ = passed_;
    stage_ = Stage::kConfirming;
  }
}

bool CapacitySearch::ContradictsFailure(const Evidence& confirming) const {
  if (full_.kind != LoadKind::kUsers || retreats_ > 0 || failed_ <= level_)
    return false;
  // A user's round, thinking included, grows at most in step with the users.
  const double think = ToSeconds(full_.think);
  const double round = ToSeconds(LatencyAt(confirming, slo_)) + think;
  return round * failed_ / level_ - think < ToSeconds(slo_.limit) / 2;
}

void CapacitySearch::TakeConfirmation() {
  if (tried_.back().verdict == Verdict::kMet && level_ == failed_ &&
      level_ < full_.level()) {
    // The long run overruled the lightest step, so the search has yet to begin.
    failed_ = 0;
    level_ = std::min(full_.level(), 2 * level_);
    stage_ = Stage::kStepping;
    return;
  }
  if (tried_.back().verdict <= Verdict::kTooFewSamples || level_ <= 1 ||
      retreats_ == std::ssize(kRetreats)) {
    stage_ = Stage::kDone;
    return;
  }
  level_ = std::max(1.0, std::floor(level_ * (1 - kRetreats[retreats_++])));
}

Capacity CapacitySearch::Answer() const {
  Capacity capacity = BestOf({tried_.back()});
  capacity.limited_by = LimitAbove(capacity.max_level, tried_);
  if (capacity.met && failure_contradicted_ &&
      capacity.limited_by == LimitedBy::kLatency)
    capacity.note =
        "this load left over half the limit unused, so passing stalls may have "
        "failed the heavier ones; repeat the search";
  return capacity;
}

}  // namespace p11bench
