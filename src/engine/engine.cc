#include "src/engine/engine.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/engine/lane_bursts.h"
#include "src/engine/lane_cores.h"
#include "src/engine/pause_watch.h"
#include "src/engine/progress_meter.h"
#include "src/engine/queue_bursts.h"
#include "src/engine/rate_schedule.h"
#include "src/engine/shared_schedule.h"
#include "src/engine/user_schedule.h"
#include "src/engine/worker.h"

namespace p11bench {
namespace {

class LoadRun {
 public:
  LoadRun(const Load& load, ThreadPool& pool, const EngineOptions& options,
          int workers)
      : load_(load),
        pool_(pool),
        options_(options),
        count_(workers),
        cores_(options.lanes ? workers : 0) {}

  absl::StatusOr<Measurement> Run(std::span<Operation* const> operations) {
    RETURN_IF_ERROR(pool_.Grow(count_));
    const bool gauged = !options_.lanes && count_ > 1;
    workers_.resize(count_);
    // Each thread makes its own worker, which keeps its memory near its core.
    RETURN_IF_ERROR(pool_.Run(count_, [&](int index) {
      cores_.Confine(index);
      SetTimerSlack(options_.timer_slack);
      workers_[index] = std::make_unique<RealWorker>(
          *operations[index], load_.kind, control_, gauged ? &gauge_ : nullptr,
          options_.lanes);
      workers_[index]->set_guards(NewGuards());
      if (load_.saturates) workers_[index]->TimeShortRequestsInGroups();
      return absl::OkStatus();
    }));

    if (load_.kind == LoadKind::kBurst) {
      RunBursts();
    } else if (load_.kind == LoadKind::kUsers) {
      // With a worker for each user nothing queues, so nothing but a
      // `max_rate` need be shared.
      RunSustained<UserSchedule>(
          options_.lanes ||
          (count_ == load_.concurrency && load_.max_rate == 0));
    } else {
      RunSustained<RateSchedule>(options_.lanes || count_ == 1,
                                 uint64_t{std::random_device()()});
    }
    control_.CloseWindow();
    if (const absl::Status failure = control_.status(); !failure.ok()) {
      Cause cause = CauseOf(failure);
      cause.under_load = std::ranges::any_of(workers_, [](const auto& worker) {
        return worker->recorder().successes() > 0;
      });
      return WithCause(failure, cause);
    }
    if (const absl::Status error = control_.last_error(); !error.ok())
      total_.last_error = CauseOf(error);
    total_.opened = control_.opened();
    total_.closed = control_.closed();
    total_.overrun = MonotonicNow() - total_.closed;
    if (load_.kind == LoadKind::kBurst)
      total_.started_at =
          WallMicros() - (MonotonicNow() - total_.opened) / kMicrosecond;
    total_.busy_cores =
        ToSeconds(control_.cpu()) /
        ToSeconds(std::max<Nanos>(1, total_.closed - total_.opened));
    // A sustained window's edges are seen a little late, so its use is scaled.
    total_.cpu = load_.kind == LoadKind::kBurst || options_.handover
                     ? control_.cpu()
                     : static_cast<Nanos>(total_.busy_cores *
                                          static_cast<double>(total_.window));
    total_.workers = count_;
    total_.peak_in_flight = gauged ? gauge_.peak() : RecentOverlap();
    return std::move(total_);
  }

 private:
  Guards NewGuards() {
    Guards guards{count_, Pacer::is_capped() ? &turnstile_ : nullptr,
                  load_.kind == LoadKind::kRate && !load_.poisson()};
    if (options_.stop_rule != nullptr)
      guards.stop_if = &options_.stop_rule->limits();
    // A reconnection waits for every worker. Under a rate only a few sleep.
    if (load_.reconnects && (load_.kind == LoadKind::kRate || count_ <= 100))
      guards.longest_sleep = 50 * kMillisecond;
    return guards;
  }

  // Leaves time for every thread to wake, and for a million users' queue.
  Phases NewPhases() const {
    return {load_, clock_.Now() + options_.lead + 30 * kMicrosecond * count_ +
                       20 * load_.concurrency};
  }

  void Start(std::function<void(int)> job) {
    pool_.Start(count_, [this, job = std::move(job)](int index) {
      cores_.Release();
      const Pacer::InRequest counted;
      job(index);
      workers_[index]->recorder().Rest();
    });
  }

  void RunBursts() {
    const Phases phases = NewPhases();
    alignas(kCacheLine) BurstSchedule schedule(load_, phases);
    const auto serve = [&](auto&& bursts) {
      Start([&](int index) { bursts.Serve(*workers_[index], index); });
      Supervise(nullptr);
    };
    if (options_.lanes || count_ == 1) {
      serve(LaneBursts(schedule, phases, control_, count_));
    } else {
      serve(QueueBursts(schedule, phases, control_, count_));
    }
    if (!control_.stopped()) schedule.AddTo(total_, clock_.Step());
  }

  // Ties a sustained load to the clocks that others can read.
  Phases BeginSustained() {
    Phases phases = NewPhases();
    const Nanos now = clock_.Now();
    Progress first{MonotonicNow() + phases.begin - now,
                   WallMicros() + (phases.open - now) / kMicrosecond};
    if (const std::optional<Handover>& handover = options_.handover) {
      const Nanos elapsed = MonotonicNow() - handover->begin;
      phases = {load_, now - elapsed};
      phases.handed_over = phases.begin + handover->sent_until;
      phases.resumed = now;
      first = {handover->begin, handover->started_at, elapsed};
      first.last_due = handover->sent_until;
    }
    total_.started_at = first.started_at;
    if (options_.on_progress)
      meter_.emplace(load_, phases, workers_, gauge_, first,
                     options_.on_progress);
    return phases;
  }

  template <typename Schedule, typename... Extra>
  void RunSustained(bool lane_each, Extra... extra) {
    const Phases phases = BeginSustained();
    if (lane_each) {
      std::mutex draining;
      Start([&](int index) {
        Schedule schedule(load_, phases, Lane{index, count_}, extra...);
        workers_[index]->ServeLane(schedule, phases);
        const std::lock_guard lock(draining);
        schedule.Drain(total_.unfinished);
        total_.held += schedule.held();
      });
      Supervise(&phases);
    } else {
      Schedule schedule(load_, phases, Lane{}, extra...);
      SharedSchedule shared(schedule, phases, count_);
      Start([&](int index) { shared.Serve(*workers_[index], index); });
      Supervise(&phases);
      schedule.Drain(total_.unfinished);
      total_.held += schedule.held();
    }
    control_.AddUnfinishedTo(total_);
    total_.window = load_.duration;
  }

  // Waits for the workers and collects their counts. It also marks the window
  // for a load so light that no worker is awake to see it pass.
  void Supervise(const Phases* phases) {
    constexpr Nanos kPoll = 50 * kMillisecond;
    PauseWatch watch;
    seen_.length = clock_.Now();
    for (bool done = false;;) {
      const Nanos now = clock_.Now();
      if (Stop::requested()) control_.End(Interrupted());
      StopIfNothingSucceeds(now);
      if (options_.stop_rule != nullptr) ApplyStopRule(now, done);
      if (meter_ && absl::IsCancelled(control_.status()))
        meter_->StopClock(now);
      if (meter_ && now >= meter_->next()) meter_->Tell(now, /*done=*/false);
      Nanos next_moment = kNever;
      if (phases != nullptr && !control_.stopped()) {
        if (now >= phases->open) control_.OpenWindow();
        if (now >= phases->close) control_.CloseWindow();
        if (now < phases->close)
          next_moment = now < phases->open ? phases->open : phases->close;
      }
      if (done && next_moment == kNever) break;
      const Nanos wake = std::min(
          {now + kPoll, next_moment, meter_ ? meter_->next() : kNever});
      const Nanos pause = std::max<Nanos>(0, wake - clock_.Now());
      if (done) {
        SleepFor(pause);
      } else {
        done = pool_.WaitFor(pause);
      }
      if (phases != nullptr && next_moment == kNever) continue;
      const Nanos paused = watch.PausedSince(wake, clock_.Now());
      total_.paused += paused;
      if (meter_ && paused > 0) meter_->NotePause(clock_.Now(), paused);
    }
    if (meter_) {
      meter_->Tell(clock_.Now(), /*done=*/true);
      total_.Merge(meter_->total());
    }
    for (const auto& worker : workers_) worker->recorder().AddTo(total_);
  }

  void ApplyStopRule(Nanos now, bool done) {
    StopRule& rule = *options_.stop_rule;
    const std::vector<Slo>& limits = rule.limits().latencies;
    StopRule::Slice total{now};
    StopRule::Late overdue{};
    for (const auto& worker : workers_) {
      total.successes += worker->recorder().successes();
      total.failures += worker->recorder().failures();
      const Nanos age = now - std::min<Nanos>(now, worker->vitals().due);
      for (size_t index = 0; index < limits.size(); ++index) {
        total.slow[index] += worker->vitals().slow[index];
        overdue[index] += age > limits[index].limit ? 1 : 0;
      }
    }
    StopRule::Slice slice{now - seen_.length, total.successes - seen_.successes,
                          total.failures - seen_.failures};
    for (size_t index = 0; index < limits.size(); ++index)
      slice.slow[index] = total.slow[index] - seen_.slow[index];
    slice.paused = (total.paused = total_.paused) - seen_.paused;
    seen_ = total;
    rule.Add(slice);
    // A load that is over keeps its figures, whatever its caller then finds.
    if (!done && rule.IsBroken(overdue)) control_.End(Interrupted());
  }

  void StopIfNothingSucceeds(Nanos now) {
    const absl::Status error = control_.last_error();
    if (error.ok() || IsThrottled(error)) return;  // A quota is no death.
    Counts current{now, 0, 0};
    for (const auto& worker : workers_) {
      current.successes += worker->recorder().successes();
      current.failures += worker->recorder().failures();
    }
    if (!last_success_ || current.successes > last_success_->successes)
      last_success_ = current;
    const Nanos silence = now - last_success_->time;
    const int64_t failures = current.failures - last_success_->failures;
    // Slow successes may all still be in flight, so every worker must have had
    // its turn to fail. To reconnect costs less than to end the case, and so
    // takes less proof.
    const bool is_proven =
        load_.reconnects
            ? failures >= 3 &&
                  static_cast<double>(failures) * ToSeconds(silence) >= 5
            : failures >= std::max(20, 2 * count_);
    if (silence >= options_.failure_patience && is_proven)
      control_.End(SourceLost("nothing succeeds any more: ", error));
  }

  // The most requests that overlapped among each worker's last few: lanes
  // cannot share a gauge.
  int RecentOverlap() const {
    std::vector<std::pair<Nanos, int>> changes;
    for (const auto& worker : workers_) {
      for (const Recorder::Interval& interval : worker->recorder().recent()) {
        changes.emplace_back(interval.start, 1);
        changes.emplace_back(interval.end, -1);
      }
    }
    std::sort(changes.begin(), changes.end());
    int inside = 0;
    int peak = 1;
    for (const auto& [time, change] : changes)
      peak = std::max(peak, inside += change);
    return peak;
  }

  struct Counts {
    Nanos time;
    int64_t successes;
    int64_t failures;
  };

  RunControl control_;
  InFlightGauge gauge_;
  Turnstile turnstile_;
  const Load& load_;
  ThreadPool& pool_;
  const EngineOptions& options_;
  RequestClock clock_;
  const int count_;
  const LaneCores cores_;
  std::vector<std::unique_ptr<RealWorker>> workers_;
  std::optional<Counts> last_success_;
  std::optional<ProgressMeter> meter_;
  StopRule::Slice seen_;  // Totals, and the time, when the rule was last fed.
  Measurement total_;
};

}  // namespace

absl::StatusOr<Measurement> RunLoad(const Load& load,
                                    std::span<Operation* const> operations,
                                    ThreadPool& pool,
                                    const EngineOptions& options) {
  return LoadRun(load, pool, options, static_cast<int>(operations.size()))
      .Run(operations);
}

Histogram NeverSent(const Load& load, Nanos sent_until) {
  Phases phases(load, 0);
  phases.handed_over = sent_until;
  Histogram ages;
  if (sent_until >= phases.close) return ages;
  if (load.kind == LoadKind::kRate) {
    RateSchedule(load, phases, Lane{}, std::random_device()()).Drain(ages);
  } else {
    UserSchedule(load, phases, Lane{}).Drain(ages);
  }
  return ages;
}

double MeasureLoopCost() {
  struct Nothing final : Operation {
    Outcome Run() override { return {}; }
    absl::Status Explain(Outcome /*outcome*/) const override { return {}; }
  } nothing;
  RunControl control;
  RealWorker worker(nothing, LoadKind::kBurst, control, nullptr, false);
  worker.recorder().set_measuring(true);
  constexpr int kRequests = 1000;
  Nanos fastest = kNever;
  for (int round = 0; round < 10; ++round) {
    const Nanos start = worker.ReadClock();
    for (int request = 0; request < kRequests; ++request)
      worker.Serve(worker.now());
    fastest = std::min(fastest, worker.now() - start);
  }
  return static_cast<double>(fastest) / kRequests;
}

}  // namespace p11bench
