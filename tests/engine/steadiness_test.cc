// Rows checked against themselves, on model devices and a simulated clock.

#include "src/judge/steadiness.h"

#include <gtest/gtest.h>

#include <random>

#include "src/schedule/attempts.h"
#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

constexpr Device kHundredASecond{.engines = 2, .service = 20 * kMillisecond};

Load Usual(LoadKind kind, double level) {
  return Load{.kind = kind,
              .concurrency = 1000,
              .warmup = 600 * kMillisecond,
              .duration = 3 * kSecond}
      .AtLevel(level);
}

Results Loaded(const Load& load, const Slo& slo, const Device& device,
               bool may_run_on = false, double required_rate = 1) {
  Sweep sweep = SweepOf(load, slo);
  sweep.patience.may_run_on = may_run_on;
  sweep.goals.required_rate = required_rate;
  return SimulateSweep(sweep, device);
}

TEST(Steadiness, AQueueLongerThanTheWindowMeetsNoLimit) {
  const Results results =
      Loaded(Usual(LoadKind::kUsers, 1400), {90, 5 * kSecond}, kHundredASecond);
  const Details& details = results.records().back().details;
  EXPECT_TRUE(HasWarning(details, Warning::Code::kNotSteady));
  EXPECT_TRUE(details.IsLowerBound("mean") && details.IsLowerBound("p50"));
  EXPECT_EQ(results.capacities[0].loads[0].verdict, Verdict::kNotSteady);
  EXPECT_EQ(results.capacities[0].required_rate_verdict, RateVerdict::kUnknown);
}

TEST(Steadiness, WithNoDurationSetItRunsOnToTheTrueLatency) {
  for (const double users : {100, 280, 1400, 6000}) {
    const Results results = Loaded(Usual(LoadKind::kUsers, users),
                                   {90, 5 * kSecond}, kHundredASecond, true);
    const Record& record = results.records().back();
    EXPECT_EQ(record.details.steadiness, Steadiness::kSteady);
    EXPECT_NEAR(*record.latency.mean / 1e6, users / 100, users / 100 * 0.05);
    EXPECT_EQ(results.capacities[0].met, users < 500);
    EXPECT_EQ(HasWarning(record.details, Warning::Code::kWindowExtended),
              users > 100);
  }
}

TEST(Steadiness, ItDoesNotRunOnWhereTheBoundIsTooShort) {
  const Results results = Loaded(Usual(LoadKind::kUsers, 20'000),
                                 {90, kLongestAttempt}, kHundredASecond, true);
  EXPECT_EQ(results.records().back().details.window, 3e6);
  EXPECT_FALSE(results.capacities[0].met);
}

TEST(Steadiness, ARateThatIsNotKeptUpWithMeetsNoLimit) {
  for (const double rate : {105, 200, 17'000}) {
    for (const bool may_run_on : {false, true}) {
      const Results results =
          Loaded(Usual(LoadKind::kRate, rate), {90, 60 * kSecond},
                 kHundredASecond, may_run_on, rate);
      EXPECT_EQ(results.records().back().details.steadiness,
                Steadiness::kFallingBehind)
          << rate;
      EXPECT_EQ(results.capacities[0].required_rate_verdict,
                RateVerdict::kNotMet);
    }
  }
}

TEST(Steadiness, AnOverloadSaysNothingOfALighterRate) {
  const Results results = Loaded(Usual(LoadKind::kRate, 200), {90, kSecond},
                                 kHundredASecond, false, 50);
  EXPECT_EQ(results.capacities[0].required_rate_verdict, RateVerdict::kUnknown);
}

TEST(Steadiness, APoissonRateThatWasServedIsMetThoughFewerArrived) {
  Load load = Usual(LoadKind::kRate, 600);
  load.arrivals = Arrivals::kPoisson;
  Sweep sweep = SweepOf(load, {99, 50 * kMillisecond});
  sweep.goals.required_rate = 600;
  int fell_short = 0;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const Capacity capacity =
        SimulateRun(sweep, {{.engines = 2}}, seed).capacities[0];
    EXPECT_EQ(capacity.required_rate_verdict, RateVerdict::kMet);
    fell_short += capacity.items_per_second < 600 ? 1 : 0;
  }
  EXPECT_GT(fell_short, 0);
}

TEST(Steadiness, SpentCreditIsNoticedUnderUsers) {
  const Device device{.engines = 4,
                      .service = 10 * kMillisecond,
                      .credit_rate = 100,
                      .most_credit = 600};
  const Load load = Usual(LoadKind::kUsers, 4);
  EXPECT_FALSE(Loaded(load, {50, 20 * kMillisecond}, device).capacities[0].met);
  EXPECT_NEAR(
      Loaded(load, {50, kSecond}, device, true).capacities[0].items_per_second,
      100, 1);
}

TEST(Steadiness, SpentCreditIsNoticedEarlyOrLateInTheWindow) {
  for (const double users : {4, 40}) {
    for (const double spent_after : {0.15, 0.3, 0.6, 1.0, 1.5, 2.2}) {
      const Device device{.engines = 4,
                          .service = 2 * kMillisecond,
                          .credit_rate = 500,
                          .most_credit = 1500 * (0.6 + spent_after)};
      const Results results =
          Loaded(Usual(LoadKind::kUsers, users), {50, kSecond}, device);
      EXPECT_EQ(results.records().back().details.steadiness,
                Steadiness::kUnsettled)
          << users << " users, spent after " << spent_after;
    }
  }
}

TEST(Steadiness, UsersWhoFinishTogetherAreSteady) {
  for (const Nanos service : {130, 250, 290, 330}) {
    const Results results =
        Loaded(Usual(LoadKind::kUsers, 200), {50, kSecond},
               {.engines = 200, .service = service * kMillisecond});
    EXPECT_EQ(results.records().back().details.steadiness, Steadiness::kSteady)
        << service;
  }
}

TEST(Steadiness, DevicesWellWithinTheirMeansAreSteady) {
  int unsteady = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    std::mt19937_64 random(seed);
    const Device device{
        .engines = static_cast<int>(1 + random() % 4),
        .service = static_cast<Nanos>(5 + random() % 20) * kMillisecond,
        .exponential = random() % 2 == 0,
        .late_share = random() % 2 == 0 ? 0.07 : 0,
        .late_by = 100 * kMillisecond};
    Load load = seed % 2 == 0 ? Usual(LoadKind::kUsers,
                                      static_cast<double>(1 + random() % 15))
                              : Usual(LoadKind::kRate, 0.6 * device.Capacity());
    if (seed % 4 == 0)
      load.think = static_cast<Nanos>(random() % 500) * kMillisecond;
    if (seed % 4 == 1) load.arrivals = Arrivals::kPoisson;
    if (seed % 2 == 1) load.concurrency = 40;
    const Results results =
        SimulateSweep(SweepOf(load, {90, kSecond}), device, seed);
    unsteady +=
        results.records().back().details.steadiness != Steadiness::kSteady ? 1
                                                                           : 0;
  }
  EXPECT_LE(unsteady, 2);
}

TEST(Overdue, RequestsBehindAFreezeAreInThePercentiles) {
  Load load = Usual(LoadKind::kRate, 500);
  load.warmup = 0;
  load.duration = kSecond;
  const Results results = Loaded(load, {99, 50 * kMillisecond},
                                 {.engines = 8,
                                  .service = 6 * kMillisecond,
                                  .frozen = 5 * kSecond,
                                  .period = 10 * kSecond,
                                  .runs_first = 500 * kMillisecond});
  const Record& record = results.records().back();
  EXPECT_NEAR(*record.latency.p99, 490'000, 8000);
  EXPECT_NEAR(*record.latency.max, 500'000, 2000);
  EXPECT_TRUE(HasWarning(record.details, Warning::Code::kOverdue));
  EXPECT_TRUE(record.details.IsLowerBound("p99") &&
              record.details.IsLowerBound("max"));
  EXPECT_FALSE(results.capacities[0].met);
}

TEST(Overdue, RequestsThatAreMerelyInFlightChangeNothing) {
  const Results results =
      Loaded(Usual(LoadKind::kUsers, 20), {90, kSecond}, kHundredASecond);
  const Record& record = results.records().back();
  EXPECT_GT(record.details.unfinished, 15);
  EXPECT_NEAR(*record.latency.p50, 200'000, 2000);
  EXPECT_TRUE(record.details.warnings.empty());
}

}  // namespace
}  // namespace p11bench
