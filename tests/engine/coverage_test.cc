// How often the intervals hold the truth, on seeded simulated noise.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include "src/schedule/precision.h"
#include "tests/engine/machine_model.h"

namespace p11bench {
namespace {

constexpr int kRuns = 400;
constexpr Noise kRestless{.jitter = 0.1, .drift = 0.2};
constexpr Patience kDefault{.may_spend_more = true};

Patience Precise(double precision) {
  return {.precision = precision, .max_duration = 30 * kSecond};
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

// What many runs said of a ratio whose truth is known.
struct Score {
  void Add(const Ratio& ratio, double truth) {
    held += ratio.interval && ratio.interval->Holds(truth) ? 1.0 / kRuns : 0;
    slower += ratio.verdict() == Speed::kSlower ? 1.0 / kRuns : 0;
    errors.push_back(std::abs(ratio.value.value() / truth - 1));
    widths.push_back(ratio.interval ? Uncertainty(*ratio.value, *ratio.interval)
                                    : 1);
  }

  double held = 0, slower = 0;
  std::vector<double> errors, widths;
};

// Of sources that take `service` and `factor` times as long.
Score ScoreOf(const char* what, const Noise& noise, const Trial& trial,
              Nanos service = kMillisecond, double factor = 1) {
  const auto longer = static_cast<Nanos>(static_cast<double>(service) * factor);
  Score score;
  for (int seed = 0; seed < kRuns; ++seed) {
    MachineModel machine({{service}, {longer}}, noise, seed);
    score.Add(RatioOfRows(machine.InTurns(trial)), 1 / factor);
  }
  std::cout << what << ": " << score.held << " held, median error "
            << Median(score.errors) << ", median half-width "
            << Median(score.widths) << "\n";
  return score;
}

// An interval that always holds the truth would be too wide to use.
void ExpectAbout95(const Score& score) {
  EXPECT_GE(score.held, 0.92);
  EXPECT_LE(score.held, 0.99);
}

TEST(Coverage, WithJitter) {
  ExpectAbout95(ScoreOf("jitter", {.jitter = 0.2}, BurstTrial()));
}

TEST(Coverage, WithDriftThatOneWindowEachCouldNotSeeThrough) {
  const Score score = ScoreOf("drift", kRestless, BurstTrial());
  ExpectAbout95(score);
  std::vector<double> apart;
  for (int seed = 0; seed < kRuns; ++seed) {
    MachineModel machine({{kMillisecond}, {kMillisecond}}, kRestless, seed);
    const Ratio ratio = RatioOfRows(
        {machine.Unbroken(0, BurstTrial()), machine.Unbroken(1, BurstTrial())});
    EXPECT_EQ(ratio.no_interval, NoInterval::kMeasuredApart);
    apart.push_back(std::abs(ratio.value.value() - 1));
  }
  EXPECT_LT(Median(score.errors), Median(apart) / 4);
}

TEST(Coverage, WhenOneSourceIsFarSlower) {
  ExpectAbout95(
      ScoreOf("40 times", kRestless, BurstTrial(), 100 * kMicrosecond, 40));
}

TEST(Coverage, WithTheFewestTurns) {
  ExpectAbout95(ScoreOf("few turns", kRestless, BurstTrial(20, kDefault)));
}

// The hardest kind: turns do not share it, and a short case sees few of them.
TEST(Coverage, WithAMoodThatOutlastsSeveralTurns) {
  EXPECT_GE(
      ScoreOf("mood", {.jitter = 0.1, .memory = 10 * kMillisecond, .mood = 0.1},
              BurstTrial())
          .held,
      0.88);
}

TEST(Coverage, WithABiasForEachProcess) {
  // Without the allowance, the interval would be a tenth as wide as the bias.
  ExpectAbout95(ScoreOf("bias", {.jitter = 0.01, .drift = 0.02, .bias = 0.025},
                        BurstTrial(), kMicrosecond));
}

TEST(Coverage, WhenTheDefaultRunStopsEarly) {
  ExpectAbout95(ScoreOf("default", {.jitter = 0.15, .drift = 0.2},
                        BurstTrial(1, kDefault)));
}

TEST(Coverage, WhenPrecisionStopsEarly) {
  const Score score = ScoreOf("precision", kRestless,
                              BurstTrial(1, Precise(0.01)), kMillisecond, 1.03);
  ExpectAbout95(score);
  EXPECT_GE(score.slower, 0.99);
  EXPECT_LE(std::ranges::max(score.widths), 0.01);
  EXPECT_GE(Median(score.widths), 0.007);
}

TEST(Coverage, WhenPrecisionAddsRepetitions) {
  Score score;
  for (int seed = 0; seed < kRuns; ++seed) {
    MachineModel machine({{kMillisecond}, {kMillisecond}},
                         {.jitter = 0.1, .drift = 0.1}, seed);
    Results results;
    Trial trial = BurstTrial(10, Precise(0.04));
    std::vector<Point> points(2);
    for (; trial.repetition < trial.repetitions; ++trial.repetition) {
      std::vector<Record> theirs = {machine.Unbroken(0, trial)};
      std::vector<Record> ours = {machine.Unbroken(1, trial)};
      HoldToPrecision(trial, results, {&theirs, &ours});
      trial.repetitions = ours.back().repetitions;
      points[0].push_back(&results.Add(theirs.back()));
      points[1].push_back(&results.Add(ours.back()));
    }
    score.Add(RatioOf(points[1], points[0]), 1);
  }
  std::cout << "repetitions: " << score.held << " held\n";
  EXPECT_GE(score.held, 0.9);
  EXPECT_LE(std::ranges::max(score.widths), 0.04);
}

TEST(Coverage, OfTheAddedTime) {
  int held = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    MachineModel machine({{kMillisecond}, {1120 * kMicrosecond}},
                         {.jitter = 0.1}, seed);
    const Ratio ratio = RatioOfRows(machine.InTurns(BurstTrial()));
    // The mean of the jitter's factor is a little above 1.
    const double truth = 120 * std::exp(0.1 * 0.1 / 2);
    held += ratio.added_time.value().interval.value().Holds(truth) ? 1 : 0;
  }
  EXPECT_GE(held, 0.92 * kRuns);
  EXPECT_LE(held, 0.99 * kRuns);
}

}  // namespace
}  // namespace p11bench
