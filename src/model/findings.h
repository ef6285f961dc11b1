// What the judge concludes from records.

#ifndef P11BENCH_SRC_MODEL_FINDINGS_H_
#define P11BENCH_SRC_MODEL_FINDINGS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/model/task.h"

namespace p11bench {

// Of a load against a limit, from best to worst.
enum class Verdict {
  kMet,
  kTooFewSamples,
  kTooSlow,
  kErrors,
  kClientSaturated
};
constexpr auto NamesOf(Verdict) {
  return std::array{"met", "too-few-samples", "too-slow", "errors",
                    "client-saturated"};
}

enum class LimitedBy { kLatency, kErrors, kCpu, kClient, kLoadLimit };
constexpr auto NamesOf(LimitedBy) {
  return std::array{"latency", "errors", "cpu", "client", "load-limit"};
}

enum class RateVerdict { kMet, kNotMet, kUnknown };
constexpr auto NamesOf(RateVerdict) {
  return std::array{"met", "not-met", "unknown"};
}

// The most that a sweep or a search carried within one limit.
struct Capacity {
  struct LoadVerdict {
    double level = 0;
    Verdict verdict = Verdict::kMet;
  };

  CaseId id;  // Its level means nothing.
  Slo slo;
  bool searched = false;
  bool met = false;
  double items_per_second = 0;
  double max_level = 0;
  LimitedBy limited_by = LimitedBy::kLatency;
  std::string note;
  std::vector<LoadVerdict> loads;
  std::optional<double> required_rate, per_person_rate;
  std::optional<RateVerdict> required_rate_verdict;
  std::optional<int64_t> people_supported;
};

// Why two throughputs have no ratio.
enum class Withheld { kNo, kNoSharedLoad, kPaced };
constexpr auto NamesOf(Withheld) {
  return std::array{"", "no-shared-load", "paced"};
}

// A throughput as a multiple of the baseline's.
struct Ratio {
  CaseId baseline;
  std::optional<double> value{};
  Withheld withheld = Withheld::kNo;
  bool variants_differ = false;
};

// One case against the baseline's.
struct Comparison {
  CaseId id;
  Ratio ratio;
};

// A sweep in brief: its best throughput, and its latency at the lightest load.
struct Peak {
  CaseId id;  // The case with the best throughput.
  double items_per_second = 0;
  double lightest_latency = 0;  // In microseconds, like its interval.
  std::optional<double> lightest_latency_ci999{};
  std::optional<Ratio> ratio{};  // Over the loads that both ran.
  std::optional<double> latency_ratio{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_FINDINGS_H_
