// Tells the user how long a run has to go, and keeps that true as it goes on.

#ifndef P11BENCH_SRC_RUN_TIME_LEFT_H_
#define P11BENCH_SRC_RUN_TIME_LEFT_H_

#include <span>
#include <string>

#include "src/output/console.h"
#include "src/run/time_budget.h"

namespace p11bench {

class TimeLeft {
 public:
  TimeLeft(const Forecast& forecast, TimeBudget& budget, const Results& results,
           Console& console)
      : forecast_(forecast),
        budget_(budget),
        results_(results),
        console_(console) {}

  // Fits `groups` into the budget, and prints the estimate. `extra` is the time
  // that getting ready still needs.
  absl::Status Announce(std::span<const SweepGroup> groups, Nanos extra);
  // Measuring begins now.
  void Start();

  // Forecasts the groups that are `left` afresh, and fits them again, if that
  // is due.
  void Revise(std::span<const SweepGroup> left);

  // Trials that should take `length` begin, or are lengthened to that.
  void Show(const std::string& doing, Nanos length);
  void NoteDone(Nanos length);

 private:
  // How many times as long as forecast the trials so far have taken.
  double Slowness() const;

  const Forecast& forecast_;
  TimeBudget& budget_;
  const Results& results_;
  Console& console_;

  bool is_open_ended_ = false;
  Nanos announced_ = 0;  // The whole run's length.
  Nanos announced_at_ =
      -kNever / 2;  // The last revision, from the run's start.
  Nanos started_ = 0;
  Nanos last_done_at_ = 0;
  Nanos next_revision_ = 0;
  Nanos done_ = 0, left_ = 0;  // As forecast.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_TIME_LEFT_H_
