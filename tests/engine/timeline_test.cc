// Timelines, outages and changes of level, on model devices and a simulated
// clock.

#include <gtest/gtest.h>

#include <random>

#include "src/judge/level_changes.h"
#include "src/schedule/timeline_log.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

constexpr Nanos kClose = 20 * kMillisecond;  // To the true time.

Load Timed(LoadKind kind, double level, Nanos duration = 10 * kSecond) {
  return Load{
      .kind = kind, .concurrency = 50, .warmup = kSecond, .duration = duration}
      .AtLevel(level);
}

// Frozen from 3 s into a Timed window.
Device FrozenOnce(Nanos length,
                  Device device = {.engines = 8, .service = 4 * kMillisecond}) {
  device.frozen = length;
  device.period = 1000 * kSecond;
  device.runs_first = 4 * kSecond;
  return device;
}

Timeline TimelineOf(const Load& load, const Device& device, uint64_t seed = 1,
                    Measurement* total = nullptr) {
  Progress progress;
  const Measurement measurement = Simulate(
      load, device, static_cast<int>(load.concurrency), false, seed, &progress);
  if (total != nullptr) *total = measurement;
  TimelineLog log(load, 1);
  log.Take(0, progress);
  log.End();
  return log.Of("");
}

TEST(Outages, AFreezeUnderARateDelaysAllThatWasDue) {
  const Timeline timeline =
      TimelineOf(Timed(LoadKind::kRate, 500), FrozenOnce(2 * kSecond));
  ASSERT_EQ(timeline.OutageCount(), 1);
  const Outage& outage = timeline.outages->front();
  EXPECT_NEAR(outage.at, 3 * kSecond, kClose);
  EXPECT_NEAR(outage.length, 2 * kSecond, kClose);
  // 1000 wait, and the device gains 1500 a second on them.
  EXPECT_NEAR(outage.delayed, 1330, 60);
  EXPECT_NEAR(outage.recovery, 2600 * kMillisecond, 150 * kMillisecond);
  EXPECT_EQ(timeline.steps[4].requests, 0);
  EXPECT_TRUE(timeline.level_changes.empty());
}

TEST(Outages, AFreezeUnderUsersIsFoundThoughThePercentilesHideIt) {
  Measurement total;
  const Timeline timeline = TimelineOf(Timed(LoadKind::kUsers, 8),
                                       FrozenOnce(2 * kSecond), 1, &total);
  EXPECT_LT(*total.whole.latency.Percentile(99.9), 5 * kMillisecond);
  ASSERT_EQ(timeline.OutageCount(), 1);
  const Outage& outage = timeline.outages->front();
  EXPECT_NEAR(outage.at, 3 * kSecond, kClose);
  EXPECT_NEAR(outage.length, 2 * kSecond, kClose);
  EXPECT_EQ(outage.delayed, 8);
  EXPECT_NEAR(outage.missed, 4000, 40);
  EXPECT_EQ(outage.recovery, outage.length);
}

TEST(Outages, AFreezeShorterThanTheQueueIsFound) {
  Load load = Timed(LoadKind::kUsers, 300, 30 * kSecond);
  const Timeline timeline =
      TimelineOf(load, FrozenOnce(kSecond, {.service = 10 * kMillisecond}));
  ASSERT_EQ(timeline.OutageCount(), 1);
  EXPECT_NEAR(timeline.outages->front().length, kSecond, kClose);
}

TEST(Outages, OneThatBeganInTheWarmUpStartsWithTheWindow) {
  Device device = FrozenOnce(2 * kSecond);
  device.runs_first = kSecond / 2;
  const Timeline timeline = TimelineOf(Timed(LoadKind::kUsers, 8), device);
  ASSERT_EQ(timeline.OutageCount(), 1);
  EXPECT_EQ(timeline.outages->front().at, 0);
  EXPECT_TRUE(timeline.outages->front().began_earlier);
  EXPECT_NEAR(timeline.outages->front().length, 1500 * kMillisecond, kClose);
  EXPECT_EQ(timeline.outages->front().delayed, 8);
}

TEST(Outages, StallsThatTakeMostOfTheTimeAreAllFound) {
  for (const double rate : {4, 100}) {
    const Timeline timeline =
        TimelineOf(Timed(LoadKind::kRate, rate, 59 * kSecond),
                   {.engines = 50,
                    .service = 2 * kMillisecond,
                    .frozen = 1500 * kMillisecond,
                    .period = 3 * kSecond,
                    .runs_first = 3 * kSecond});
    EXPECT_EQ(timeline.OutageCount(), 19) << rate;
  }
}

TEST(Outages, ASlowSourceRecoversToo) {
  const Timeline timeline =
      TimelineOf(Timed(LoadKind::kRate, 2, 30 * kSecond),
                 FrozenOnce(4 * kSecond, {.service = 300 * kMillisecond}));
  ASSERT_EQ(timeline.OutageCount(), 1);
  // It gains 0.2 s on each request.
  EXPECT_NEAR(timeline.outages->front().recovery, 10 * kSecond, kSecond);
}

TEST(Outages, OnlyTheLongestAreListed) {
  const Timeline timeline =
      TimelineOf(Timed(LoadKind::kUsers, 1, 1200 * kSecond),
                 {.service = 25 * kMillisecond, .frozen = 600 * kMillisecond});
  EXPECT_EQ(timeline.outages->size(), 100);
  EXPECT_EQ(timeline.OutageCount(), 1200);
}

TEST(Timeline, SteadyDevicesHaveNoEventAndTheirStepsAddUp) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Device device{
        .engines = static_cast<int>(1 + random() % 4),
        .service =
            static_cast<Nanos>(20 + random() % (seed % 8 < 4 ? 30 : 1500)) *
            kMillisecond,
        .exponential = random() % 2 == 0};
    Load load =
        seed % 2 == 0
            ? Timed(LoadKind::kUsers, static_cast<double>(1 + random() % 8),
                    60 * kSecond)
            : Timed(LoadKind::kRate, 0.3 * device.Capacity(), 60 * kSecond);
    load.concurrency = std::min<int64_t>(load.concurrency, 12);
    load.duration += static_cast<Nanos>(random() % kSecond);
    load.interval = static_cast<Nanos>(100 + random() % 2000) * kMillisecond;
    if (seed % 4 == 0)
      load.think = static_cast<Nanos>(random() % 3000) * kMillisecond;
    if (seed % 4 == 1) load.arrivals = Arrivals::kPoisson;
    Measurement total;
    const Timeline timeline = TimelineOf(load, device, seed, &total);
    EXPECT_EQ(timeline.OutageCount(), 0);
    for (const LevelChange& change : timeline.level_changes)
      ADD_FAILURE() << ChangeText(change);
    EXPECT_EQ(
        total.served,
        Simulate(load, device, static_cast<int>(load.concurrency), false, seed)
            .served);

    Step sum;
    for (const Step& step : timeline.steps) {
      EXPECT_EQ(step.at, sum.length);
      EXPECT_EQ(step.length, std::min(load.interval, load.duration - step.at));
      sum = {0, sum.length + step.length, sum.requests + step.requests};
    }
    EXPECT_EQ(sum.length, load.duration);
    EXPECT_EQ(sum.requests, total.whole.requests());
  }
}

TEST(Timeline, ADayIsMergedIntoAtMostAThousandTrueSteps) {
  StepLadder ladder(86'400);
  Tallies failed;
  failed[""].window_errors = 7;
  Tallies second;
  for (Nanos time = 1; time <= 100; ++time) second[""].latency.Add(time, 1);
  for (int64_t count = 1; count <= 5001; ++count) {
    ladder.Add(count == 3 ? failed : second, count * kSecond);
    // A run that is cut short keeps its detail.
    if (count == 1000) {
      EXPECT_EQ(ladder.Of("").size(), 1000);
    }
  }
  const std::vector<Step> steps = ladder.Of("");
  ASSERT_EQ(steps.size(), 626);
  EXPECT_EQ(steps[0].requests, 700);
  EXPECT_EQ(steps[0].errors, 7);
  EXPECT_EQ(steps[1].length, 8 * kSecond);
  EXPECT_EQ(steps[1].p99, 0.099);
  EXPECT_EQ(steps.back().length, kSecond);
  EXPECT_EQ(ladder.Of("a part").back().requests, 0);
}

// Successes all through the tick.
Progress Served(const Load& load, int64_t index, int64_t requests,
                Nanos through) {
  const TickGrid grid(load);
  Tick tick{.index = index,
            .counts = {},
            .first_success = grid.EndOf(index - 1),
            .last_success = grid.EndOf(index) - 1,
            .first_due = grid.EndOf(index - 1)};
  tick.counts.whole.latency.Add(kMillisecond, requests);
  return {.now = through + kMillisecond, .through = through, .ticks = {tick}};
}

TEST(Timeline, AStepWaitsForEveryRunnerAndLosesNothingThatIsToldLate) {
  const Load load{.kind = LoadKind::kUsers,
                  .duration = 300 * kMillisecond,
                  .interval = 100 * kMillisecond};
  TimelineLog log(load, 2);
  std::vector<int64_t> told;
  log.on_step = [&](const std::string&, const Step& step) {
    told.push_back(step.requests);
  };
  log.Take(0, Served(load, 1, 1, 200 * kMillisecond));
  EXPECT_TRUE(told.empty());
  log.Take(1, Served(load, 1, 2, 100 * kMillisecond));
  EXPECT_EQ(told, std::vector<int64_t>{3});
  log.Take(0, Served(load, 1, 4, kSecond));
  log.Take(1, Served(load, 3, 8, kSecond));
  log.Take(1, Served(load, 2, 16, kSecond));
  log.End();
  EXPECT_EQ(told, (std::vector<int64_t>{3, 4, 24}));
}

TEST(Outages, APausedClientIsNotTheSourcesOutage) {
  const Load load{.kind = LoadKind::kUsers, .duration = 5 * kSecond};
  for (const Nanos paused : {Nanos{0}, 1900 * kMillisecond}) {
    TimelineLog log(load, 1);
    for (int64_t tick = 1; tick <= 50; tick += tick == 10 ? 21 : 1) {
      Progress progress = Served(load, tick, 100, tick * 100 * kMillisecond);
      if (tick == 31) {
        progress.ticks[0].first_due = kSecond;
        progress.ticks[0].counts.paused = paused;
      }
      log.Take(0, progress);
    }
    log.End();
    EXPECT_EQ(log.Of("").OutageCount(), paused == 0 ? 1 : 0);
  }
}

TEST(LevelChanges, SpentCreditIsPlacedInTime) {
  // 100 a second, until 1000 credits are spent at 50 a second net.
  const Timeline timeline = TimelineOf(
      Timed(LoadKind::kUsers, 2, 120 * kSecond), {.engines = 2,
                                                  .service = 20 * kMillisecond,
                                                  .credit_rate = 50,
                                                  .most_credit = 1050});
  EXPECT_EQ(timeline.OutageCount(), 0);
  ASSERT_EQ(timeline.level_changes.size(), 1);
  EXPECT_EQ(timeline.level_changes[0].at, 20 * kSecond);
  EXPECT_NEAR(timeline.level_changes[0].before, 100, 1);
  EXPECT_NEAR(timeline.level_changes[0].after, 50, 1);
}

TEST(LevelChanges, HeavyThrottlingIsNoStringOfOutages) {
  for (const double users : {1, 4}) {
    const Timeline timeline =
        TimelineOf(Timed(LoadKind::kUsers, users, 30 * kSecond),
                   {.service = 10 * kMillisecond,
                    .credit_rate = 2.5,
                    .most_credit = 1000});
    EXPECT_EQ(timeline.OutageCount(), 0);
    ASSERT_EQ(timeline.level_changes.size(), 1);
    EXPECT_EQ(timeline.level_changes[0].at, 9 * kSecond);
  }
}

TEST(LevelChanges, ADipHasTwoEdgesAndASpikeNone) {
  const auto edges = [](int64_t from, int64_t to, bool in_latency) {
    Timeline timeline;
    for (int64_t second = 0; second < 600; ++second) {
      const bool inside = second >= from && second < to;
      timeline.steps.push_back(
          {second * kSecond, kSecond,
           (inside && !in_latency ? 200 : 500) + second % 7, 0,
           inside && in_latency ? 9000 : 4000});
    }
    std::vector<Nanos> seconds;
    for (const LevelChange& change : LevelChangesOf(timeline, 0, 0, true))
      seconds.push_back(change.at / kSecond);
    return seconds;
  };
  for (const bool in_latency : {false, true}) {
    EXPECT_EQ(edges(200, 260, in_latency), (std::vector<Nanos>{200, 260}));
    EXPECT_EQ(edges(200, 202, in_latency), std::vector<Nanos>());
  }
}

}  // namespace
}  // namespace p11bench
