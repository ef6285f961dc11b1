#include "src/stats/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "boost/math/distributions/students_t.hpp"

namespace p11bench {

Summary Summarize(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto count = static_cast<double>(values.size());
  Summary summary;
  summary.mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  summary.median =
      (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  double squares = 0;
  for (const double value : values)
    squares += std::pow(value - summary.mean, 2);
  summary.stddev = std::sqrt(squares / (count - 1));

  const boost::math::students_t distribution(count - 1);
  const double standard_error = summary.stddev / std::sqrt(count);
  summary.ci95 = quantile(distribution, 0.975) * standard_error;
  summary.ci999 = quantile(distribution, 0.9995) * standard_error;
  return summary;
}

}  // namespace p11bench
