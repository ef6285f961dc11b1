// Whether a case is as well known as --precision asks.

#ifndef P11BENCH_SRC_SCHEDULE_PRECISION_H_
#define P11BENCH_SRC_SCHEDULE_PRECISION_H_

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

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_PRECISION_H_
