// The strict rule that judges a load against a limit.

#ifndef P11BENCH_SRC_JUDGE_LIMITS_H_
#define P11BENCH_SRC_JUDGE_LIMITS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "src/model/findings.h"
#include "src/model/results.h"
#include "src/stats/histogram.h"

namespace p11bench {

// What the rule needs to know of one repetition.
struct Evidence {
  Histogram latency;
  Histogram unfinished;
  int64_t window_errors = 0;
  double items_per_second = 0;
  double service_us = 0;
  Steadiness steadiness = Steadiness::kSteady;
  // The queue changed so slowly that the window saw little of what it can do.
  bool wanders = false;
  bool incomplete = false;  // Some requests are missing from `latency`.
  bool client_saturated = false;
  bool client_busy = false;
  bool client_paused = false;
  bool much_paused = false;
  bool cpu_bound = false;     // The source computes here, and used every core.
  bool workers_full = false;  // All were busy, and the user could ask for more.
  bool held = false;          // By --max_rate.

  // A limit holds for each part of a mix. A part may have `slos` in its place.
  std::vector<Evidence> parts{};
  std::string part{};
  double share = 1;
  std::vector<Slo> slos{};
};

Histogram HistogramOf(const std::vector<Histogram::Bucket>& buckets);

// The rows of its parts, if it has any, are among `others`.
Evidence EvidenceOf(const Record& record,
                    const std::vector<Record>& others = {});
Evidence EvidenceOf(const Record& record, const Results& others);

// Of each repetition of a case that the client did not spoil. A failure counts
// as one of nothing but errors.
std::vector<Evidence> EvidenceOf(const Results& results,
                                 const std::string& name);

// Some requests, and a limit that they must keep to.
struct Requirement {
  // Their percentile, or with too few their maximum, as a multiple of the
  // limit.
  double Nearness() const;

  const Evidence* evidence;
  Slo slo;
};

// The whole's comes first. It has the loosest of its parts' limits.
std::vector<Requirement> RequirementsOf(const Evidence& evidence,
                                        const Slo& slo);

// The requests that count towards a limit.
struct Misses {
  // How far they are above (or, if negative, below) the share that `slo`
  // allows, in standard deviations of chance.
  double Excess(const Slo& slo) const;

  // True if chance alone is unlikely to have put them on their side of it.
  bool IsClear(const Slo& slo) const;

  int64_t slow = 0;
  int64_t errors = 0;
  int64_t total = 0;
};

Misses MissesOf(const Evidence& evidence, const Slo& slo);

Verdict Judge(const Evidence& evidence, const Slo& slo);

// One load, over all its repetitions.
struct JudgedLoad {
  double level = 0;
  Verdict verdict = Verdict::kMet;
  bool clear = false;  // The verdict is more than chance.
  // A failure by so much that it holds even if the misses came in clusters.
  bool decisive = false;
  double items_per_second = 0;

  double latency_us = 0;  // The mean, as is the next.
  double service_us = 0;
  bool service_is_within = false;  // Its mean, within the limit.
  bool all_too_slow = false;       // Even the fastest request.
  std::string failed_part{};  // Those of a mix that missed, if not all did.
  bool falls_behind = false;
  bool disturbed = false;  // The client was busy or paused.
  bool cpu_bound = false;
  bool workers_full = false;
  bool held = false;
  bool narrow = false;  // It is not clear, and not just for want of samples.
};

JudgedLoad JudgeLoad(double level, const std::vector<Evidence>& repetitions,
                     const Slo& slo);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_LIMITS_H_
