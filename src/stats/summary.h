#ifndef P11BENCH_SRC_STATS_SUMMARY_H_
#define P11BENCH_SRC_STATS_SUMMARY_H_

#include <vector>

namespace p11bench {

// Statistics of one figure over a case's repetitions.
struct Summary {
  double mean = 0;
  double median = 0;
  double stddev = 0;
  // Half-widths of the Student-t intervals of the mean.
  double ci95 = 0;
  double ci999 = 0;
};

// Needs two values or more.
Summary Summarize(std::vector<double> values);

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_SUMMARY_H_
