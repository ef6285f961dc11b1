// What keeps a load from harming its source, on a simulated clock.

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "src/engine/rate_gate.h"
#include "src/engine/stop_rule.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

TEST(RateGate, AdmitsNoMoreThanItsRateAndSlackInAnySecond) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    const auto rate = static_cast<double>(10 + random() % 500);
    RateGate gate(rate);
    std::vector<Nanos> starts;
    Nanos now = kSecond;
    for (int request = 0; request < 3000; ++request) {
      if (random() % 500 == 0) now += static_cast<Nanos>(random() % kSecond);
      starts.push_back(gate.Admit(now));
      ASSERT_GE(starts.back(), now);
    }
    const auto most = static_cast<size_t>(1.1 * rate) + 2;
    for (size_t index = most; index < starts.size(); ++index)
      ASSERT_GE(starts[index] - starts[index - most], kSecond) << seed;
  }
}

TEST(RateGate, DelaysNothingBelowItsRate) {
  RateGate gate(100);
  for (Nanos now = kSecond; now < 9 * kSecond; now += 10 * kMillisecond)
    ASSERT_EQ(gate.Admit(now), now);
}

TEST(MaxRate, HoldsUsersToItWithoutAddingLatency) {
  for (const bool lanes : {false, true}) {
    for (const int users : {1, 7, 100}) {
      const Measurement result = Simulate({.kind = LoadKind::kUsers,
                                           .concurrency = users,
                                           .duration = 10 * kSecond,
                                           .max_rate = 50},
                                          {.engines = 100}, users, lanes);
      EXPECT_NEAR(result.whole.requests(), 500, 1) << users;
      EXPECT_EQ(result.whole.latency.max(), kMillisecond);
    }
  }
}

TEST(MaxRate, LeavesSlowerUsersAlone) {
  Load load{.kind = LoadKind::kUsers, .warmup = kSecond, .duration = kSecond};
  const int64_t unbounded = Simulate(load, {}, 1).whole.requests();
  load.max_rate = 1500;
  EXPECT_EQ(Simulate(load, {}, 1).whole.requests(), unbounded);
}

TEST(BackOff, SparesASourceThatFailsEveryCall) {
  const Measurement result = Simulate(
      {.kind = LoadKind::kUsers, .concurrency = 10, .duration = 5 * kSecond},
      {.service = kMicrosecond, .refuses_above = 0}, 10);
  EXPECT_GT(result.whole.window_errors, 500);
  EXPECT_LT(result.whole.window_errors, 1500);
}

TEST(BackOff, DoesNotHideOverloadOfASourceThatStillServes) {
  const Measurement result = Simulate({.kind = LoadKind::kRate,
                                       .concurrency = 50,
                                       .rate = 5000,
                                       .duration = 2 * kSecond},
                                      {.refuses_above = 1}, 50);
  EXPECT_NEAR(result.whole.requests() + result.whole.window_errors, 10'000, 10);
}

class StopRuleTest : public testing::Test {
 protected:
  // Adds tenths of a second, each of 100 requests.
  bool Add(int tenths, int64_t failures, int64_t slow = 0) {
    for (int tenth = 0; tenth < tenths; ++tenth)
      rule_.Add({100 * kMillisecond, 100 - failures, failures, {slow}});
    return rule_.IsBroken();
  }

  int breaches_ = 0;
  StopRule rule_{{.errors = 0.01, .latencies = {{99, kSecond}}},
                 [this](const StopRule::Breach&) { ++breaches_; }};
};

TEST_F(StopRuleTest, AShareAtTheLimitKeepsToIt) {
  EXPECT_FALSE(Add(30, 1));
  EXPECT_FALSE(Add(30, 0, 1));
}

TEST_F(StopRuleTest, OnlyTheLastSecondCountsAndABreachIsReportedOnce) {
  EXPECT_FALSE(Add(600, 0));
  EXPECT_TRUE(Add(1, 11));
  EXPECT_TRUE(Add(1, 11));
  EXPECT_EQ(breaches_, 1);
}

TEST_F(StopRuleTest, AYoungCaseIsGivenTheRestOfItsSecondUnlessItEnds) {
  EXPECT_FALSE(Add(1, 5));
  EXPECT_TRUE(rule_.IsBroken({}, /*ended=*/true));
}

TEST_F(StopRuleTest, RequestsThatNeverReturnBreakALatencyLimit) {
  EXPECT_FALSE(Add(10, 0));
  EXPECT_FALSE(rule_.IsBroken({10}));
  EXPECT_TRUE(rule_.IsBroken({11}));
}

}  // namespace
}  // namespace p11bench
