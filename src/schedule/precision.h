// Whether a case is as well known as --precision asks.

#ifndef P11BENCH_SRC_SCHEDULE_PRECISION_H_
#define P11BENCH_SRC_SCHEDULE_PRECISION_H_

#include <span>
#include <vector>

#include "src/model/record.h"
#include "src/model/results.h"
#include "src/model/sweep.h"

namespace p11bench {

// `records` are those of `trial` and its partners, the baseline's first, which
// the results do not have yet. If the case is not known well enough this asks
// for one more repetition, or warns once its time is up. `cut_short` says that
// an interruption took a partner's record.
void HoldToPrecision(const Trial& trial, const Results& results,
                     const std::vector<std::vector<Record>*>& records,
                     bool cut_short = false);

// True if measuring `times_as_long` would not bring an `uncertainty` down to
// `precision`. It never falls below `least`.
bool IsOutOfReach(double uncertainty, double least, double precision,
                  double times_as_long);

// The cases under --precision whose sources have not been told apart. They are
// chosen once and then go on until they are precise, since to stop as soon as
// one looked clear would let chance decide.
class UnclearCases {
 public:
  UnclearCases(std::span<const SweepGroup> groups, const Results& results);

  // The first of some more repetitions of the least certain one, which fit into
  // its share of the time that is `left`. None if nothing more can be gained.
  std::vector<Trial> Next(const Results& results, Nanos left);

 private:
  std::vector<std::vector<Trial>> cases_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_PRECISION_H_
