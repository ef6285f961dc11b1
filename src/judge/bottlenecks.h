#ifndef P11BENCH_SRC_JUDGE_BOTTLENECKS_H_
#define P11BENCH_SRC_JUDGE_BOTTLENECKS_H_

#include <vector>

#include "src/judge/curves.h"
#include "src/model/results.h"

namespace p11bench {

// Holds each service against each PKCS#11 source that did the same work.
// docs/services.md has the rules.
std::vector<Bottleneck> FindBottlenecks(const std::vector<Curve>& curves,
                                        const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_BOTTLENECKS_H_
