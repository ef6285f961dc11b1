// The strict rule that judges a load against a limit, and the answer that a set
// of judged loads gives.

#ifndef P11BENCH_SRC_ANALYSIS_JUDGE_H_
#define P11BENCH_SRC_ANALYSIS_JUDGE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "src/model/results.h"
#include "src/model/sweep.h"
#include "src/stats/histogram.h"

namespace p11bench {

// What the rule needs to know of one repetition.
struct Evidence {
  Histogram latency;
  Histogram unfinished;
  int64_t window_errors = 0;
  double items_per_second = 0;
  double service_us = 0;
  bool incomplete = false;  // Some requests are missing from `latency`.
  bool client_saturated = false;
  bool cpu_bound = false;     // The source computes here, and used every core.
  bool workers_full = false;  // All were busy, and the user could ask for more.
};

// Of each repetition of a case. A failure counts as one of nothing but errors.
std::vector<Evidence> EvidenceOf(const Results& results,
                                 const std::string& name);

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

// The best of the loads that met the limit, and what stopped the next one up.
Capacity BestOf(const std::vector<JudgedLoad>& loads);

// What kept the answer at `level` (0 if no load passed), among `loads`.
LimitedBy LimitAbove(double level, const std::vector<JudgedLoad>& loads);

// Says whose `capacity` is, and holds it against the rates that were asked for.
Capacity WithGoals(Capacity capacity, const Sweep& sweep, const Slo& slo);

// For each limit of a sweep that is no search; none if nothing was measured.
std::vector<Capacity> CapacitiesOf(const Sweep& sweep, const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_ANALYSIS_JUDGE_H_
