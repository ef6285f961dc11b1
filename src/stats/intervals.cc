#include "src/stats/intervals.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// How much each batch moved the figure's logarithm, times `weight`.
std::vector<double> Influences(const Quotient& figure, double weight) {
  const auto sum = [](const std::vector<double>& values) {
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    return total > 0 ? total : 1;
  };
  const double numerator = sum(figure.numerators);
  const double denominator = sum(figure.denominators);
  std::vector<double> influences(figure.numerators.size());
  for (size_t batch = 0; batch < influences.size(); ++batch)
    influences[batch] = weight * (figure.numerators[batch] / numerator -
                                  figure.denominators[batch] / denominator);
  return influences;
}

double PairedHalfWidth(const Quotient& ours, double our_weight,
                       const Quotient& theirs, double their_weight,
                       double confidence = kConfidence) {
  std::vector<double> net = Influences(ours, our_weight);
  const std::vector<double> other = Influences(theirs, their_weight);
  for (size_t batch = 0; batch < net.size(); ++batch)
    net[batch] -= other[batch];
  const double bias =
      std::hypot(our_weight * ours.bias, their_weight * theirs.bias);
  return std::hypot(HalfWidthOfSum(net, confidence),
                    bias * Normal(confidence) / Normal(kConfidence));
}

}  // namespace

// Neighbours that stray together tell less than as many independent batches.
double HalfWidthOfSum(const std::vector<double>& influences,
                      double confidence) {
  const auto first = influences.begin();
  const auto end = influences.end();
  const auto count = static_cast<double>(influences.size());
  const double alone = std::inner_product(first, end, first, 0.0);
  const double together = std::inner_product(first + 1, end, first, 0.0);
  return StudentT(count - 1, confidence) * DeviationOf(influences) *
         std::sqrt(count * (together > 0 ? 1 + 2 * together / alone : 1));
}

double LogHalfWidth(const Quotient& figure) {
  return std::hypot(HalfWidthOfSum(Influences(figure, 1), kConfidence),
                    figure.bias);
}

double LogHalfWidth(const Quotient& ours, const Quotient& theirs,
                    double confidence) {
  return PairedHalfWidth(ours, 1, theirs, 1, confidence);
}

double UnpairedLogHalfWidth(const Quotient& ours, const Quotient& theirs,
                            double confidence) {
  double variance = 0;
  double squares = 0;
  for (const Quotient* side : {&ours, &theirs}) {
    const auto count = static_cast<double>(side->numerators.size());
    if (count < 2) continue;
    const double term = std::pow(DeviationOf(Influences(*side, 1)), 2) * count;
    variance += term;
    squares += term * term / (count - 1);
  }
  if (squares == 0) return 0;
  const double freedom = variance * variance / squares;
  const size_t batches = ours.numerators.size() + theirs.numerators.size();
  if (ours.numerators.size() == 1 || theirs.numerators.size() == 1)
    variance *= static_cast<double>(batches);
  return StudentT(freedom, confidence) * std::sqrt(variance);
}

Estimate WithLogHalfWidth(double value, double half_width) {
  constexpr double kWidest = 40;  // Keeps both ends finite.
  const double factor = std::exp(std::min(half_width, kWidest));
  return {value, Interval{value / factor, value * factor}};
}

Estimate Difference(double our_value, const Quotient& ours, double their_value,
                    const Quotient& theirs) {
  const double value = our_value - their_value;
  const double half_width =
      PairedHalfWidth(ours, our_value, theirs, their_value);
  return {value, Interval{value - half_width, value + half_width}};
}

}  // namespace p11bench
