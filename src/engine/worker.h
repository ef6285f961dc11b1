#ifndef P11BENCH_SRC_ENGINE_WORKER_H_
#define P11BENCH_SRC_ENGINE_WORKER_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "src/base/operation.h"
#include "src/base/pacer.h"
#include "src/engine/phases.h"
#include "src/engine/recorder.h"
#include "src/engine/run_control.h"

namespace p11bench {

// Under a cap, workers start their requests through this one at a time.
struct Turnstile {
  std::mutex mutex;
  Nanos held_until = 0;  // When the cap last stopped holding them back.
};

// What keeps a load from harming its source.
struct Guards {
  int workers = 1;
  Turnstile* turnstile = nullptr;
  bool is_even_rate = false;
  const StopIf* stop_if = nullptr;
  Nanos longest_sleep = 500 * kMillisecond;  // Before it sees a stop.
};

// What another thread needs to know of a worker to apply --stop_if.
struct Vitals {
  std::atomic<Nanos> due = kNever;  // Of the request in hand.
  std::array<std::atomic<int64_t>, StopIf::kMostLatencies> slow{};
};

// Times one thread's requests. Tests give it a simulated clock.
template <typename Clock>
class alignas(kCacheLine) Worker {
 public:
  // `gauge` is null where workers must share no cache line. A worker that has
  // a core to itself `spins` through the end of a wait, to start on time.
  Worker(Operation& operation, LoadKind kind, RunControl& control,
         InFlightGauge* gauge, bool spins, Clock clock = {})
      : clock_(clock),
        operation_(operation),
        control_(control),
        gauge_(gauge),
        spin_(spins ? kSpin : 0),
        is_open_loop_(kind == LoadKind::kRate),
        chain_below_(operation.FinishCallsSource() ? 0 : ShortTimes::kLimit),
        leases_(operation.NeedsLease()),
        recorder_(operation, kind, control, /*few=*/gauge == nullptr) {}

  void set_guards(const Guards& guards) { guards_ = guards; }
  // For a load that is run for its throughput alone.
  void TimeShortRequestsInGroups() { groups_ = operation_.Parts().empty(); }

  // Serves a request that starts now(), and returns when its timed part ended.
  Nanos Serve(Nanos due) {
    if (guards_.stop_if != nullptr) [[unlikely]]
      vitals_.due.store(std::max(due, held_until_), std::memory_order_relaxed);
    recorder_.RecordStart(due);
    if (gauge_ != nullptr) gauge_->Enter();
    const Outcome ran = operation_.Run();
    const Nanos end = clock_.Now();
    if (gauge_ != nullptr) gauge_->Leave();
    recorder_.Advance(end);
    Conclude(due, end, ran, operation_.Finish(ran.ok()));
    return end;
  }

  // Returns early if the run is stopped.
  void WaitUntil(Nanos due) {
    while (ReadClock() < due && !stopped()) {
      if (due - now_ > spin_) {
        recorder_.Rest();
        clock_.Sleep(std::min(due - now_ - spin_, guards_.longest_sleep));
      } else {
        SpinPause();
      }
    }
  }

  // Around each burst of `size` requests. The first waits for the cap.
  void BeginBurst(int64_t size) {
    if (guards_.turnstile == nullptr) return;
    WaitUntil(ReadClock() + Pacer::TimeToRoom(size));
    if (!stopped()) Pacer::Count(size);
  }
  void EndBurst() const {
    if (guards_.turnstile != nullptr) Pacer::EndBurst();
  }

  // False if the run is stopped, or its last phase has ended: the request goes
  // unserved. A user whom the cap holds back is `due` that much later.
  bool MayStart(Nanos& due, const Phases& phases) {
    if (guards_.turnstile != nullptr) [[unlikely]] {
      AwaitCap(due, phases);
    } else if (leases_) [[unlikely]] {
      AwaitLease(phases);
    }
    if (now_ < phases.stop && !stopped()) [[likely]]
      return true;
    if (leases_) operation_.Return();
    if (stopped()) return false;
    control_.CloseWindow();
    recorder_.RecordUnserved(due, now_, /*was_sent=*/false);
    return false;
  }

  // Serves a schedule that it has to itself, until its last phase ends.
  template <typename Schedule>
  void ServeLane(Schedule& schedule, const Phases& phases) {
    recorder_.Follow(phases);
    const bool repeats = schedule.IsOneEagerUser() &&
                         recorder_.takes_streaks() &&
                         guards_.stop_if == nullptr;
    Nanos overslept = 0;
    ReadClock();
    for (Nanos due = schedule.Take(); due < phases.stop;
         due = schedule.Take()) {
      if (due > now_) {
        WaitUntil(due);
        overslept = now_ - due;
      }
      if (!MayStart(due, phases)) return;
      overslept = std::min(overslept, now_ - due);
      if (repeats && due == now_ && recorder_.ready_for_streak()) {
        ServeRepeatedly();
      } else {
        Serve(due);
      }
      recorder_.RecordWakeLag(overslept);
      // In an open loop a late start delays the whole backlog behind it.
      if (!Schedule::kOpenLoop) overslept = 0;
      schedule.Done(now_);
    }
  }

  Nanos ReadClock() { return now_ = clock_.Now(); }
  Nanos now() const { return now_; }  // The last reading.
  bool stopped() const { return control_.stopped(); }
  const Vitals& vitals() const { return vitals_; }
  Recorder& recorder() { return recorder_; }

 private:
  void Conclude(Nanos due, Nanos end, Outcome ran, Outcome finished) {
    const Outcome outcome = Outcome::Of(ran, finished);
    recorder_.Record(due, now_, end, outcome);
    if (guards_.stop_if != nullptr) [[unlikely]]
      NoteVitals(outcome.ok() ? end - std::max(due, held_until_) : 0);
    if (leases_) [[unlikely]]
      operation_.Return();
    // After a short request, its end serves as the next one's start: a second
    // clock read would cost more than the bookkeeping that it keeps out.
    if (end - now_ < chain_below_) {
      now_ = end;
    } else {
      recorder_.RecordUpkeep(ReadClock() - end);
    }
    if (outcome.ok()) [[likely]] {
      control_.CountSuccess();
    } else {
      BackOff();
    }
  }

  // These waits are no part of a request's service time.
  void AwaitCap(Nanos& due, const Phases& phases) {
    const Nanos ready = now_;
    Turnstile& turnstile = *guards_.turnstile;
    const std::lock_guard lock(turnstile.mutex);
    if (ReadClock() >= phases.stop || stopped()) return;
    if (const Nanos wait = Pacer::TimeToRoom(1); wait > 0)
      turnstile.held_until = std::min(ReadClock() + wait, phases.stop);
    if (turnstile.held_until > ready) {
      recorder_.RecordHeldUntil(held_until_ = turnstile.held_until);
      WaitUntil(held_until_);
      if (held_until_ >= phases.open) recorder_.RecordHeld(held_until_ - ready);
      if (!is_open_loop_) due += held_until_ - ready;
    }
    if (leases_) AwaitLease(phases);
    if (now_ >= phases.stop || stopped()) return;
    // One that is about on time counts from when it was due, or the clock's
    // jitter would hold back an even rate that is exactly at the cap.
    constexpr Nanos kJitter = 5 * kMillisecond;
    const Nanos late = ReadClock() - due;
    Pacer::Count(1, guards_.is_even_rate && late <= kJitter ? late : 0);
  }

  void AwaitLease(const Phases& phases) {
    if (now_ >= phases.stop || stopped()) return;
    const Nanos admitted = now_;
    const bool opened = operation_.Lease();
    if (ReadClock() >= phases.open && opened)
      recorder_.RecordSessionWait(now_ - admitted);
  }

  void NoteVitals(Nanos latency) {
    vitals_.due.store(kNever, std::memory_order_relaxed);
    const std::vector<Slo>& limits = guards_.stop_if->latencies;
    for (size_t index = 0; index < limits.size(); ++index) {
      if (latency > limits[index].limit) ++vitals_.slow[index];
    }
  }

  // A source that fails every call is given time to recover. Slow successes may
  // all be in flight, so every worker must first have had its turn to fail.
  void BackOff() {
    const int64_t excess =
        control_.CountFailure() - std::max(100, 2 * guards_.workers);
    if (excess <= 0) return;
    WaitUntil(now_ + std::min(excess * kMillisecond,
                              std::clamp(guards_.workers * 10 * kMillisecond,
                                         50 * kMillisecond, kLongestBackOff)));
  }

  // Serve, over and over, for requests that are each due when the last ends.
  // While they are short and succeed, their times are all there is to record.
  void ServeRepeatedly() {
    const Nanos until =
        std::min(recorder_.next_boundary(), now_ + kLongestStreak);
    Nanos start = now_;
    recorder_.RecordStart(start);
    for (int64_t served = 0;; ++served) {
      const Outcome ran = operation_.Run();
      const Nanos end = clock_.Now();
      const bool ordinary =
          ran.ok() && end >= start && end - start < chain_below_ && end < until;
      const Outcome finished = ordinary && !operation_.SkipsFinish()
                                   ? operation_.Finish(true)
                                   : Outcome{};
      if (!ordinary || !finished.ok()) [[unlikely]] {
        CloseStreak(served, start, end);
        return Conclude(start, end, ran,
                        ordinary ? finished : operation_.Finish(ran.ok()));
      }
      recorder_.RecordInStreak(end - start);
      start = end;
      if (!groups_) continue;
      int64_t count = 0;
      const auto [last_ran, last_finished] = RunGroup(count);
      start = clock_.Now();
      if (count > 0)
        recorder_.RecordGroup(std::max<Nanos>(0, start - end), count);
      served += count;
      if (count < kGroup) [[unlikely]] {
        CloseStreak(served + 1, start, start);
        return Conclude(start, start, last_ran, last_finished);
      }
    }
  }

  // Stops at a request that fails, and gives how it ran and finished.
  std::pair<Outcome, Outcome> RunGroup(int64_t& count) {
    for (; count < kGroup; ++count) {
      const Outcome ran = operation_.Run();
      if (ran.ok() && operation_.SkipsFinish()) continue;
      const Outcome finished = operation_.Finish(ran.ok());
      if (!ran.ok() || !finished.ok()) [[unlikely]]
        return {ran, finished};
    }
    return {};
  }

  // `served` requests came before the one from `start` to `end`.
  void CloseStreak(int64_t served, Nanos start, Nanos end) {
    if (served > 0) {
      recorder_.RecordStreak(now_, start, served);
      control_.CountSuccess();
    }
    now_ = start;
    recorder_.Advance(end);
  }

  static constexpr int64_t kGroup = 64;
  static constexpr Nanos kLongestStreak = 100 * kMicrosecond;
  static constexpr Nanos kSpin = 200 * kMicrosecond;
  static constexpr Nanos kLongestBackOff = 500 * kMillisecond;

  Clock clock_;
  Operation& operation_;
  RunControl& control_;
  InFlightGauge* gauge_;
  Nanos spin_;
  bool is_open_loop_;
  Nanos chain_below_;
  bool leases_;
  bool groups_ = false;
  Guards guards_;
  Vitals vitals_;
  // By the cap, which --stop_if must not blame on the source.
  Nanos held_until_ = 0;
  Nanos now_ = 0;
  Recorder recorder_;
};

using RealWorker = Worker<RequestClock>;

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_WORKER_H_
