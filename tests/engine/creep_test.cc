// How often a trend is flagged, over simulated histories with seeded noise.

#include "src/judge/creep.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace p11bench {
namespace {

struct Nights {
  int runs = 0;
  int figures = 1;
  double own_scatter = 0;
  double shared_scatter = 0;  // All the figures of one night have it.
  double nightly_factor = 1;
};

double FlaggedShare(const Nights& nights) {
  constexpr int kHistories = 1000;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::normal_distribution<double> normal;
  int flagged = 0;
  for (int history = 0; history < kHistories; ++history) {
    std::vector<std::vector<double>> figures(nights.figures);
    for (int night = 0; night < nights.runs; ++night) {
      const double mood = std::exp(nights.shared_scatter * normal(random)) *
                          std::pow(nights.nightly_factor, night);
      for (std::vector<double>& figure : figures)
        figure.push_back(mood * std::exp(nights.own_scatter * normal(random)));
    }
    if (std::ranges::any_of(TrendsOf(figures, /*higher_is_better=*/true, 0.05,
                                     0.05 / nights.figures),
                            &Trend::is_flagged))
      ++flagged;
  }
  return static_cast<double>(flagged) / kHistories;
}

TEST(Creep, ScatterAloneIsSeldomFlagged) {
  for (const Nights& nights : {Nights{3, 1, 0.1},
                               {5, 1, 0.1},
                               {30, 1, 0.1},
                               {5, 40, 0.1},
                               {5, 40, 0.02, 0.1},
                               {14, 10, 0.05, 0.05}})
    EXPECT_LE(FlaggedShare(nights), 0.05) << nights.runs << " runs";
}

TEST(Creep, IsFoundThroughScatter) {
  EXPECT_GE(FlaggedShare({5, 1, 0.01, 0, 0.97}), 0.9);
  EXPECT_GE(FlaggedShare({5, 1, 0.03, 0, 0.97}), 0.3);
  EXPECT_GE(FlaggedShare({14, 1, 0.03, 0, 0.985}), 0.9);
}

}  // namespace
}  // namespace p11bench
