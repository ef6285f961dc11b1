#ifndef P11BENCH_SRC_JUDGE_COMPARISONS_H_
#define P11BENCH_SRC_JUDGE_COMPARISONS_H_

#include "src/model/results.h"

namespace p11bench {

// Fills in `comparisons` and `peaks` from the records. docs/results.md has the
// rules.
void CompareSources(Results& results);

// What must agree for two sweeps to be compared.
std::string WorkOf(CaseId id);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_COMPARISONS_H_
