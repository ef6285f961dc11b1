// Decides what changed between two sets of results. docs/gate.md has the rules.

#ifndef P11BENCH_SRC_JUDGE_GATE_H_
#define P11BENCH_SRC_JUDGE_GATE_H_

#include <vector>

#include "src/judge/gate_findings.h"

namespace p11bench {

// The capacities of both sides must have been judged.
GateFindings RunGate(const Results& base, const Results& now,
                     const std::vector<SourcePair>& pairs,
                     const GateRules& rules);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_GATE_H_
