// The engine on real threads. Only counts are asserted, never times.

#include "src/engine/engine.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "src/base/stop.h"
#include "src/model/tick_grid.h"
#include "tests/engine/allocation_count.h"

namespace p11bench {
namespace {

constexpr Outcome kSporadic{"sporadic", 1};
constexpr Outcome kFatal{"fatal", 2};
constexpr Nanos kBrief = 40 * kMillisecond;
// For runs that something other than the clock must end.
constexpr Nanos kEndless = 3600 * kSecond;

struct Script {
  std::function<Outcome(int64_t call)> run = [](int64_t) { return Outcome{}; };
  Outcome finish{};
  std::vector<std::string> parts{};
};

// Counts over all workers.
struct Calls {
  std::atomic<int64_t> run = 0;
  std::atomic<int64_t> finished = 0;
  std::atomic<int64_t> finished_in_window = 0;
  // Requests whose thread allocated since its last one began.
  std::atomic<int64_t> after_allocation = 0;
};

class Scripted final : public Operation {
 public:
  Scripted(const Script& script, Calls& calls)
      : script_(script), calls_(calls) {}

  Outcome Run() override {
    if (last_call_ >= 0 && ThreadAllocations() != allocations_)
      ++calls_.after_allocation;
    allocations_ = ThreadAllocations();
    last_call_ = calls_.run++;
    if (!script_.parts.empty()) set_part(last_call_ % 2);
    return script_.run(last_call_);
  }
  Outcome Finish(bool /*succeeded*/) override {
    ++calls_.finished;
    calls_.finished_in_window += measuring() ? 1 : 0;
    return script_.finish;
  }
  absl::Status Explain(Outcome outcome) const override {
    if (outcome.is_own()) return outcome.ExplainOwn();
    return outcome.code == kFatal.code ? absl::AbortedError(outcome.call)
                                       : absl::UnavailableError(outcome.call);
  }
  std::vector<std::string> Parts() const override { return script_.parts; }

 private:
  const Script& script_;
  Calls& calls_;
  int64_t last_call_ = -1;
  int64_t allocations_ = 0;
};

// Holds each call until `size` are inside.
class Rendezvous {
 public:
  explicit Rendezvous(int64_t size) : size_(size) {}

  Outcome Meet() {
    std::unique_lock lock(mutex_);
    const int64_t complete = (arrived_++ / size_ + 1) * size_;
    if (arrived_ == complete) all_here_.notify_all();
    const bool met = all_here_.wait_for(lock, std::chrono::seconds(60),
                                        [&] { return arrived_ >= complete; });
    return met ? Outcome{} : kFatal;
  }

 private:
  const int64_t size_;
  std::mutex mutex_;
  std::condition_variable all_here_;
  int64_t arrived_ = 0;
};

struct Staff {
  int workers;
  bool lanes;
};

class Engine : public testing::TestWithParam<Staff> {
 protected:
  absl::StatusOr<Measurement> Measure(
      const Load& load, const Script& script,
      std::function<void(const Progress&)> on_progress = nullptr) {
    calls_.run = calls_.finished = calls_.after_allocation = 0;
    std::vector<std::unique_ptr<Operation>> owned;
    std::vector<Operation*> operations;
    for (int worker = 0; worker < GetParam().workers; ++worker) {
      owned.push_back(std::make_unique<Scripted>(script, calls_));
      operations.push_back(owned.back().get());
    }
    return RunLoad(load, operations, pool_,
                   {.lanes = GetParam().lanes,
                    .failure_patience = failure_patience_,
                    .on_progress = std::move(on_progress)});
  }

  // Of each kind; users both with and without a worker each.
  static std::vector<Load> EveryLoad(Nanos duration) {
    const int workers = GetParam().workers;
    std::vector<Load> loads = {
        {.concurrency = workers},
        {.concurrency = 50},
        {.kind = LoadKind::kUsers, .concurrency = workers},
        {.kind = LoadKind::kUsers, .concurrency = 50, .think = kMillisecond},
        {.kind = LoadKind::kRate, .rate = 20'000},
        {.kind = LoadKind::kRate,
         .rate = 20'000,
         .arrivals = Arrivals::kPoisson}};
    for (Load& load : loads) load.duration = duration;
    return loads;
  }

  static Script FatalAt(int64_t last) {
    return {[last](int64_t call) { return call == last ? kFatal : Outcome{}; }};
  }

  ThreadPool pool_;
  Calls calls_;
  Nanos failure_patience_ = kEndless;
};

TEST_P(Engine, ABurstHasAllItsRequestsInsideAtOnce) {
  const int size = GetParam().workers;
  Rendezvous rendezvous(size);
  const auto result =
      Measure({.concurrency = size, .duration = kBrief},
              {[&](int64_t /*call*/) { return rendezvous.Meet(); }});
  ASSERT_EQ(result.status(), absl::OkStatus());
  EXPECT_EQ(result->peak_in_flight, size);
  EXPECT_EQ(result->workers, size);
}

TEST_P(Engine, AStalledSourceDrawsInEveryWorker) {
  const int size = GetParam().workers;
  for (const Load& load :
       {Load{.kind = LoadKind::kRate, .rate = 2000, .duration = kEndless},
        Load{.kind = LoadKind::kUsers,
        .concurrency = 2000,
        .think = kSecond,
        .duration = kEndless}}) {
    Rendezvous rendezvous(size);
    const auto result = Measure(
        load, {[&](int64_t call) {
          return call < size ? rendezvous.Meet() : Outcome::Wrong("all met");
        }});
    EXPECT_EQ(result.status().message(), "wrong bytes: all met");
  }
}

TEST_P(Engine, EveryRequestOfABurstIsServedOnce) {
  const auto result = Measure({.concurrency = 101, .duration = kBrief}, {});
  ASSERT_EQ(result.status(), absl::OkStatus());
  EXPECT_GE(result->bursts, 1);
  EXPECT_EQ(calls_.run, 101 * result->bursts);
  EXPECT_EQ(calls_.finished, calls_.run);
  EXPECT_EQ(result->whole.requests(), calls_.run);
  EXPECT_GT(result->cpu, 0);
}

TEST_P(Engine, WarmUpIsServedAndNotMeasured) {
  // Only the very first call fails, and a whole second of warm-up holds it.
  const auto result = Measure(
      {.concurrency = 101, .warmup = kSecond, .duration = kMillisecond},
      {.run = [](int64_t call) { return call == 0 ? kSporadic : Outcome{}; }});
  ASSERT_EQ(result.status(), absl::OkStatus());
  EXPECT_EQ(result->whole.Errors(), 1);
  EXPECT_EQ(result->whole.window_errors, 0);
  EXPECT_EQ(result->whole.requests(), 101 * result->bursts);
  EXPECT_GT(calls_.run, result->whole.requests() + 1);
  EXPECT_EQ(calls_.finished_in_window, result->whole.requests());
}

TEST_P(Engine, SlicesAndOperationsSeeExactlyTheWindowsRequests) {
  const auto result = Measure({.kind = LoadKind::kUsers,
                               .concurrency = GetParam().workers,
                               .warmup = kBrief,
                               .duration = kBrief},
                              {});
  ASSERT_EQ(result.status(), absl::OkStatus());
  EXPECT_EQ(calls_.finished_in_window, result->whole.requests());
  EXPECT_EQ(
      std::accumulate(result->served.begin(), result->served.end(), int64_t{0}),
      result->whole.requests());
}

TEST_P(Engine, EveryRequestOfARateIsDoneOrUnfinished) {
  for (const double rate : {1000.0, 1e8}) {
    const auto result = Measure(
        {.kind = LoadKind::kRate, .rate = rate, .duration = kBrief}, {});
    ASSERT_EQ(result.status(), absl::OkStatus());
    const int64_t done = result->whole.requests();
    EXPECT_EQ(done + result->unfinished.count(), rate * kBrief / kSecond);
    EXPECT_EQ(result->start_lag.count(), done);
    // Each worker may have been inside a call when the window closed.
    EXPECT_GE(calls_.run, done);
    EXPECT_LE(calls_.run, done + GetParam().workers);
    EXPECT_GT(result->busy_cores, 0);
  }
}

TEST_P(Engine, EachUserWhoThinksForLongMakesOneRequest) {
  // The users' first requests are spread over the think time.
  const auto result = Measure({.kind = LoadKind::kUsers,
                               .concurrency = 200,
                               .think = 2 * kBrief,
                               .duration = kBrief},
                              {});
  ASSERT_EQ(result.status(), absl::OkStatus());
  EXPECT_EQ(result->whole.requests() + result->unfinished.count(), 100);
  EXPECT_GT(result->busy_cores, 0);
}

TEST_P(Engine, ErrorsAreCountedByPartAndKeptOutOfTheFigures) {
  const auto result = Measure(
      {.concurrency = 100, .duration = kBrief},
      {.run =
           [](int64_t call) { return call % 4 == 1 ? kSporadic : Outcome{}; },
       .parts = {"even", "odd"}});
  ASSERT_EQ(result.status(), absl::OkStatus());
  const int64_t quarter = calls_.run / 4;
  EXPECT_EQ(result->whole.errors_by_code.at("sporadic"), quarter);
  EXPECT_EQ(result->whole.window_errors, quarter);
  EXPECT_EQ(result->whole.requests(), 3 * quarter);
  EXPECT_EQ(result->whole.service.count(), 3 * quarter);
  EXPECT_EQ(result->parts.at("even").requests(), 2 * quarter);
  EXPECT_EQ(result->parts.at("even").Errors(), 0);
  EXPECT_EQ(result->parts.at("odd").Errors(), quarter);
  EXPECT_EQ(calls_.finished, calls_.run);
}

TEST_P(Engine, ACountOfBurstsOverridesTheDuration) {
  for (const Nanos duration : {Nanos{1}, kEndless}) {
    const auto result =
        Measure({.concurrency = 7, .duration = duration, .iterations = 5}, {});
    ASSERT_EQ(result.status(), absl::OkStatus());
    EXPECT_EQ(result->bursts, 5);
    EXPECT_EQ(calls_.run, 35);
  }
}

TEST_P(Engine, AFatalErrorEndsEveryLoad) {
  for (const Load& load : EveryLoad(kEndless)) {
    const absl::Status status = Measure(load, FatalAt(20)).status();
    EXPECT_TRUE(absl::IsAborted(status) &&
                absl::StartsWith(status.message(), "fatal"))
        << status;
  }
}

TEST_P(Engine, WrongBytesEndTheRunAtOnce) {
  const auto result = Measure({.concurrency = 1000, .duration = kEndless},
                              {.finish = Outcome::Wrong("differs")});
  EXPECT_TRUE(HasWrongBytes(result.status())) << result.status();
  EXPECT_LE(calls_.run, 2 * GetParam().workers);
}

TEST_P(Engine, GivesUpWhenNothingSucceeds) {
  failure_patience_ = 0;
  const auto result =
      Measure({.kind = LoadKind::kRate, .rate = 5000, .duration = kEndless},
              {[](int64_t call) { return call < 5 ? Outcome{} : kSporadic; }});
  EXPECT_EQ(result.status().message(), "nothing succeeds any more: sporadic");
  EXPECT_EQ(CauseOf(result.status()),
            (Cause{.kind = Cause::Kind::kLost, .under_load = true}));
}

TEST_P(Engine, AnInterruptionEndsTheRun) {
  const auto result =
      Measure({.concurrency = 50, .duration = kEndless}, {[](int64_t) {
                Stop::RequestBySignal(2);
                return Outcome{};
              }});
  Stop::ClearForTest();
  EXPECT_TRUE(absl::IsCancelled(result.status()));
}

TEST_P(Engine, AStopDoesNotReplaceWrongBytesThatComeAfterIt) {
  const auto result =
      Measure({.concurrency = 1, .duration = kEndless}, {[](int64_t) {
                Stop::Request(StopReason::kStopIf);
                SleepFor(200 * kMillisecond);
                return Outcome::Wrong("late");
              }});
  Stop::ClearForTest();
  EXPECT_TRUE(HasWrongBytes(result.status())) << result.status();
}

TEST_P(Engine, AllocatesNothingPerRequest) {
  constexpr int64_t kRequests = 600;
  for (const Load& load : EveryLoad(kEndless)) {
    for (const bool mixed : {false, true}) {
      Script script = FatalAt(kRequests);
      if (mixed) script.parts = {"even", "odd"};
      // The error that ends the run allocates, so the count is taken before it.
      int64_t allocating = -1;
      script.run = [&, run = script.run](int64_t call) {
        if (call == kRequests) allocating = calls_.after_allocation;
        return run(call);
      };
      EXPECT_FALSE(Measure(load, script).ok());
      EXPECT_EQ(allocating, 0) << NameOf(load.kind);
    }
  }
}

TEST_P(Engine, ATimelinesTicksHoldEveryRequestOnce) {
  for (Load load : EveryLoad(120 * kMillisecond)) {
    if (load.kind == LoadKind::kBurst || load.poisson()) continue;
    load.interval = 20 * kMillisecond;
    Script script{
        [](int64_t call) { return call % 500 == 7 ? kSporadic : Outcome{}; }};
    if (load.think > 0) script.parts = {"even", "odd"};
    calls_.finished_in_window = 0;
    Measurement told;
    const auto result = Measure(load, script, [&](const Progress& progress) {
      for (const Tick& tick : progress.ticks) {
        EXPECT_TRUE(TickGrid(load).InsideWindow(tick.index) ||
                    tick.counts.whole.requests() == 0);
        told.Merge(tick.counts);
      }
    });
    ASSERT_EQ(result.status(), absl::OkStatus());
    EXPECT_EQ(told.whole.requests(), result->whole.requests());
    EXPECT_EQ(told.whole.service.count(), result->whole.requests());
    EXPECT_EQ(told.whole.errors_by_code, result->whole.errors_by_code);
    // Streaks skip no Finish here, so the script has its own count.
    EXPECT_EQ(told.whole.requests() + told.whole.window_errors,
              calls_.finished_in_window);
  }
}

TEST_P(Engine, ATimelineTellsOfWorkersThatAreStuck) {
  const int workers = GetParam().workers;
  std::atomic<bool> released = false;
  int64_t told = 0;
  const Script script{[&](int64_t call) {
    SleepFor(10 * kMicrosecond);
    while (call >= 100 && !released) SleepFor(kMillisecond);
    return call < 100 ? Outcome{} : kFatal;
  }};
  const auto result = Measure(
      {.kind = LoadKind::kUsers, .concurrency = workers, .duration = kEndless},
      script, [&](const Progress& progress) {
        for (const Tick& tick : progress.ticks)
          told += tick.counts.whole.requests();
        if (told == 100 && progress.unanswered == workers) released = true;
      });
  EXPECT_TRUE(absl::IsAborted(result.status()));
  EXPECT_EQ(told, 100);
}

TEST_P(Engine, ATimelineAllocatesForItsTicksAlone) {
  constexpr int64_t kRequests = 5000;
  const int workers = GetParam().workers;
  const Load load{
      .kind = LoadKind::kUsers, .concurrency = workers, .duration = kEndless};
  Nanos length = 0;
  EXPECT_FALSE(Measure(load, FatalAt(kRequests), [&](const Progress& progress) {
                 length = progress.now;
               }).ok());
  // Its first tick, each later one, and the error that ends the run.
  EXPECT_LE(calls_.after_allocation,
            workers * (2 + length / TickGrid::kLongest));
}

TEST_P(Engine, OnlyAWorkersFirstErrorOfAKindAllocates) {
  const auto result =
      Measure({.concurrency = 1000, .duration = 1},
              {[](int64_t call) { return call % 2 ? kSporadic : Outcome{}; }});
  ASSERT_EQ(result.status(), absl::OkStatus());
  // At least one, which also shows that allocations are seen.
  EXPECT_GE(calls_.after_allocation, 1);
  EXPECT_LE(calls_.after_allocation, GetParam().workers);
}

INSTANTIATE_TEST_SUITE_P(, Engine,
                         testing::Values(Staff{1, false}, Staff{3, false},
                                         Staff{40, false}, Staff{1, true},
                                         Staff{2, true}),
                         [](const testing::TestParamInfo<Staff>& staff) {
                           return std::to_string(staff.param.workers) +
                                  (staff.param.lanes ? "Lanes" : "Workers");
                         });

}  // namespace
}  // namespace p11bench
