#include "src/stats/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "boost/math/distributions/students_t.hpp"

namespace p11bench {

Statistics StatisticsOf(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double standard_error = DeviationOf(values) / std::sqrt(count);
  return {MeanOf(values), MedianOf(values), DeviationOf(values),
          StudentT(count - 1, 0.95) * standard_error,
          StudentT(count - 1, 0.999) * standard_error};
}

double MeanOf(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) /
         static_cast<double>(values.size());
}

double MedianOf(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double DeviationOf(const std::vector<double>& values) {
  const double mean = MeanOf(values);
  double squares = 0;
  for (const double value : values) squares += std::pow(value - mean, 2);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double RobustDeviationOf(const std::vector<double>& values) {
  const double median = MedianOf(values);
  std::vector<double> distances = values;
  for (double& each : distances) each = std::abs(each - median);
  return MedianOf(distances) / Normal(0.5);
}

double StudentT(double degrees_of_freedom, double confidence) {
  return quantile(boost::math::students_t(degrees_of_freedom),
                  (1 + confidence) / 2);
}

double Normal(double confidence) {
  return quantile(boost::math::normal(), (1 + confidence) / 2);
}

}  // namespace p11bench
