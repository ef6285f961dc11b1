#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include "src/schedule/limit_search.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

constexpr Slo kXksLimit{90, 250 * kMillisecond};
constexpr Device kFourEngines{.engines = 4, .service = 20 * kMillisecond};
constexpr Load kAnyUsers{.kind = LoadKind::kUsers,
                         .concurrency = kMaxConcurrency,
                         .warmup = kSecond,
                         .duration = 5 * kSecond};
constexpr Load kAnyRate{.kind = LoadKind::kRate,
                        .concurrency = 16,
                        .rate = kMaxRate,
                        .warmup = kSecond,
                        .duration = 5 * kSecond};

struct Searched : Capacity {
  int steps = 0;  // Confirming runs included.
};

Searched Searching(const Load& full, const Slo& slo, const Device& device,
                   const Tamper& tamper = nullptr) {
  const Results results =
      SimulateSweep(SweepOf(full, slo, /*search=*/true), device, 1, tamper);
  const Capacity& answer = results.capacities.at(0);
  bool confirmed = !answer.met;
  int steps = 0;
  for (const Record& record : results.records()) {
    if (!IsPeakRun(record.search)) {
      EXPECT_LE(record.id.load.level(), full.level());
    }
    EXPECT_LE(record.id.load.concurrency, full.concurrency);
    steps += IsPeakRun(record.search) ? 0 : 1;
    confirmed |= record.search == SearchRole::kConfirm &&
                 record.id.load.level() == answer.max_level &&
                 record.details.window >= ToMicros(full.duration);
  }
  EXPECT_TRUE(confirmed) << "the answer must come from a full-length run";
  return {answer, steps};
}

// Adds a stall's slow requests to the trials that `when` picks.
Tamper Stalling(const std::function<bool(const Trial&)>& when) {
  return [when](const Trial& trial, CombinedObservation& observation) {
    if (when(trial))
      observation.total.measurement.whole.latency.Add(kSecond, 1000);
  };
}

Device RandomDevice(std::mt19937_64& random) {
  return {.engines = static_cast<int>(1 + random() % 6),
          .service = static_cast<Nanos>(15 + random() % 40) * kMillisecond};
}

TEST(Search, FindsTheUsersOfFourEngines) {
  const Searched found = Searching(kAnyUsers, kXksLimit, kFourEngines);
  EXPECT_GE(found.max_level, 48);
  EXPECT_LE(found.max_level, 50);
  EXPECT_NEAR(found.items_per_second, 200, 2);
  EXPECT_EQ(found.limited_by, LimitedBy::kLatency);
  EXPECT_LE(found.steps, 15);
}

TEST(Search, FindsTheUsersOfRandomDevices) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Device device = RandomDevice(random);
    // The limit lets this many users take turns on each engine.
    const auto turns = static_cast<int>(1 + random() % 15);
    const Searched found = Searching(
        kAnyUsers, {90, turns * device.service + device.service / 2}, device);
    EXPECT_GE(found.max_level, 0.98 * turns * device.engines);
    EXPECT_LT(found.max_level, (turns + 1) * device.engines);
    EXPECT_NEAR(found.items_per_second / device.Capacity(), 1, 0.02);
    EXPECT_LE(found.steps, 15);
  }
}

// With no load that missed the limit, the peak is what ended the search.
LimitedBy LimitOf(const Capacity& found) {
  return found.failed_level ? LimitedBy::kLatency : LimitedBy::kThroughput;
}

TEST(Search, FindsTheRateOfRandomDevices) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Device device = RandomDevice(random);
    const Searched found = Searching(kAnyRate, kXksLimit, device);
    EXPECT_GE(found.max_level, 0.95 * device.Capacity() - 1);
    EXPECT_LE(found.max_level, 1.01 * device.Capacity() + 1);
    EXPECT_EQ(found.limited_by, LimitOf(found));
    EXPECT_LE(found.steps, 15);
  }
}

TEST(Search, RefusesARateThatOnlyASlackLimitHides) {
  const Searched found = Searching(kAnyRate, {90, 5 * kSecond}, kFourEngines);
  EXPECT_NEAR(found.max_level, 200, 4);
}

TEST(Search, FindsARateWhenCallsOutlastTheWarmUp) {
  Load full = kAnyRate;
  full.warmup = 0;
  full.concurrency = 64;
  const Searched found =
      Searching(full, {90, 2 * kSecond}, {.engines = 50, .service = kSecond});
  EXPECT_NEAR(found.max_level, 50, 2);
}

TEST(Search, StopsAtTheCeiling) {
  for (const Load& full : {kAnyUsers.AtLevel(10), kAnyRate.AtLevel(0.5)}) {
    const Searched found = Searching(full, kXksLimit, kFourEngines);
    EXPECT_TRUE(found.met);
    EXPECT_EQ(found.max_level, full.level());
    EXPECT_EQ(found.limited_by, LimitedBy::kLoadLimit);
  }
}

TEST(Search, SaysWhenNoLoadMeetsTheLimit) {
  for (const Load& full : {kAnyUsers, kAnyRate}) {
    const Searched found =
        Searching(full, {90, 10 * kMillisecond}, kFourEngines);
    EXPECT_FALSE(found.met);
    EXPECT_EQ(found.limited_by, LimitedBy::kLatency);
    EXPECT_LE(found.steps, 5);
  }
}

TEST(Search, ErrorsLimitIt) {
  Device device = kFourEngines;
  device.refuses_above = 10;
  const Searched found = Searching(kAnyUsers, kXksLimit, device);
  EXPECT_EQ(found.max_level, 10);
  EXPECT_EQ(found.limited_by, LimitedBy::kErrors);
}

TEST(Search, NeverPassesOffTheClientsLimitAsTheDevices) {
  using Trouble = void (*)(CombinedObservation&);
  for (const Trouble trouble : std::initializer_list<Trouble>{
           [](CombinedObservation& seen) { seen.client_saturated = true; },
           [](CombinedObservation& seen) {
             seen.total.measurement.paused = kSecond;
           },
           [](CombinedObservation& seen) {
             seen.busy_client = BusyClient();
             seen.total.measurement.whole.latency.Add(kSecond, 1000);
           }}) {
    const Searched found =
        Searching(kAnyUsers, kXksLimit, kFourEngines,
                  [&](const Trial& trial, CombinedObservation& seen) {
                    if (trial.id.load.concurrency > 20) trouble(seen);
                  });
    EXPECT_EQ(found.max_level, 20);
    EXPECT_EQ(found.limited_by, LimitedBy::kClient);
    EXPECT_FALSE(found.items_per_second_high);
  }
}

TEST(Search, MeasuresAgainAfterAPause) {
  int attempts = 0;
  const Searched found =
      Searching(kAnyUsers, kXksLimit, kFourEngines,
                [&](const Trial&, CombinedObservation& seen) {
                  if (attempts++ % 2 == 0)
                    seen.total.measurement.paused = kSecond;
                });
  EXPECT_GE(found.max_level, 48);
  EXPECT_EQ(found.limited_by, LimitedBy::kLatency);
}

TEST(Search, OnlyASourceThatFillsTheCoresIsLimitedByTheCpu) {
  for (const bool computes : {false, true}) {
    for (const double each_user : {0.01, 0.25}) {
      const Searched found =
          Searching(kAnyUsers, kXksLimit, kFourEngines,
                    [&](const Trial& trial, CombinedObservation& seen) {
                      seen.total.computes_on_client = computes;
                      seen.cpu_utilization =
                          each_user * std::min(4.0, trial.id.load.level());
                    });
      EXPECT_EQ(found.limited_by, computes && each_user == 0.25
                                      ? LimitedBy::kCpu
                                      : LimitedBy::kLatency);
    }
  }
}

TEST(Search, TooFewWorkersAreNotTheDevicesLimit) {
  const Searched found = Searching(
      kAnyRate, kXksLimit, {.engines = 99, .service = 80 * kMillisecond},
      [](const Trial& trial, CombinedObservation& seen) {
        seen.total.measurement.peak_in_flight =
            trial.id.load.rate > 190 ? 16 : 1;
      });
  EXPECT_NEAR(found.max_level, 200, 5);
  EXPECT_EQ(found.limited_by, LimitedBy::kLoadLimit);
}

TEST(Search, OneStalledTrialDoesNotDecideTheAnswer) {
  for (const Load& full : {kAnyUsers, kAnyRate}) {
    const Searched truth = Searching(full, kXksLimit, kFourEngines);
    for (int stalled = 0; stalled < truth.steps; ++stalled) {
      int attempts = 0;
      const Searched found = Searching(
          full, kXksLimit, kFourEngines,
          Stalling([&](const Trial&) { return attempts++ == stalled; }));
      EXPECT_NEAR(found.max_level, truth.max_level, 0.06 * truth.max_level)
          << stalled;
      EXPECT_EQ(found.limited_by, LimitOf(found));
    }
  }
}

TEST(Search, ClimbsPastStepsThatAllStalled) {
  const Searched found = Searching(kAnyUsers, kXksLimit, kFourEngines,
                                   Stalling([](const Trial& trial) {
                                     return trial.search == SearchRole::kStep &&
                                            trial.id.load.concurrency > 10;
                                   }));
  EXPECT_NEAR(found.max_level, 48, 2);
}

TEST(Search, ClimbsBackAfterARetreatAndSaysThatItIsRough) {
  EXPECT_EQ(Searching(kAnyUsers, kXksLimit, kFourEngines).certainty,
            Certainty::kFirm);
  const Searched found = Searching(
      kAnyUsers, kXksLimit, kFourEngines, Stalling([](const Trial& trial) {
        return trial.search == SearchRole::kConfirm &&
               trial.id.load.concurrency > 34;
      }));
  EXPECT_GE(found.max_level, 33);
  EXPECT_LE(found.max_level, 34);
  EXPECT_EQ(found.certainty, Certainty::kRough);
  EXPECT_NE(found.note, "");
}

TEST(Search, FindsTheRateOfADeviceWithLateAnswers) {
  Load full = kAnyRate;
  full.concurrency = 100;
  const Device device{.engines = 4,
                      .service = 10 * kMillisecond,
                      .late_share = 0.07,
                      .late_by = 300 * kMillisecond};
  for (uint64_t seed = 0; seed < 5; ++seed) {
    const Results results = SimulateSweep(
        SweepOf(full, {90, 100 * kMillisecond}, true), device, seed);
    EXPECT_NEAR(results.capacities[0].max_level, 390, 15);
    for (const Record& record : results.records())
      EXPECT_TRUE(IsPeakRun(record.search) || record.details.requests >= 10);
  }
}

TEST(Search, ASecondLimitGetsTheSamplesThatItNeeds) {
  Load full = kAnyUsers.AtLevel(2);
  full.duration = kSecond;
  Sweep sweep = SweepOf(full, {50, 250 * kMillisecond}, true);
  sweep.slos.push_back({99, 250 * kMillisecond});
  const Results results =
      SimulateSweep(sweep, {.engines = 9, .service = 100 * kMillisecond});
  for (const Capacity& capacity : results.capacities)
    EXPECT_NEAR(capacity.items_per_second, 20, 0.5);
  for (const Record& record : results.records())
    EXPECT_TRUE(IsPeakRun(record.search) || record.details.requests >= 100);
}

TEST(Search, WithNoLimitFindsTheHighestThroughput) {
  Load thinking = kAnyUsers;
  thinking.think = kSecond;
  for (const Load& full : {kAnyUsers, kAnyRate, thinking}) {
    const Searched found = Searching(full, kNoLimit, kFourEngines);
    EXPECT_NEAR(found.items_per_second, 200, 6);
    EXPECT_EQ(found.limited_by, LimitedBy::kThroughput);
  }

  EXPECT_EQ(Searching(kAnyUsers.AtLevel(3), kNoLimit, kFourEngines).limited_by,
            LimitedBy::kLoadLimit);
}

TEST(Search, AlwaysEndsWhateverTheEvidence) {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Load full = (seed % 2 == 0 ? kAnyUsers : kAnyRate)
                          .AtLevel(static_cast<double>(1 + random() % 3000));
    LimitSearch search(full, seed % 3 == 0 ? kNoLimit : kXksLimit);
    // As in a results file, a load that comes up again is not measured again.
    std::map<std::pair<double, bool>, Evidence> measured;
    for (int steps = 0; const auto step = search.Next(); ++steps) {
      ASSERT_LT(steps, 70);
      ASSERT_GE(step->load.level(), 1);
      ASSERT_LE(step->load.level(), full.level());
      Evidence evidence;
      evidence.latency.Add(random() % 3 != 0 ? kMillisecond : kSecond, 100);
      evidence.items_per_second =
          step->load.level() * static_cast<double>(1 + random() % 10) / 10;
      if (random() % 5 == 0) evidence.steadiness = Steadiness::kFallingBehind;
      search.Take(
          {measured
               .try_emplace({step->load.level(), step->confirming}, evidence)
               .first->second});
    }
    const Capacity answer = search.Answer();
    if (answer.met) {
      EXPECT_EQ(Judge(measured.at({answer.max_level, true}),
                      seed % 3 == 0 ? kNoLimit : kXksLimit),
                Verdict::kMet);
    }
  }
}

}  // namespace
}  // namespace p11bench
