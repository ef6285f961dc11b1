#include "src/run/time_budget.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/model/units.h"
#include "src/output/text/table.h"

namespace p11bench {

Nanos TimeBudget::Left(Nanos now) const {
  return start_ + budget_ - std::min(budget_ / 20, 10 * kSecond) - now;
}

absl::Status TimeBudget::Fit(const Forecast& forecast,
                             std::span<const SweepGroup> groups,
                             const Results& results, Nanos now, double pace) {
  if (!is_set()) return absl::OkStatus();
  constexpr double kMargin = 1.1;  // For what the forecast gets wrong.
  const auto time =
      static_cast<Nanos>(static_cast<double>(Left(now)) / pace / kMargin);
  const std::optional<double> scale =
      forecast.ScaleToFit(groups, results, time);
  scale_ = scale.value_or(0);
  if (scale) return absl::OkStatus();
  const double needed =
      ToSeconds(now - start_) +
      kMargin * ToSeconds(forecast.LengthOf(groups, results, 0));
  return UsageError(
      "the run cannot fit into a --time_budget of ",
      budget_ < 60 * kSecond ? FormatDuration(budget_)
                             : FormatLength(ToSeconds(budget_)),
      ": even with every case at its shortest it needs ",
      FormatLength(1.06 * needed + 0.5),
      " or more. Choose fewer cases, fewer keys or lighter loads, or "
      "raise the budget");
}

}  // namespace p11bench
