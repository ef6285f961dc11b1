// Checks a sustained row against itself. docs/methods.md has the rule.

#ifndef P11BENCH_SRC_JUDGE_STEADINESS_H_
#define P11BENCH_SRC_JUDGE_STEADINESS_H_

#include "src/model/load.h"
#include "src/model/observation.h"
#include "src/model/record.h"

namespace p11bench {

// Sets `steadiness`, and warns if it is not steady.
void CheckSteadiness(const Load& load, const Observation& total,
                     Details& details);

// The same for a row of version 0.1.0, as far as its fields allow.
Steadiness SteadinessOf(const Record& record);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_STEADINESS_H_
