// Timelines, outages and changes of level, on model devices and a simulated
// clock.

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <random>

#include "src/engine/rate_schedule.h"
#include "src/engine/user_schedule.h"
#include "src/engine/worker.h"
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
      TimelineOf(Timed(LoadKind::kUsers, 2, 1200 * kSecond),
                 {.engines = 2,
                  .service = 25 * kMillisecond,
                  .frozen = 600 * kMillisecond});
  EXPECT_EQ(timeline.outages->size(), 100);
  EXPECT_EQ(timeline.OutageCount(), 1200);
}

// Moves the time from a call's start to its end. False if the call fails.
using Source = std::function<bool(Nanos& time)>;

struct NamesFailures final : Operation {
  Outcome Run() override { return {}; }
  absl::Status Explain(Outcome /*outcome*/) const override {
    return absl::UnavailableError("member lost");
  }
};

// The workers' recorders and the log are the real ones, and are told of each
// call only once it has ended.
std::vector<Outage> OutagesOn(const Load& load, const Source& source,
                              uint64_t seed = 1) {
  const Phases phases(load, 0);
  NamesFailures operation;
  RunControl control;
  TickLog ticks(load, 0);
  TimelineLog log(load, 1);
  RateSchedule schedule(load, phases, Lane{}, seed);
  std::deque<Recorder> recorders;
  struct Call {
    Nanos due = kNever, start = 0;
    bool ok = true;
  };
  std::vector<Call> calls(load.concurrency);
  EarliestFirst<std::pair<Nanos, int>> events;
  const auto claim = [&](int worker, Nanos now) {
    const Nanos due = load.kind == LoadKind::kRate ? schedule.Take() : now;
    calls[worker] = {due, kNever};
    if (std::max(due, now) < phases.close)
      events.emplace(std::max(due, now), worker);
  };
  for (int worker = 0; worker < load.concurrency; ++worker) {
    recorders.emplace_back(operation, load.kind, control, false).LogTo(ticks);
    recorders.back().Follow(phases);
    claim(worker, 0);
  }
  Nanos told = 0;
  const auto tell_until = [&](Nanos time) {
    while (told + TickGrid::kLongest <= time) {
      told += TickGrid::kLongest;
      Progress progress{.now = told, .through = told};
      for (Recorder& recorder : recorders) recorder.Collect(0, told, progress);
      progress.ticks = ticks.Take();
      log.Take(0, progress);
    }
  };
  while (!events.empty() && events.top().first < phases.close) {
    auto [time, worker] = events.top();
    events.pop();
    tell_until(time);
    Call& call = calls[worker];
    if (call.start == kNever) {
      recorders[worker].RecordStart(call.due);
      call.start = time;
      call.ok = source(time);
      events.emplace(time, worker);
      continue;
    }
    recorders[worker].Advance(time);
    recorders[worker].Record(call.due, call.start, time,
                             call.ok ? Outcome{} : Outcome{"call", 1});
    claim(worker, time);
  }
  tell_until(phases.close);
  log.End();
  return *log.Of("").outages;
}

enum class Hit { kWaits, kWaitsFiveSeconds, kFails, kIsLate };

// A `share` of the calls, at random, from 5 s into a Timed window.
Source Troubled(Hit hit, double share, Nanos length, uint64_t seed = 1,
                Nanos from = 6 * kSecond) {
  return [=, random = std::mt19937_64(seed)](Nanos& time) mutable {
    const bool is_hit = time >= from && time - from < length &&
                        std::bernoulli_distribution(share)(random);
    if (is_hit && hit == Hit::kWaits) time = from + length;
    if (is_hit && hit == Hit::kWaitsFiveSeconds) time += 5 * kSecond;
    if (is_hit && hit == Hit::kIsLate) time += 300 * kMillisecond;
    time +=
        2 * kMillisecond + static_cast<Nanos>(random() % 200) * kMicrosecond;
    return !is_hit || hit != Hit::kFails;
  };
}

// Of two, which take the calls in turn.
Source DeadMember(Hit hit, Nanos length) {
  return [dead = Troubled(hit, 1, length), live = Troubled(hit, 0, 0),
          calls = 0](Nanos& time) mutable {
    return ++calls % 2 == 0 ? dead(time) : live(time);
  };
}

Load Capped(double rate, int64_t in_flight, Nanos duration = 40 * kSecond) {
  Load load = Timed(LoadKind::kRate, rate, duration);
  load.concurrency = in_flight;
  return load;
}

TEST(PartialOutages, ADeadMemberHitsHalfWhateverTheCap) {
  for (const Hit hit : {Hit::kWaits, Hit::kFails}) {
    for (const Load& load :
         {Capped(100, 1200), Capped(100, 50), Capped(100, 8), Capped(5, 100),
          Capped(5000, 50), Timed(LoadKind::kUsers, 50, 30 * kSecond)}) {
      SCOPED_TRACE(testing::Message()
                   << load.rate << "/s, " << load.concurrency
                   << " in flight, hit " << static_cast<int>(hit));
      const std::vector<Outage> outages =
          OutagesOn(load, DeadMember(hit, 20 * kSecond));
      ASSERT_EQ(outages.size(), 1);
      const Outage& outage = outages.front();
      EXPECT_NEAR(outage.affected_share, 0.5, 0.05);
      EXPECT_NEAR(outage.at, 5 * kSecond, 400 * kMillisecond);
      EXPECT_NEAR(outage.length, 20 * kSecond, 600 * kMillisecond);
      EXPECT_FALSE(outage.ongoing);
      EXPECT_GE(outage.recovery, outage.length);
      EXPECT_EQ(outage.blocked > 18 * kSecond,
                hit == Hit::kWaits && load.concurrency <= 50);
      EXPECT_EQ(outage.cause, hit == Hit::kFails ? "member lost" : "");
      if (load.kind == LoadKind::kRate) {
        EXPECT_NEAR(outage.failed, hit == Hit::kFails ? 10 * load.rate : 0, 2);
      }
    }
  }
}

TEST(PartialOutages, AnyShareIsMeasuredUnderRandomArrivals) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Load load = Capped(100, 1000, 30 * kSecond);
    load.arrivals = Arrivals::kPoisson;
    const double share = 0.25 + 0.15 * static_cast<double>(seed % 4);
    const std::vector<Outage> outages = OutagesOn(
        load, Troubled(static_cast<Hit>(seed % 3), share, 10 * kSecond, seed),
        seed);
    ASSERT_EQ(outages.size(), 1);
    EXPECT_NEAR(outages.front().affected_share, share, 0.05);
    EXPECT_NEAR(outages.front().length, 10 * kSecond, 500 * kMillisecond);
  }
}

TEST(PartialOutages, OneThatOutlastsTheWindowIsOngoing) {
  for (const Hit hit : {Hit::kWaits, Hit::kFails}) {
    for (const int64_t in_flight : {50, 400}) {
      const std::vector<Outage> outages = OutagesOn(
          Capped(100, in_flight, 10 * kSecond), DeadMember(hit, 100 * kSecond));
      ASSERT_EQ(outages.size(), 1);
      EXPECT_TRUE(outages.front().ongoing);
      EXPECT_EQ(outages.front().recovery, 0);
      EXPECT_NEAR(outages.front().affected_share, 0.5, 0.05);
      EXPECT_NEAR(outages.front().length, 5 * kSecond, 100 * kMillisecond);
    }
  }
}

TEST(PartialOutages, OneOfAQuarterOfAnHourIsCountedOnce) {
  const std::vector<Outage> outages = OutagesOn(
      Capped(0.5, 300, 1000 * kSecond), DeadMember(Hit::kWaits, 900 * kSecond));
  ASSERT_EQ(outages.size(), 1);
  EXPECT_NEAR(outages.front().affected_share, 0.5, 0.02);
  EXPECT_NEAR(outages.front().length, 900 * kSecond, 4 * kSecond);
  EXPECT_NEAR(outages.front().delayed, 225, 2);
}

TEST(PartialOutages, TwoThatFillMostOfTheWindowAreBothFound) {
  const Source first = Troubled(Hit::kFails, 0.5, 15 * kSecond);
  const Source second =
      Troubled(Hit::kFails, 0.5, 15 * kSecond, 2, 24 * kSecond);
  const std::vector<Outage> outages =
      OutagesOn(Capped(100, 50), [&](Nanos& time) {
        return time < 23 * kSecond ? first(time) : second(time);
      });
  ASSERT_EQ(outages.size(), 2);
  for (const Outage& outage : outages)
    EXPECT_NEAR(outage.affected_share, 0.5, 0.05);
}

TEST(PartialOutages, ASteadyShareOfErrorsOrLateAnswersIsNone) {
  uint64_t seed = 0;
  for (const Hit hit : {Hit::kFails, Hit::kIsLate}) {
    for (const double share : {0.002, 0.02, 0.07, 0.1, 0.13, 0.3}) {
      for (const Load& load :
           {Capped(100, 50, 120 * kSecond), Capped(10, 50, 120 * kSecond),
            Capped(1000, 200, 20 * kSecond),
            Timed(LoadKind::kUsers, 1, 20 * kSecond),
            Timed(LoadKind::kUsers, 2, 20 * kSecond),
            Timed(LoadKind::kUsers, 4, 20 * kSecond)}) {
        EXPECT_EQ(
            OutagesOn(load, Troubled(hit, share, kNever, ++seed, 0)).size(), 0)
            << share << " at " << load.level() << ", hit "
            << static_cast<int>(hit);
      }
    }
  }
}

TEST(PartialOutages, AnOverloadIsNone) {
  for (const bool exponential : {false, true}) {
    EXPECT_EQ(TimelineOf(Capped(1100, 2000, 20 * kSecond),
                         {.engines = 4,
                          .service = 4 * kMillisecond,
                          .exponential = exponential})
                  .OutageCount(),
              0);
  }
}

// It also catches the calls that are under way, whose times vary.
TEST(PartialOutages, AStoppedSourceIsATotalOne) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const Load load =
        seed % 2 == 0
            ? Timed(LoadKind::kUsers, static_cast<double>(1 + seed))
            : Capped(50.0 * static_cast<double>(seed), 50, 10 * kSecond);
    std::mt19937_64 random(seed);
    const std::vector<Outage> outages = OutagesOn(load, [&](Nanos& time) {
      const Nanos start = time;
      time += FromSeconds(std::exponential_distribution(200.0)(random));
      if (time >= 4 * kSecond && start < 6 * kSecond)
        time += 6 * kSecond - std::max(start, 4 * kSecond);
      return true;
    });
    ASSERT_EQ(outages.size(), 1);
    EXPECT_EQ(outages.front().affected_share, 1);
    EXPECT_NEAR(outages.front().length, 2 * kSecond, 60 * kMillisecond);
  }
}

TEST(Outages, OneUserTellsAFreezeOrFailuresFromALateAnswer) {
  const Load load = Timed(LoadKind::kUsers, 1);
  EXPECT_EQ(OutagesOn(load, Troubled(Hit::kWaits, 1, kSecond)).size(), 0);
  for (const auto& [hit, length] : {std::pair{Hit::kWaits, 2 * kSecond},
                                    {Hit::kFails, kSecond / 2},
                                    {Hit::kFails, 3 * kSecond}}) {
    const std::vector<Outage> outages =
        OutagesOn(load, Troubled(hit, 1, length));
    ASSERT_EQ(outages.size(), 1);
    EXPECT_EQ(outages.front().affected_share, 1);
    EXPECT_NEAR(outages.front().length, length, kClose);
  }
}

TEST(Outages, OneThatHitsOneRunnerOfTwoHitsHalfTheRequests) {
  const Outage total{.at = kSecond, .length = kSecond};
  Timeline timeline;
  SetOutages({{total}, {}}, 0, timeline);
  EXPECT_EQ(timeline.outages->front().affected_share, 0.5);
  SetOutages({{total}, {total}}, 0, timeline);
  EXPECT_EQ(timeline.outages->front().affected_share, 1);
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
    TimeSlots slots;
    for (int64_t second = 0; second < 600; ++second) {
      const bool inside = second >= from && second < to;
      slots.push_back({second * kSecond, kSecond,
                       (inside && !in_latency ? 200 : 500) + second % 7, 0,
                       inside && in_latency ? 9000 : 4000});
    }
    std::vector<Nanos> seconds;
    for (const LevelChange& change :
         LevelChangesOf(slots, {in_latency ? LevelChange::Figure::kLatency
                                           : LevelChange::Figure::kThroughput}))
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
