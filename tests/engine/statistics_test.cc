#include "src/stats/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <tuple>
#include <vector>

namespace p11bench {
namespace {

TEST(Statistics, GivesMeanMedianAndSampleDeviation) {
  const Statistics even = StatisticsOf({9, 2, 4, 4, 4, 5, 5, 7});
  EXPECT_DOUBLE_EQ(even.mean, 5);
  EXPECT_DOUBLE_EQ(even.median, 4.5);
  EXPECT_DOUBLE_EQ(even.stddev, std::sqrt(32.0 / 7));
  EXPECT_DOUBLE_EQ(StatisticsOf({100, 1, 3}).median, 3);
  EXPECT_EQ(StatisticsOf({3, 3}).ci999, 0);
}

TEST(Statistics, IntervalsMatchStudentsTable) {
  for (const auto& [count, t95, t999] : {std::tuple{2, 12.706, 636.619},
                                         {3, 4.303, 31.599},
                                         {5, 2.776, 8.610},
                                         {10, 2.262, 4.781},
                                         {31, 2.042, 3.646}}) {
    std::vector<double> values(count);
    std::iota(values.begin(), values.end(), 1e6);
    // Of consecutive integers.
    const double standard_error = std::sqrt((count + 1) / 12.0);
    const Statistics summary = StatisticsOf(values);
    EXPECT_NEAR(summary.ci95 / standard_error, t95, 1e-3) << count;
    EXPECT_NEAR(summary.ci999 / standard_error, t999, 1e-3) << count;
  }
}

}  // namespace
}  // namespace p11bench
