#include "src/stats/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "boost/math/distributions/students_t.hpp"

namespace p11bench {

Statistics StatisticsOf(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto count = static_cast<double>(values.size());
  Statistics statistics;
  statistics.mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  statistics.median =
      (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  double squares = 0;
  for (const double value : values)
    squares += std::pow(value - statistics.mean, 2);
  statistics.stddev = std::sqrt(squares / (count - 1));

  const boost::math::students_t distribution(count - 1);
  const double standard_error = statistics.stddev / std::sqrt(count);
  statistics.ci95 = quantile(distribution, 0.975) * standard_error;
  statistics.ci999 = quantile(distribution, 0.9995) * standard_error;
  return statistics;
}

}  // namespace p11bench
