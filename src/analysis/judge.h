// The strict rule that judges a load against a limit, and the answer that a set
// of judged loads gives.

#ifndef P11BENCH_SRC_ANALYSIS_JUDGE_H_
#define P11BENCH_SRC_ANALYSIS_JUDGE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/model/load.h"
#include "src/stats/histogram.h"

namespace p11bench {

// What the rule needs to know of one measured row.
struct Evidence {
  Histogram latency;
  Histogram unfinished;
  int64_t window_errors = 0;
  double items_per_second = 0;
  double service_us = 0;
  bool client_saturated = false;
  bool cpu_bound = false;     // The source computes here, and used every core.
  bool workers_full = false;  // All were busy, and the user could ask for more.
};

// From best to worst.
enum class Verdict {
  kMet,
  kTooFewSamples,
  kLatency,
  kErrors,
  kClientSaturated
};

Verdict Judge(const Evidence& evidence, const Slo& slo);

// One load, over all its repetitions.
struct JudgedLoad {
  double level = 0;
  Verdict verdict = Verdict::kMet;
  double items_per_second = 0;
  double service_us = 0;
  bool cpu_bound = false;
  bool workers_full = false;
};

JudgedLoad JudgeLoad(double level, const std::vector<Evidence>& repetitions,
                     const Slo& slo);

struct Capacity {
  bool met = false;
  double items_per_second = 0;
  double max_level = 0;
  std::string limited_by;
  std::string note;
};

// The best of the loads that met the limit, and what stopped the next one up.
Capacity BestOf(const std::vector<JudgedLoad>& loads);

// What kept the answer at `level` (0 if no load passed), among `loads`.
std::string LimitAbove(double level, const std::vector<JudgedLoad>& loads);

}  // namespace p11bench

#endif  // P11BENCH_SRC_ANALYSIS_JUDGE_H_
