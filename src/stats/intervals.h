// 95% intervals for figures that were measured in batches, and for ratios and
// differences of two whose batches were measured side by side.

#ifndef P11BENCH_SRC_STATS_INTERVALS_H_
#define P11BENCH_SRC_STATS_INTERVALS_H_

#include <optional>
#include <vector>

namespace p11bench {

inline constexpr double kConfidence = 0.95;

struct Interval {
  bool Holds(double value) const { return low <= value && value <= high; }

  double low = 0;
  double high = 0;
};

// A figure, with its interval if it has one.
struct Estimate {
  double value = 0;
  std::optional<Interval> interval{};
};

// A figure that is one total over another, such as requests over time.
struct Quotient {
  void Add(double numerator, double denominator) {
    numerators.push_back(numerator);
    denominators.push_back(denominator);
  }

  std::vector<double> numerators, denominators;  // By batch.
  // How far it may be off, as a share of itself, in a way that every batch
  // shares.
  double bias = 0;
};

// Half the width of the interval of the figure's logarithm.
double LogHalfWidth(const Quotient& figure);

// The same for the ratio of two with as many batches. What moved both cancels.
double LogHalfWidth(const Quotient& ours, const Quotient& theirs,
                    double confidence = kConfidence);

// The same for two that were measured apart, by Welch's rule and without their
// biases. One of a single batch is taken to scatter as the other's batches do.
double UnpairedLogHalfWidth(const Quotient& ours, const Quotient& theirs,
                            double confidence);

// For a figure that is the sum of what each of its batches adds.
double HalfWidthOfSum(const std::vector<double>& influences, double confidence);

// `value`, with the interval that such a half-width gives it.
Estimate WithLogHalfWidth(double value, double half_width);

Estimate Difference(double our_value, const Quotient& ours, double their_value,
                    const Quotient& theirs);

}  // namespace p11bench

#endif  // P11BENCH_SRC_STATS_INTERVALS_H_
