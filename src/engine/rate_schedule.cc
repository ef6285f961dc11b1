#include "src/engine/rate_schedule.h"

#include <algorithm>
#include <cmath>

namespace p11bench {

RateSchedule::RateSchedule(const Load& load, const Phases& phases, Lane lane,
                           uint64_t seed)
    : phases_(phases),
      ramp_(static_cast<double>(load.ramp)),
      poisson_(load.poisson()),
      lanes_(lane.count),
      mean_gap_(kSecond / load.rate * lane.count),
      random_(seed + lane.index),
      erlang_(lane.count, kSecond / load.rate) {
  const double stream_gap = kSecond / load.rate;
  next_ = poisson_ ? std::gamma_distribution<double>(lane.index + 1,
                                                     stream_gap)(random_)
                   : stream_gap * (lane.index + load.phase);
  if (!phases.handed_over) return;
  // The clocks of two processes agree only to a microsecond or so.
  const double served = ProgressAt(*phases.handed_over) + stream_gap / 4;
  while (next_ <= served) SkipThrough(served);
}

Nanos RateSchedule::DueAt(double progress) const {
  if (progress < ramp_ / 2)
    return phases_.begin + static_cast<Nanos>(std::sqrt(2 * ramp_ * progress));
  const double past_close =
      progress -
      (static_cast<double>(phases_.close - phases_.begin) - ramp_ / 2);
  if (past_close < 0)
    return phases_.begin + static_cast<Nanos>(progress + ramp_ / 2);
  if (past_close >= ramp_ / 2) return kNever;
  return phases_.stop -
         static_cast<Nanos>(std::sqrt(ramp_ * (ramp_ - 2 * past_close)));
}

double RateSchedule::ProgressAt(Nanos time) const {
  const auto elapsed = static_cast<double>(time - phases_.begin);
  return elapsed < ramp_ ? elapsed * elapsed / (2 * ramp_)
                         : elapsed - ramp_ / 2;
}

int64_t RateSchedule::SkipThrough(double progress) {
  const double further = std::max(0.0, (progress - next_) / mean_gap_);
  if (!poisson_) {
    const double count = 1 + std::floor(further);
    next_ += count * mean_gap_;
    return static_cast<int64_t>(count);
  }
  if (further < 16) {
    next_ += Gap();
    return 1;
  }
  next_ = progress + Gap();
  return 1 +
         std::poisson_distribution<int64_t>(further * lanes_)(random_) / lanes_;
}

void RateSchedule::Drain(Histogram& unfinished) {
  for (Nanos due = DueAt(next_); due < phases_.close; due = DueAt(next_)) {
    const Nanos age = std::min(phases_.close - due, Histogram::kLongest);
    unfinished.Add(age, SkipThrough(ProgressAt(phases_.close -
                                               Histogram::BucketOf(age).low)));
  }
}

}  // namespace p11bench
