// Judges results as a whole, when a run ends or when its file is read.

#ifndef P11BENCH_SRC_JUDGE_JUDGE_H_
#define P11BENCH_SRC_JUDGE_JUDGE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "src/judge/curves.h"
#include "src/model/results.h"

namespace p11bench {

// What to ask of them, in place of what their runs asked.
struct Questions {
  std::vector<Slo> slos{};
  std::optional<double> required_rate{}, headroom{};
  std::optional<int64_t> spares{};
};

// Brings `capacities` up to date, and fills in `comparisons`, `peaks`,
// `bottlenecks` and `cases`.
void JudgeResults(Results& results, const Questions& questions = {});

// Only the capacities. A run's own answer stands for a limit that the run had.
void JudgeCapacities(const std::vector<Curve>& curves,
                     const Questions& questions, Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_JUDGE_H_
