#ifndef P11BENCH_SRC_STATS_STATISTICS_H_
#define P11BENCH_SRC_STATS_STATISTICS_H_

#include <vector>

namespace p11bench {

// Statistics of one figure over a case's repetitions.
struct Statistics {
  double mean = 0;
  double median = 0;
  double stddev = 0;
  // Half-widths of the Student-t intervals of the mean.
  double ci95 = 0;
  double ci999 = 0;
};

// Needs two values or more.
Statistics StatisticsOf(const std::vector<double>& values);

double MeanOf(const std::vector<double>& values);
double MedianOf(std::vector<double> values);
double DeviationOf(const std::vector<double>& values);  // Needs two.
// The same for normal values, but from the median distance to their median, so
// that a few far ones do not count.
double RobustDeviationOf(const std::vector<double>& values);

// How many deviations either way hold the share `confidence` of Student's t
// distribution, and of a normal one.
double StudentT(double degrees_of_freedom, double confidence);
double Normal(double confidence);

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_STATISTICS_H_
