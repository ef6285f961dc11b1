// Each sweep's peak, and each sweep and case against the baseline's.

#ifndef P11BENCH_SRC_JUDGE_PEAKS_H_
#define P11BENCH_SRC_JUDGE_PEAKS_H_

#include <vector>

#include "src/judge/curves.h"
#include "src/judge/saturation.h"

namespace p11bench {

// Fills in `comparisons` and `peaks`. docs/results.md has the rules.
void CompareSources(const std::vector<Curve>& curves,
                    const Saturations& saturations, Results& results);

// For one work on one source, in runs with different numbers of clients: the
// best load of each, the fewest clients first.
using Scaling = std::vector<Point>;
// The least gain first.
std::vector<Scaling> ScalingsOf(const std::vector<Curve>& curves,
                                const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_PEAKS_H_
