// Takes merged runs as one set-up over time, and follows each figure.

#ifndef P11BENCH_SRC_JUDGE_TRENDS_H_
#define P11BENCH_SRC_JUDGE_TRENDS_H_

#include "absl/status/statusor.h"
#include "src/model/results.h"

namespace p11bench {

// Fills in `trends` and `setup_changes`. The sources must not have been joined,
// and their capacities must have been judged.
absl::Status FollowTrends(double threshold, Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_TRENDS_H_
