#include "src/schedule/turns.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/schedule/precision.h"
#include "tests/engine/machine_model.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

constexpr Patience kMaySpendMore{.may_spend_more = true};

ModelSource ModelDevice(decltype(ModelSource::quirk) quirk = nullptr) {
  return {kMillisecond, /*computes_on_client=*/false, std::move(quirk)};
}

TEST(Turns, EachRoundHasEverySourceOnceInRandomOrder) {
  MachineModel machine({{}, {}, {}}, {}, 1);
  machine.Play(BurstTrial());
  const std::vector<size_t>& order = machine.order();
  ASSERT_GE(order.size(), 90U);
  std::vector<int> firsts(3);
  for (size_t start = 0; start < order.size(); start += 3) {
    EXPECT_TRUE(std::ranges::is_permutation(std::span(order).subspan(start, 3),
                                            std::vector<size_t>{0, 1, 2}));
    ++firsts[order[start]];
  }
  EXPECT_GE(std::ranges::min(firsts), 5);
}

TEST(Turns, AddUpToTheDurationAndToTheRow) {
  MachineModel machine({{}, {700 * kMicrosecond}}, {.jitter = 0.1}, 1);
  for (const Record& row : machine.InTurns(BurstTrial())) {
    EXPECT_NEAR(row.details.window, 102'000, 2000);
    double requests = 0;
    double window = 0;
    for (const Batch& batch : row.details.batches) {
      requests += batch.requests;
      window += batch.window;
    }
    EXPECT_EQ(requests, row.details.requests);
    EXPECT_NEAR(window, row.details.window, 0.01);
    EXPECT_LE(row.details.batches.size(), 20U);
  }
}

TEST(Turns, SendExactlyTheBurstsAskedFor) {
  for (const int64_t bursts : {1, 2, 7, 1000}) {
    Trial trial = BurstTrial(3);
    trial.id.load.iterations = bursts;
    for (const Record& row :
         MachineModel({{}, {kMillisecond}}, {}, 1).InTurns(trial))
      EXPECT_EQ(row.details.requests, 3 * bursts);
  }
}

TEST(Turns, ABurstThatIsTooSlowGetsNoIntervalAndHoldsUpNobody) {
  const std::vector<Record> rows =
      MachineModel({{kMicrosecond}, {kMillisecond}, {kMicrosecond}}, {}, 1)
          .InTurns(BurstTrial(1000, kMaySpendMore));
  EXPECT_EQ(rows[1].details.requests, 1000);
  EXPECT_EQ(RatioOfRows(rows).no_interval, NoInterval::kTooFewTurns);
  EXPECT_EQ(RatioOfRows(rows).verdict(), Speed::kUnclear);
  EXPECT_TRUE(RatioOfRows({rows[0], rows[2]}).interval);
}

TEST(Turns, ALateFirstAnswerIsNotTakenForASlowDevice) {
  const ModelSource late = ModelDevice(
      [calls = 0](int64_t, Nanos) mutable { return ++calls == 1 ? 200 : 1; });
  Trial trial = BurstTrial(1, kMaySpendMore);
  trial.id.load.warmup = 0;
  const std::vector<Record> rows =
      MachineModel({ModelDevice(), late}, {}, 1).InTurns(trial);
  EXPECT_GT(rows[1].latency.max, 190'000);
  EXPECT_LT(rows[1].latency.mean, 3000);
  EXPECT_TRUE(RatioOfRows(rows).interval.value().Holds(1));
}

TEST(Turns, AFarDeviceGetsAnIntervalForOneRequestAtATime) {
  const Trial trial = BurstTrial(
      1, {.may_run_on = true, .may_spend_more = true, .is_only_load = true});
  const std::vector<Record> rows =
      MachineModel({ModelDevice(), {200 * kMillisecond, false}}, {}, 1)
          .InTurns(trial);
  EXPECT_GE(rows[0].details.window, 1e6);  // For its 1000 requests.
  EXPECT_NEAR(rows[1].details.window, 3.5e6, 0.5e6);
  EXPECT_TRUE(RatioOfRows(rows).interval);
}

TEST(Turns, ADeviceGetsItsFullTimeBesideOneWithLateAnswers) {
  const ModelSource late = ModelDevice([calls = 0](int64_t, Nanos) mutable {
    return ++calls % 100 == 0 ? 200 : 4;
  });
  const Trial trial = BurstTrial(
      1, {.may_run_on = true, .may_spend_more = true, .is_only_load = true});
  const std::vector<Record> rows =
      MachineModel({{4 * kMillisecond, false}, late}, {}, 1).InTurns(trial);
  for (const Record& row : rows) EXPECT_GE(row.details.window, 3e6);
}

TEST(Turns, WarmUpWhereAColdStartWouldShowInABurst) {
  const auto warmup = [](int64_t size, Nanos cycle, Nanos asked) {
    return TurnOf({.concurrency = size, .warmup = asked}, cycle, cycle, 1)
        .warmup;
  };
  EXPECT_EQ(warmup(1, kMicrosecond, kSecond), 300 * kMicrosecond);
  EXPECT_EQ(warmup(100, 3 * kMillisecond, kSecond), kMillisecond);
  EXPECT_EQ(warmup(100, 3 * kMillisecond, 0), 0);
  EXPECT_EQ(warmup(1, 3 * kMillisecond, kSecond), 0);
  EXPECT_EQ(warmup(1000, 30 * kMillisecond, kSecond), 0);
}

TEST(Turns, OnlyTheDefaultDurationIsExceededAndOnlyForNoise) {
  const auto window = [](double jitter, int64_t size, Patience patience) {
    return MachineModel({{}, {}}, {.jitter = jitter}, 1)
        .InTurns(BurstTrial(size, patience))
        .back()
        .details.window;
  };
  EXPECT_GT(window(0.5, 1, kMaySpendMore), 200'000);
  EXPECT_LT(window(0.5, 1, {}), 110'000);
  EXPECT_LT(window(0.5, 20, kMaySpendMore), 110'000);
  EXPECT_LT(window(0.01, 1, kMaySpendMore), 140'000);
}

TEST(Turns, PrecisionGivesUpWhenItsTimeIsUpOrWouldNotBeEnough) {
  const auto window = [](double precision, Nanos request) {
    const Trial trial =
        BurstTrial(1, {.precision = precision, .max_duration = kSecond});
    std::vector<Record> ours =
        MachineModel({{request}, {request}}, {.jitter = 0.5}, 1).InTurns(trial);
    std::vector<Record> theirs = {ours.front()};
    HoldToPrecision(trial, {}, {&theirs, &ours});
    EXPECT_TRUE(HasWarning(ours.back().details, Warning::Code::kImprecise));
    EXPECT_EQ(ours.back().repetitions, 1);
    return ours.back().details.window;
  };
  EXPECT_NEAR(window(0.05, kMillisecond), 1'005'000, 5000);
  EXPECT_LT(window(0.01, kMillisecond), 200'000);
  // Processes differ by more than this at such quick requests.
  EXPECT_LT(window(0.01, kMicrosecond), 200'000);
}

TEST(Turns, ASourceThatSlowsIsSaidToDriftThoughAtNoTimeOfDay) {
  const ModelSource slowing{.quirk = [calls = 0](int64_t, Nanos) mutable {
    return ++calls > 50 ? 2.0 : 1.0;
  }};
  const std::vector<Record> rows =
      MachineModel({{}, slowing}, {.jitter = 0.02}, 1).InTurns(BurstTrial());
  EXPECT_FALSE(HasWarning(rows[0].details, Warning::Code::kDrift));
  EXPECT_TRUE(HasWarning(rows[1].details, Warning::Code::kDrift));
  EXPECT_TRUE(rows[1].details.timeline.level_changes.empty());
}

TEST(Turns, ADeviceThatGainsFromARestRunsUnbroken) {
  const ModelSource with_credit =
      ModelDevice([](int64_t, Nanos rested) { return rested > 0 ? 0.5 : 1; });
  const std::vector<Player> players =
      MachineModel({ModelDevice(), with_credit}, {.jitter = 0.02}, 1)
          .Play(BurstTrial());
  EXPECT_FALSE(players[0].runs_unbroken);
  EXPECT_TRUE(players[1].runs_unbroken);
  EXPECT_TRUE(absl::StrContains(players[1].distortion, "after a rest"));
}

TEST(Turns, ADeviceThatStallsRunsUnbroken) {
  const ModelSource stalling = ModelDevice(
      [calls = 0](int64_t, Nanos) mutable { return ++calls == 500 ? 200 : 1; });
  Trial trial = BurstTrial();
  trial.id.load.duration = kSecond;
  const std::vector<Player> players =
      MachineModel({ModelDevice(), stalling}, {}, 1).Play(trial);
  EXPECT_EQ(players[0].distortion, "");
  EXPECT_TRUE(absl::StrContains(players[1].distortion, "stalled"));
}

TEST(Turns, AnErraticDeviceIsSeldomMistakenForOneOfThose) {
  int unbroken = 0;
  for (int seed = 0; seed < 50; ++seed) {
    for (const Player& player :
         MachineModel({ModelDevice(), ModelDevice()}, {.jitter = 0.4}, seed)
             .Play(BurstTrial()))
      unbroken += player.runs_unbroken ? 1 : 0;
  }
  EXPECT_LE(unbroken, 1);
}

// Three players, of which the second meets `fault` in its fourth turn.
std::vector<Player> PlayWith(const absl::Status& fault) {
  MachineModel machine({{}, {}, {}}, {}, 1);
  std::vector<Player> players;
  for (const size_t source : {0, 1, 2})
    players.push_back(machine.PlayerOf(source, BurstTrial()));
  players[1].take_turn =
      [turn = players[1].take_turn, fault, turns = 0](
          const Load& load,
          bool counts) mutable -> absl::StatusOr<CombinedObservation> {
    if (++turns == 4) return fault;
    return turn(load, counts);
  };
  TakeTurns(players, machine.random());
  return players;
}

TEST(Turns, ACrashCostsOnlyThatSource) {
  const std::vector<Player> players = PlayWith(SourceLost("crash"));
  EXPECT_EQ(players[1].status.message(), "crash");
  EXPECT_GE(players[0].log.time(), 100 * kMillisecond);
  EXPECT_EQ(players[0].log.turns(), players[2].log.turns());
}

TEST(Turns, AnInterruptionEndsEveryonesTurns) {
  for (const Player& player : PlayWith(Interrupted())) {
    EXPECT_TRUE(absl::IsCancelled(player.status));
    EXPECT_LE(player.log.turns(), 4);
  }
}

}  // namespace
}  // namespace p11bench
