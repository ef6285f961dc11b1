// One worker on its own lane, on a simulated clock.

#include "src/engine/worker.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <utility>

#include "src/engine/rate_schedule.h"
#include "src/engine/user_schedule.h"

namespace p11bench {
namespace {

struct SleepyClock {
  Nanos Now() const { return *time; }
  // Only its first sleep runs over.
  void Sleep(Nanos duration) { *time += duration + std::exchange(overrun, 0); }

  Nanos* time = nullptr;
  Nanos overrun = 0;
};

class Played final : public Operation {
 public:
  explicit Played(std::function<Outcome()> run) : run_(std::move(run)) {}

  Outcome Run() override { return run_(); }
  absl::Status Explain(Outcome outcome) const override {
    return absl::UnavailableError(outcome.call);
  }

 private:
  std::function<Outcome()> run_;
};

// Keeps the worker from serving in streaks.
struct OneByOne : UserSchedule {
  using UserSchedule::UserSchedule;
  static bool IsOneEagerUser() { return false; }
};

template <typename Schedule, typename... Extra>
Measurement ServeAlone(const Load& load, const SleepyClock& clock,
                       Played operation, Extra... extra) {
  RunControl control;
  const Phases phases(load, kMillisecond);
  Schedule schedule(load, phases, Lane{}, extra...);
  Worker worker(operation, load.kind, control, nullptr, false, clock);
  worker.ServeLane(schedule, phases);
  Measurement total;
  worker.recorder().AddTo(total);
  control.AddUnfinishedTo(total);
  return total;
}

// Mostly short requests, with a few slow ones and a few failures.
template <typename Schedule>
Measurement ServeMixture(uint64_t seed) {
  Nanos time = 0;
  std::mt19937_64 random(seed);
  const Load load{.kind = LoadKind::kUsers,
                  .ramp = Nanos(seed % 2) * 50 * kMicrosecond,
                  .warmup = 100 * kMicrosecond,
                  .duration = 3 * kMillisecond};
  return ServeAlone<Schedule>(
      load, {&time}, Played([&] {
        time +=
            static_cast<Nanos>(random() % (random() % 500 == 0 ? 5000 : 1003));
        return random() % 700 == 0 ? Outcome{"call", 1} : Outcome{};
      }));
}

void ExpectSameTimes(const Histogram& a, const Histogram& b) {
  EXPECT_EQ(a.count(), b.count());
  EXPECT_EQ(a.sum(), b.sum());
  EXPECT_EQ(a.min(), b.min());
  EXPECT_EQ(a.max(), b.max());
  for (const Histogram::Bucket& bucket : a.Buckets())
    EXPECT_EQ(a.CountAbove(bucket.low), b.CountAbove(bucket.low));
}

TEST(Worker, StreaksGiveTheSameFiguresAsSingleRequests) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    const Measurement streaks = ServeMixture<UserSchedule>(seed);
    const Measurement singly = ServeMixture<OneByOne>(seed);
    EXPECT_GT(singly.whole.requests(), 5000);
    ExpectSameTimes(streaks.whole.latency, singly.whole.latency);
    ExpectSameTimes(streaks.whole.service, singly.whole.latency);
    ExpectSameTimes(singly.whole.service, singly.whole.latency);
    ExpectSameTimes(streaks.unfinished, singly.unfinished);
    EXPECT_EQ(streaks.served, singly.served);
    EXPECT_EQ(streaks.whole.errors_by_code, singly.whole.errors_by_code);
    EXPECT_EQ(streaks.whole.window_errors, singly.whole.window_errors);
  }
}

TEST(Worker, TheBacklogOfALateWakeUpIsTheHarnesssDoing) {
  Nanos time = 0;
  const Measurement result = ServeAlone<RateSchedule>(
      {.kind = LoadKind::kRate, .rate = 1000, .duration = kSecond},
      {&time, 50 * kMillisecond}, Played([&] {
        time += 500 * kMicrosecond;
        return Outcome{};
      }),
      uint64_t{1});
  // The first starts 50 ms late, and each of the next 99 makes up 0.5 ms.
  EXPECT_EQ(result.wake_lag, 2525 * kMillisecond);
  EXPECT_EQ(result.wake_lag, result.start_lag.sum());
}

TEST(Worker, TheBacklogOfASlowSourceIsNot) {
  Nanos time = 0;
  const Measurement result = ServeAlone<RateSchedule>(
      {.kind = LoadKind::kRate, .rate = 1000, .duration = kSecond}, {&time},
      Played([&] {
        time += 2 * kMillisecond;
        return Outcome{};
      }),
      uint64_t{1});
  EXPECT_GT(result.start_lag.max(), 400 * kMillisecond);
  EXPECT_EQ(result.wake_lag, 0);
}

}  // namespace
}  // namespace p11bench
