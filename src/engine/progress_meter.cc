#include "src/engine/progress_meter.h"

#include <utility>

namespace p11bench {
namespace {

constexpr Nanos kPeriod = TickGrid::kLongest;
// A request is recorded a little after it ends, once its output is checked.
constexpr Nanos kGrace = 30 * kMillisecond;
// For a worker that stopped while it held its recorder's lock.
constexpr Nanos kLongestWait = kSecond;

}  // namespace

ProgressMeter::ProgressMeter(const Load& load, const Phases& phases,
                             const Workers& workers, const InFlightGauge& gauge,
                             const Progress& first,
                             std::function<void(const Progress&)> tell)
    : log_(load, phases.begin),
      phases_(phases),
      workers_(workers),
      gauge_(gauge),
      first_(first),
      tell_(std::move(tell)) {
  for (const auto& worker : workers_) worker->recorder().LogTo(log_);
  tell_(first_);
}

void ProgressMeter::NotePause(Nanos now, Nanos length) {
  log_.Update(log_.TickAt(now - length / 2),
              [&](Tick& tick) { tick.counts.paused += length; });
}

void ProgressMeter::Tell(Nanos now, bool done) {
  // Just after a tick's grace, so that each step is told as soon as it can be.
  const Nanos into_period = (now - phases_.open - kGrace) % kPeriod;
  next_ = now - into_period + (into_period < 0 ? 0 : kPeriod);

  now = std::min(now, stopped_at_);
  Progress progress = first_;
  progress.now = log_.Elapsed(now);
  progress.through = log_.Elapsed(done ? now : now - kGrace);
  progress.peak_in_flight = gauge_.peak();
  for (const auto& worker : workers_) {
    if (done) worker->recorder().Flush();
    worker->recorder().Collect(phases_.resumed, now, progress);
  }
  progress.through =
      std::max(progress.through, log_.Elapsed(now - kLongestWait));
  const Nanos cpu = std::exchange(cpu_, ProcessCpuTime());
  log_.Update(log_.TickAt(now), [&](Tick& tick) {
    if (now >= phases_.open && now < phases_.close)
      tick.counts.cpu += cpu_ - cpu;
    if (progress.unanswered > 0)
      tick.first_due = std::min(tick.first_due, progress.oldest_due);
  });
  progress.ticks = log_.Take();
  for (const Tick& tick : progress.ticks) total_.Merge(tick.counts);
  tell_(progress);
}

}  // namespace p11bench
