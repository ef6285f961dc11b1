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
Statistics StatisticsOf(std::vector<double> values);

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_STATISTICS_H_
