#ifndef P11BENCH_SRC_JUDGE_BOTTLENECKS_H_
#define P11BENCH_SRC_JUDGE_BOTTLENECKS_H_

#include <utility>
#include <vector>

#include "src/judge/curves.h"
#include "src/judge/saturation.h"
#include "src/model/results.h"

namespace p11bench {

// Each service's sweep, with each sweep of a PKCS#11 source that did the same
// work.
std::vector<std::pair<const Curve*, const Curve*>> ServicesAndHsms(
    const std::vector<Curve>& curves, const Results& results);

// Which of each such pair gives out first. docs/services.md has the rules.
std::vector<Bottleneck> FindBottlenecks(const std::vector<Curve>& curves,
                                        const Saturations& saturations,
                                        const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_BOTTLENECKS_H_
