#include "src/judge/creep.h"

#include <algorithm>
#include <cmath>

#include "src/base/groups.h"
#include "src/judge/thresholds.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// Of a history's logarithms to a line, or to a step before a reading.
struct Fit {
  int step_at = 0;  // 0 for the line.
  double change = 0;
  double spread = 0;     // Of the shape.
  double variance = 0;   // That it leaves.
  double deviation = 0;  // The same, with what the history's fellows lend.

  double Error() const { return deviation / std::sqrt(spread); }
};

std::vector<Fit> FitsOf(const std::vector<double>& history) {
  const auto count = static_cast<double>(history.size());
  const std::vector<double> logs =
      Mapped(history, [](double each) { return std::log(each); });
  const double mean = MeanOf(logs);
  const double squares = std::pow(DeviationOf(logs), 2) * (count - 1);
  std::vector<Fit> fits;
  for (int step_at = 0; step_at < count; ++step_at) {
    Fit& fit = fits.emplace_back(Fit{step_at});
    for (int index = 0; index < count; ++index) {
      const double shape =
          step_at == 0 ? index / (count - 1) - 0.5
                       : (index >= step_at ? 1 : 0) - (count - step_at) / count;
      fit.change += shape * (logs[index] - mean);
      fit.spread += shape * shape;
    }
    fit.change /= fit.spread;
    fit.variance =
        (squares - fit.change * fit.change * fit.spread) / (count - 2);
  }
  return fits;
}

}  // namespace

std::vector<Trend> TrendsOf(const std::vector<std::vector<double>>& histories,
                            bool higher_is_better, double threshold,
                            double chance) {  // NOLINT(misc-no-recursion)
  const auto count = static_cast<double>(histories.front().size());
  if (count < kFewestRuns)
    return Mapped(histories, [](const std::vector<double>& each) {
      return Trend{Course::kTooFewRuns, {each.back() / each.front()}};
    });
  const double borrowed =
      std::min(kMostBorrowedFreedom,
               static_cast<double>(histories.size() - 1) / kFellowsForFreedom);
  const double freedom = count - 2 + borrowed;
  std::vector<std::vector<Fit>> all_fits = Mapped(histories, &FitsOf);
  for (size_t shape = 0; shape < histories.front().size(); ++shape) {
    const double shared =
        MeanOf(Mapped(all_fits, [&](const std::vector<Fit>& fits) {
          return fits[shape].variance;
        }));
    for (std::vector<Fit>& fits : all_fits)
      fits[shape].deviation = std::sqrt(std::max(
          ((count - 2) * fits[shape].variance + borrowed * shared) / freedom,
          kLeastRunDeviation * kLeastRunDeviation));
  }
  const double usual = StudentT(freedom, kConfidence);
  const double for_line = StudentT(freedom, 1 - chance / 2);
  const double for_step = StudentT(freedom, 1 - chance / 2 / (count - 1));
  const auto slowdown = [&](double ratio) {
    return (higher_is_better ? 1 - ratio : ratio - 1) - 1e-9;
  };

  std::vector<Trend> trends;
  for (const std::vector<Fit>& fits : all_fits) {
    const std::vector<Fit> shown = Filtered(fits, [&](const Fit& fit) {
      return std::abs(fit.change) >
             (fit.step_at > 0 ? for_step : for_line) * fit.Error();
    });
    const Fit fit = shown.empty() ? fits.front()
                                  : std::ranges::min(shown, {}, &Fit::variance);
    const Estimate ratio =
        WithLogHalfWidth(std::exp(fit.change), usual * fit.Error());
    const double worst =
        slowdown(higher_is_better ? ratio.interval->low : ratio.interval->high);
    Trend trend{worst > threshold ? Course::kInconclusive : Course::kUnchanged,
                ratio, fit.step_at, usual * fit.deviation};
    if (!shown.empty() && slowdown(ratio.value) > threshold)
      trend.course = fit.step_at > 0 ? Course::kDrop : Course::kCreep;
    if (!shown.empty() && slowdown(ratio.value) < -threshold)
      trend.course = Course::kImproved;

    // An upgrade must not hide a slowdown that came after it.
    const Fit& step = *std::ranges::min_element(fits.begin() + 1, fits.end(),
                                                {}, &Fit::variance);
    if (!trend.is_flagged() && slowdown(std::exp(step.change)) < -threshold) {
      const std::vector<double>& history = histories[trends.size()];
      Trend later = TrendsOf({{history.begin() + step.step_at, history.end()}},
                             higher_is_better, threshold, chance / count)
                        .front();
      later.step_at += step.step_at;
      later.since += step.step_at;
      if (later.is_flagged()) trend = later;
    }
    trends.push_back(trend);
  }
  return trends;
}

}  // namespace p11bench
