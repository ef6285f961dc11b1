// Tells a slow creep, or a lasting drop, from the scatter between runs. Each
// run counts once, whatever its own interval, since it is that scatter which a
// creep has to stand out from. docs/methods.md has the method.

#ifndef P11BENCH_SRC_JUDGE_CREEP_H_
#define P11BENCH_SRC_JUDGE_CREEP_H_

#include <vector>

#include "src/model/trend.h"

namespace p11bench {

// Each history is one figure of one source, in the same runs. `chance` is how
// often a figure that never changed may be flagged.
std::vector<Trend> TrendsOf(const std::vector<std::vector<double>>& histories,
                            bool higher_is_better, double threshold,
                            double chance);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_CREEP_H_
