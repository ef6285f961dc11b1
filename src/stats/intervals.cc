#include "src/stats/intervals.h"

#include <cmath>
#include <numeric>

#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// How much each batch moved the figure's logarithm, times `weight`.
std::vector<double> Influences(const Quotient& figure, double weight) {
  const auto sum = [](const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
  };
  const double numerator = sum(figure.numerators);
  const double denominator = sum(figure.denominators);
  std::vector<double> influences(figure.numerators.size());
  for (size_t batch = 0; batch < influences.size(); ++batch)
    influences[batch] = weight * (figure.numerators[batch] / numerator -
                                  figure.denominators[batch] / denominator);
  return influences;
}

// Neighbours that stray together tell less than as many independent batches.
double HalfWidthOfSum(const std::vector<double>& influences) {
  const auto first = influences.begin();
  const auto end = influences.end();
  const double alone = std::inner_product(first, end, first, 0.0);
  const double together = std::inner_product(first + 1, end, first, 0.0);
  return StatisticsOf(influences).ci95 *
         static_cast<double>(influences.size()) *
         std::sqrt(together > 0 ? 1 + 2 * together / alone : 1);
}

double PairedHalfWidth(const Quotient& ours, double our_weight,
                       const Quotient& theirs, double their_weight) {
  std::vector<double> net = Influences(ours, our_weight);
  const std::vector<double> other = Influences(theirs, their_weight);
  for (size_t batch = 0; batch < net.size(); ++batch)
    net[batch] -= other[batch];
  return std::hypot(HalfWidthOfSum(net), our_weight * ours.bias,
                    their_weight * theirs.bias);
}

}  // namespace

double LogHalfWidth(const Quotient& figure) {
  return std::hypot(HalfWidthOfSum(Influences(figure, 1)), figure.bias);
}

double LogHalfWidth(const Quotient& ours, const Quotient& theirs) {
  return PairedHalfWidth(ours, 1, theirs, 1);
}

Estimate WithLogHalfWidth(double value, double half_width) {
  return {value,
          Interval{value / std::exp(half_width), value * std::exp(half_width)}};
}

Estimate Difference(double our_value, const Quotient& ours, double their_value,
                    const Quotient& theirs) {
  const double value = our_value - their_value;
  const double half_width =
      PairedHalfWidth(ours, our_value, theirs, their_value);
  return {value, Interval{value - half_width, value + half_width}};
}

}  // namespace p11bench
