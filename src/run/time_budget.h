// Keeps a run within --time_budget.

#ifndef P11BENCH_SRC_RUN_TIME_BUDGET_H_
#define P11BENCH_SRC_RUN_TIME_BUDGET_H_

#include <span>

#include "absl/status/status.h"
#include "src/model/results.h"
#include "src/model/sweep.h"
#include "src/schedule/forecast.h"

namespace p11bench {

class TimeBudget {
 public:
  // A `budget` of 0 is none. It counts from `start`.
  TimeBudget(Nanos budget, Nanos start) : budget_(budget), start_(start) {}

  bool is_set() const { return budget_ > 0; }
  Nanos start() const { return start_; }
  // How much shorter than planned the windows are to be.
  double scale() const { return scale_; }

  // Chooses that for what is still to come. If nothing fits it chooses the
  // shortest, and says how long that would take. `pace` is how many times as
  // long as forecast the run has taken so far.
  absl::Status Fit(const Forecast& forecast, std::span<const SweepGroup> groups,
                   const Results& results, Nanos now, double pace = 1);

  // True once only the time to clean up is left.
  bool IsSpent(Nanos now) const { return is_set() && Left(now) <= 0; }
  // The time that is left before cleaning up must begin.
  Nanos Left(Nanos now) const;

 private:
  Nanos budget_;
  Nanos start_;
  double scale_ = 1;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_TIME_BUDGET_H_
