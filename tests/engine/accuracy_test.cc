// Workers and schedules together, on devices whose true figures are known.

#include <gtest/gtest.h>

#include <random>

#include "tests/engine/simulation.h"

namespace p11bench {
namespace {

double MeanMs(const Histogram& times) { return times.Mean() / kMillisecond; }

double PercentileMs(const Histogram& times, double percentile) {
  return ToMicros(times.Percentile(percentile).value_or(0)) / 1000;
}

TEST(Accuracy, FiftyUsersOnFourEngines) {
  const Load load{.kind = LoadKind::kUsers,
                  .concurrency = 50,
                  .warmup = kSecond,
                  .duration = 10 * kSecond};
  // Queueing in the device, in lanes, or for a worker: latency is the same.
  for (const auto& [workers, lanes] :
       {std::pair{50, true}, {50, false}, {4, false}, {4, true}}) {
    const Measurement result = Simulate(
        load, {.engines = 4, .service = 20 * kMillisecond}, workers, lanes);
    EXPECT_NEAR(result.ItemsPerSecond(), 200, 0.5);
    EXPECT_NEAR(MeanMs(result.whole.latency), 250, 0.5);
    EXPECT_NEAR(MeanMs(result.whole.service), workers == 4 ? 20 : 250, 0.5);
    for (const int64_t served : result.served)
      EXPECT_NEAR(served, 2000.0 / kSlices, 4);
  }
}

TEST(Accuracy, ThousandsOfUsersThinkOnFewWorkers) {
  const Measurement result =
      Simulate({.kind = LoadKind::kUsers,
                .concurrency = 2000,
                .think = 500 * kMillisecond,
                .warmup = kSecond,
                .duration = 5050 * kMillisecond},
               {.engines = 2000, .service = 5 * kMillisecond}, 40);
  EXPECT_NEAR(result.ItemsPerSecond(), 3960, 4);
  EXPECT_EQ(result.whole.latency.max(), 5 * kMillisecond);
}

TEST(Accuracy, AFreezeIsChargedToEveryRequestThatItDelays) {
  const Measurement result = Simulate(
      {.kind = LoadKind::kRate, .rate = 500, .duration = 10 * kSecond},
      {.engines = 4, .frozen = 400 * kMillisecond, .period = 2 * kSecond}, 4);
  EXPECT_EQ(result.whole.requests(), 5000);
  EXPECT_NEAR(PercentileMs(result.whole.latency, 99), 384, 4);
  // The first four of each freeze start on time, and wait inside.
  EXPECT_NEAR(PercentileMs(result.start_lag, 99), 376, 4);
  EXPECT_NEAR(PercentileMs(result.whole.service, 99), 1, 0.01);
}

TEST(Accuracy, LittlesLawHoldsOnRandomDevices) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    const Device device{.engines = static_cast<int>(1 + random() % 4),
                        .service = Nanos(4 + random() % 8) * kMillisecond,
                        .exponential = true};
    const Load load{.kind = LoadKind::kUsers,
                    .concurrency = static_cast<int64_t>(4 + random() % 20),
                    .think = Nanos(random() % 3) * 30 * kMillisecond,
                    .ramp = Nanos(random() % 2) * kSecond,
                    .warmup = kSecond,
                    .duration = 10 * kSecond};
    const Measurement result = Simulate(
        load, device, static_cast<int>(1 + random() % 4), seed % 2 == 0, seed);
    const double cycle =
        MeanMs(result.whole.latency) / 1000 + ToSeconds(load.think);
    EXPECT_NEAR(result.ItemsPerSecond() * cycle, load.concurrency,
                0.02 * load.concurrency)
        << "seed " << seed;
  }
}

// Pollaczek and Khinchine: at half load, the mean wait is half a service time.
TEST(Accuracy, PoissonArrivalsQueueAsTheoryHasIt) {
  const Measurement result = Simulate({.kind = LoadKind::kRate,
                                       .rate = 500,
                                       .arrivals = Arrivals::kPoisson,
                                       .duration = 60 * kSecond},
                                      {}, 2);
  EXPECT_NEAR(MeanMs(result.whole.latency), 1.5, 0.05);
}

TEST(Accuracy, RampsAndWarmUpStayOutOfTheWindow) {
  const Measurement result = Simulate({.kind = LoadKind::kRate,
                                       .rate = 100,
                                       .ramp = 3 * kSecond,
                                       .warmup = kSecond,
                                       .duration = 2 * kSecond},
                                      {}, 2);
  EXPECT_EQ(result.whole.requests(), 200);
  EXPECT_EQ(result.unfinished.count(), 0);
}

TEST(Accuracy, AColdStartShowsOnlyWithoutAWarmUp) {
  const Device cold{.frozen = 500 * kMillisecond, .period = 60 * kSecond};
  Load load{.kind = LoadKind::kRate, .rate = 100, .duration = 2 * kSecond};
  EXPECT_GT(Simulate(load, cold, 2).whole.latency.max(), 500 * kMillisecond);
  load.warmup = kSecond;
  EXPECT_EQ(Simulate(load, cold, 2).whole.latency.max(), kMillisecond);
}

TEST(Accuracy, EveryOfferedRequestIsDoneOrUnfinished) {
  for (const double rate : {50.0, 1000.0, 1e8}) {
    for (const bool lanes : {false, true}) {
      const Measurement result =
          Simulate({.kind = LoadKind::kRate, .rate = rate, .duration = kSecond},
                   {.service = 30 * kMillisecond}, 2, lanes);
      EXPECT_EQ(result.whole.requests(), 33);
      EXPECT_EQ(result.unfinished.count(), rate - 33);
      EXPECT_NEAR(ToSeconds(result.unfinished.max()), 1 - 33 / rate, 1e-6);
    }
  }
}

TEST(Accuracy, UsersOfAHungDeviceAreUnfinishedWithTheirAges) {
  const Measurement result = Simulate({.kind = LoadKind::kUsers,
                                       .concurrency = 10,
                                       .ramp = kSecond,
                                       .duration = kSecond},
                                      {.service = 60 * kSecond}, 3);
  EXPECT_EQ(result.whole.requests(), 0);
  EXPECT_EQ(result.unfinished.count(), 10);
  EXPECT_EQ(result.unfinished.min(), 1100 * kMillisecond);
  EXPECT_EQ(result.unfinished.max(), 2 * kSecond);
}

TEST(Accuracy, WarmUpErrorsAreCountedButNotAsMisses) {
  const Measurement result = Simulate({.kind = LoadKind::kRate,
                                       .rate = 30,
                                       .warmup = kSecond,
                                       .duration = 2 * kSecond},
                                      {.refuses_above = 0}, 2);
  EXPECT_EQ(result.whole.requests(), 0);
  EXPECT_EQ(result.whole.errors_by_code.at("busy"), 90);
  EXPECT_EQ(result.whole.window_errors, 60);
}

}  // namespace
}  // namespace p11bench
