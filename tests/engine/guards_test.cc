// What keeps a load from harming its source, on a simulated clock.

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "src/base/pace_log.h"
#include "src/engine/stop_rule.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

TEST(PaceLog, LetsNoSecondHoldMoreThanTheCap) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    const auto cap =
        static_cast<int64_t>(1 + random() % (seed % 2 == 0 ? 30 : 5000));
    const auto rate = static_cast<double>(cap);
    PaceLog log;
    std::vector<Nanos> calls;
    for (Nanos now = kSecond; std::ssize(calls) < 20 * cap;) {
      // Set-up calls, requests and bursts, with a pause now and then.
      const int64_t size = random() % 50 == 0 ? 1 + random() % cap : 1;
      if (random() % 500 == 0) now += static_cast<Nanos>(random() % kSecond);
      now = std::max(now, size == 1 && random() % 2 == 0
                              ? log.TurnAt(rate)
                              : log.RoomAt(rate, size));
      log.Add(rate, now, size);
      calls.insert(calls.end(), size, now);
    }
    for (int64_t call = cap; call < std::ssize(calls); ++call)
      ASSERT_GT(calls[call] - calls[call - cap], kSecond - kMillisecond)
          << seed;
  }
}

TEST(PaceLog, HoldsBackNoLoadAtTheCapThatFollowsItsSetUp) {
  for (const double cap : {0.5, 2.5, 100.0, 20'000.0}) {
    PaceLog log;
    for (int call = 0; call < 300; ++call)
      log.Add(cap, std::max(kSecond, log.TurnAt(cap)), 1);
    const Nanos start = log.TurnAt(cap);
    for (int request = 0; request < 50'000; ++request) {
      const Nanos due = start + FromSeconds(request / cap);
      ASSERT_LE(log.RoomAt(cap, 1), due + 1) << cap;
      log.Add(cap, due, 1);
    }
  }
}

TEST(PaceLog, CountsABurstUntilItsEnd) {
  PaceLog log;
  log.Add(50, kSecond, 30);
  log.Postpone(3 * kSecond);
  EXPECT_EQ(log.RoomAt(50, 20), 0);
  EXPECT_EQ(log.RoomAt(50, 21), 4 * kSecond);
}

TEST(MaxRate, HoldsUsersToItWithoutAddingLatency) {
  for (const bool lanes : {false, true}) {
    for (const int users : {1, 7, 100}) {
      const Measurement result = Simulate({.kind = LoadKind::kUsers,
                                           .concurrency = users,
                                           .duration = 10 * kSecond,
                                           .max_rate = 50},
                                          {.engines = 100}, users, lanes);
      EXPECT_NEAR(result.whole.requests(), 500 / kPaceMargin, 1) << users;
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
