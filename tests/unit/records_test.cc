#include "src/schedule/records.h"

#include <algorithm>
#include <vector>

#include "src/model/time_slots.h"
#include "tests/unit/observations.h"
#include "tests/unit/support.h"

namespace p11bench {
namespace {

using enum Warning::Code;

Record RecordFrom(const std::vector<Observation>& observations,
                  LoadKind kind = LoadKind::kUsers) {
  Trial trial;
  trial.id.task.algorithm = "aes-gcm";
  trial.id.task.payload_bytes = 64;
  trial.id.load = {.kind = kind, .concurrency = 10, .duration = kSecond};
  return RecordsOf(trial, trial.id.load, Must(Combine(observations, kind)))
      .back();
}

bool HasWarning(const Record& record, Warning::Code code) {
  return std::ranges::count(record.details.warnings, code, &Warning::code) > 0;
}

TEST(Record, HasOnlyThePercentilesThatItsSamplesSupport) {
  const Record record = RecordFrom({Steady(500, 20 * kMillisecond)});
  EXPECT_EQ(record.items_per_second, 500);
  EXPECT_EQ(record.bytes_per_second, 500 * 64);
  EXPECT_EQ(record.real_time, 20'000);
  EXPECT_EQ(record.latency.p99, 20'000);
  EXPECT_EQ(record.latency.p999, std::nullopt);
}

TEST(Record, FailingFastDoesNotShortenABurst) {
  Observation observation = Steady(1000, kMillisecond);
  observation.measurement.bursts = 100;
  EXPECT_EQ(RecordFrom({observation}, LoadKind::kBurst).real_time, 1e4);
  observation.measurement.bursts = 200;
  observation.measurement.whole.window_errors = 1000;
  EXPECT_EQ(RecordFrom({observation}, LoadKind::kBurst).real_time, 1e4);
}

TEST(Record, RunnersHistogramsAreMergedNotAveraged) {
  const Record record =
      RecordFrom({Steady(950, kMillisecond), Steady(50, kSecond)});
  EXPECT_EQ(record.items_per_second, 1000);
  EXPECT_NEAR(record.latency.p90.value(), 1e3, 10);
  EXPECT_NEAR(record.latency.p99.value(), 1e6, 1e4);
}

Observation Bursts(int64_t share, int64_t bursts, Nanos opened,
                   const char* host = "here") {
  Observation observation = Steady(share * bursts, kMillisecond);
  observation.measurement.bursts = bursts;
  observation.measurement.opened = opened;
  observation.measurement.closed = opened + kSecond;
  observation.host = host;
  return observation;
}

TEST(Record, RunnersThatTookTurnsDidNotWorkAtOnce) {
  for (const LoadKind kind : {LoadKind::kBurst, LoadKind::kUsers}) {
    const Record apart =
        RecordFrom({Bursts(5, 100, 0), Bursts(5, 100, kSecond)}, kind);
    EXPECT_EQ(apart.items_per_second, 500);
    EXPECT_TRUE(HasWarning(apart, kOutOfStep));
    for (const Observation& other :
         {Bursts(5, 100, kMillisecond),
          Bursts(5, 100, 9 * kSecond, "another clock")}) {
      const Record together = RecordFrom({Bursts(5, 100, 0), other}, kind);
      EXPECT_EQ(together.items_per_second, 1000);
      EXPECT_FALSE(HasWarning(together, kOutOfStep));
    }
  }
}

TEST(Record, ABurstTakesAsLongAsItsSlowestShare) {
  const Record record =
      RecordFrom({Bursts(6, 25, 0), Bursts(4, 50, 0)}, LoadKind::kBurst);
  EXPECT_EQ(record.real_time, 40'000);
  EXPECT_TRUE(HasWarning(record, kOutOfStep));
}

TEST(Record, WarnsOfASaturatedClient) {
  Observation observation = Steady(500, kMillisecond);
  observation.cpu_budget = 2;
  observation.cores_used = 1;
  EXPECT_FALSE(HasWarning(RecordFrom({observation}), kClientSaturated));
  observation.cores_used = 1.95;
  EXPECT_TRUE(HasWarning(RecordFrom({observation}), kClientSaturated));
}

TEST(Record, WarnsOfTheClocksCostThoughAStallLiftsTheMean) {
  Observation observation = Steady(500, 200);
  observation.loop_cost = 19;
  EXPECT_FALSE(HasWarning(RecordFrom({observation}), kHarnessFloor));
  observation.loop_cost = 21;
  EXPECT_TRUE(HasWarning(RecordFrom({observation}), kHarnessFloor));
  observation.measurement.whole.latency.Add(10 * kMillisecond, 1);
  observation.measurement.whole.service.Add(10 * kMillisecond, 1);
  EXPECT_TRUE(HasWarning(RecordFrom({observation}), kHarnessFloor));
}

TEST(Record, WarnsOfLateWakeUps) {
  Observation observation = Steady(500, kMillisecond);
  observation.measurement.wake_lag = 49 * kMillisecond;
  EXPECT_FALSE(HasWarning(RecordFrom({observation}), kHarnessFloor));
  observation.measurement.wake_lag = 51 * kMillisecond;
  EXPECT_TRUE(HasWarning(RecordFrom({observation}), kHarnessFloor));
}

TEST(Record, WarnsOfDriftBeyondChance) {
  for (const LoadKind kind : {LoadKind::kBurst, LoadKind::kUsers}) {
    const auto drifts = [&](int64_t early, int64_t late) {
      Observation observation = Steady(early + late, kMillisecond);
      observation.measurement.bursts = kind == LoadKind::kBurst ? 100 : 0;
      observation.measurement.served = SlicesOf(
          {{0, kSecond, early}, {kSecond, kSecond, late}}, early + late);
      const Record record = RecordFrom({observation}, kind);
      EXPECT_EQ(record.details.timeline.level_changes.empty(),
                kind == LoadKind::kBurst || !HasWarning(record, kDrift));
      return HasWarning(record, kDrift);
    };
    EXPECT_TRUE(drifts(10'000, 8000));
    EXPECT_TRUE(drifts(8000, 10'000));
    EXPECT_FALSE(drifts(10'000, 9000));
    EXPECT_FALSE(drifts(100, 80));
  }
}

TEST(Aggregates, HoldOnlyFiguresThatEveryRepetitionHas) {
  const Record first = RecordFrom({Steady(90, kMillisecond)});
  const Record second = RecordFrom({Steady(110, kMillisecond)});
  const std::vector<Record> aggregates = AggregatesOf({&first, &second});
  ASSERT_EQ(aggregates.size(), 5U);
  EXPECT_EQ(aggregates[0].items_per_second, 100);
  EXPECT_NEAR(aggregates[3].items_per_second, 127.06, 0.01);
  EXPECT_EQ(aggregates[0].latency.p90, 1000);
  EXPECT_EQ(aggregates[0].latency.p99, std::nullopt);
}

TEST(Records, RunnersThatDrewTheSameRandomValuesGiveWrongBytes) {
  std::vector observations(2, Steady(100, kMillisecond));
  observations[0].output_sketch = {1, 2, 3};
  observations[1].output_sketch = {4, 5, 6};
  EXPECT_TRUE(Combine(observations).ok());
  observations[1].output_sketch.push_back(2);
  EXPECT_TRUE(absl::IsDataLoss(Combine(observations).status()));
}

TEST(Records, TheClientIsBusyOnlyIfOthersHeldItUp) {
  const auto busy = [](Contention contention, size_t runners = 1) {
    Observation observation = Steady(1000, kMillisecond);
    contention.length = kSecond;
    observation.contention = contention;
    return Must(Combine(std::vector(runners, observation)))
        .busy_client.has_value();
  };
  constexpr Nanos kBoth = 2 * kSecond;
  EXPECT_TRUE(busy({.busy = kBoth, .own = kSecond, .queued = kSecond}));
  EXPECT_FALSE(busy({.busy = kBoth, .own = kSecond, .queued = kMillisecond}));
  EXPECT_FALSE(busy({.busy = kBoth, .own = kBoth, .queued = 99 * kSecond}));
  EXPECT_FALSE(
      busy({.busy = kBoth, .own = kSecond, .queued = kSecond}, /*runners=*/2));
  EXPECT_FALSE(busy({.busy = kSecond, .idle = kSecond, .queued = kSecond}));
  EXPECT_TRUE(busy({.busy = kBoth, .runnable = 13}));
  EXPECT_TRUE(busy({.busy = kSecond, .stolen = kSecond, .own = kSecond}));
  EXPECT_FALSE(busy({.busy = kBoth, .stolen = kSecond / 20, .own = kBoth}));
}

TEST(Records, TheWaitForACoreIsWhatOtherWorkCostTheWorkers) {
  const auto wait = [](Contention contention) {
    Observation observation = Steady(1000, kMillisecond);
    contention.length = kSecond;
    observation.contention = contention;
    return Must(Combine({observation})).core_wait;
  };
  constexpr Nanos kBoth = 2 * kSecond;
  EXPECT_NEAR(wait({.busy = kBoth, .queued = kSecond / 20, .runnable = 13}),
              0.05, 1e-6);
  // Threads that wait for each other would be no more than twice as fast with
  // both cores.
  EXPECT_NEAR(wait({.busy = kBoth, .own = kSecond, .queued = 99 * kSecond}),
              0.5, 1e-6);
  EXPECT_NEAR(wait({.busy = kSecond, .stolen = kSecond, .own = kSecond}), 0.5,
              1e-6);
  // Workers that sleep lose only the time that was stolen, however little.
  constexpr Nanos kTick = 10 * kMillisecond;
  EXPECT_NEAR(wait({.busy = kTick,
                    .idle = kBoth,
                    .stolen = kTick,
                    .own = kTick,
                    .queued = kSecond / 20}),
              0.01, 1e-6);
}

}  // namespace
}  // namespace p11bench
