#include "src/analysis/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <utility>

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

using Tamper = std::function<void(const CapacitySearch::Step&, Evidence&)>;

Searched Search(const Load& full, const Slo& slo, const Device& device,
                const Tamper& tamper = nullptr) {
  CapacitySearch search(full, slo);
  int steps = 0;
  bool confirmed = false;
  std::map<std::pair<double, bool>, Evidence> measured;
  while (const std::optional<CapacitySearch::Step> step = search.Next()) {
    if (++steps > 50) break;
    EXPECT_LE(step->load.level(), full.level());
    const auto workers =
        static_cast<int>(full.kind == LoadKind::kRate
                             ? full.concurrency
                             : std::min<int64_t>(step->load.concurrency, 16));
    Evidence evidence =
        EvidenceFrom(Simulate(step->load, device, workers, false, steps));
    if (tamper) tamper(*step, evidence);
    // As in a results file, a load that comes up again is not measured again.
    search.Take(
        {measured.try_emplace({step->load.level(), step->confirming}, evidence)
             .first->second});
    confirmed = step->confirming && step->load.duration >= full.duration;
  }
  EXPECT_TRUE(confirmed) << "the answer must come from a full-length run";
  return {search.Answer(), steps};
}

Device RandomDevice(std::mt19937_64& random) {
  return {.engines = static_cast<int>(1 + random() % 6),
          .service = static_cast<Nanos>(15 + random() % 40) * kMillisecond};
}

TEST(Search, FindsTheUsersOfFourEngines) {
  const Searched found = Search(kAnyUsers, kXksLimit, kFourEngines);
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
    const Searched found = Search(
        kAnyUsers, {90, turns * device.service + device.service / 2}, device);
    EXPECT_GE(found.max_level, 0.98 * turns * device.engines);
    EXPECT_LT(found.max_level, (turns + 1) * device.engines);
    EXPECT_NEAR(found.items_per_second / device.Capacity(), 1, 0.02);
    EXPECT_LE(found.steps, 15);
  }
}

TEST(Search, FindsTheRateOfRandomDevices) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const Device device = RandomDevice(random);
    const Searched found = Search(kAnyRate, kXksLimit, device);
    EXPECT_GE(found.max_level, 0.95 * device.Capacity() - 1);
    EXPECT_LE(found.max_level, 1.01 * device.Capacity() + 1);
    EXPECT_EQ(found.limited_by, LimitedBy::kLatency);
    EXPECT_LE(found.steps, 15);
  }
}

TEST(Search, RefusesARateThatOnlyASlackLimitHides) {
  const Searched found = Search(kAnyRate, {90, 5 * kSecond}, kFourEngines);
  EXPECT_NEAR(found.max_level, 200, 4);
}

TEST(Search, FindsARateWhenCallsOutlastTheWarmUp) {
  Load full = kAnyRate;
  full.warmup = 0;
  full.concurrency = 64;
  const Searched found =
      Search(full, {90, 2 * kSecond}, {.engines = 50, .service = kSecond});
  EXPECT_NEAR(found.max_level, 50, 2);
}

TEST(Search, StopsAtTheCeiling) {
  for (const Load& full : {kAnyUsers.AtLevel(10), kAnyRate.AtLevel(0.5)}) {
    const Searched found = Search(full, kXksLimit, kFourEngines);
    EXPECT_TRUE(found.met);
    EXPECT_EQ(found.max_level, full.level());
    EXPECT_EQ(found.limited_by, LimitedBy::kLoadLimit);
  }
}

TEST(Search, SaysWhenNoLoadMeetsTheLimit) {
  for (const Load& full : {kAnyUsers, kAnyRate}) {
    const Searched found = Search(full, {90, 10 * kMillisecond}, kFourEngines);
    EXPECT_FALSE(found.met);
    EXPECT_EQ(found.limited_by, LimitedBy::kLatency);
    EXPECT_LE(found.steps, 5);
  }
}

TEST(Search, ErrorsLimitIt) {
  Device device = kFourEngines;
  device.refuses_above = 10;
  const Searched found = Search(kAnyUsers, kXksLimit, device);
  EXPECT_EQ(found.max_level, 10);
  EXPECT_EQ(found.limited_by, LimitedBy::kErrors);
}

TEST(Search, NeverPassesOffTheClientsLimitAsTheDevices) {
  const Searched found =
      Search(kAnyUsers, kXksLimit, kFourEngines,
             [](const CapacitySearch::Step& step, Evidence& evidence) {
               evidence.client_saturated = step.load.concurrency > 20;
             });
  EXPECT_EQ(found.max_level, 20);
  EXPECT_EQ(found.limited_by, LimitedBy::kClient);
}

TEST(Search, ASourceThatComputesHereIsLimitedByTheCpu) {
  const Searched found =
      Search(kAnyUsers, kXksLimit, kFourEngines,
             [](const CapacitySearch::Step& step, Evidence& evidence) {
               evidence.cpu_bound = step.load.concurrency >= 4;
             });
  EXPECT_EQ(found.limited_by, LimitedBy::kCpu);
}

TEST(Search, TooFewWorkersAreNotTheDevicesLimit) {
  const Searched found =
      Search(kAnyRate, kXksLimit, {.engines = 99, .service = 80 * kMillisecond},
             [](const CapacitySearch::Step& step, Evidence& evidence) {
               evidence.workers_full = step.load.rate > 190;
             });
  EXPECT_NEAR(found.max_level, 200, 5);
  EXPECT_EQ(found.limited_by, LimitedBy::kLoadLimit);
}

TEST(Search, OneStalledStepDoesNotDecideTheAnswer) {
  for (const Load& full : {kAnyUsers, kAnyRate}) {
    const double truth = Search(full, kXksLimit, kFourEngines).max_level;
    for (const int stalled : {0, 1}) {
      int steps = 0;
      const Searched found =
          Search(full, kXksLimit, kFourEngines,
                 [&](const CapacitySearch::Step& /*step*/, Evidence& evidence) {
                   if (steps++ == stalled) evidence.latency.Add(kSecond, 1000);
                 });
      EXPECT_NEAR(found.max_level, truth, 0.03 * truth) << stalled;
      EXPECT_EQ(found.limited_by, LimitedBy::kLatency);
    }
  }
}

TEST(Search, AnAnswerThatManyStalledStepsDecidedSaysSo) {
  EXPECT_EQ(Search(kAnyUsers, kXksLimit, kFourEngines).note, "");
  const Searched found =
      Search(kAnyUsers, kXksLimit, kFourEngines,
             [](const CapacitySearch::Step& step, Evidence& evidence) {
               if (step.load.concurrency > 10)
                 evidence.latency.Add(kSecond, 1000);
             });
  EXPECT_EQ(found.max_level, 10);
  EXPECT_NE(found.note.find("repeat the search"), std::string::npos);
}

TEST(Search, AlwaysEndsWhateverTheEvidence) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    const Load full = (seed % 2 == 0 ? kAnyUsers : kAnyRate)
                          .AtLevel(static_cast<double>(1 + random() % 3000));
    CapacitySearch search(full, kXksLimit);
    bool last_passed = false;
    for (int steps = 0; const auto step = search.Next(); ++steps) {
      ASSERT_LT(steps, 60) << "seed " << seed;
      ASSERT_GE(step->load.level(), 1) << "seed " << seed;
      ASSERT_LE(step->load.level(), full.level()) << "seed " << seed;
      last_passed = random() % 3 != 0;
      Evidence evidence;
      evidence.latency.Add(last_passed ? kMillisecond : kSecond, 100);
      search.Take({evidence});
    }
    EXPECT_EQ(search.Answer().met, last_passed) << "seed " << seed;
  }
}

TEST(Search, RetreatsUntilALongRunHolds) {
  const Searched found =
      Search(kAnyUsers, kXksLimit, kFourEngines,
             [](const CapacitySearch::Step& step, Evidence& evidence) {
               if (step.confirming && step.load.concurrency > 40)
                 evidence.latency.Add(kSecond, 1000);
             });
  EXPECT_TRUE(found.met);
  EXPECT_GE(found.max_level, 36);
  EXPECT_LE(found.max_level, 40);
}

}  // namespace
}  // namespace p11bench
