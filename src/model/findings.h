// What the judge concludes from records.

#ifndef P11BENCH_SRC_MODEL_FINDINGS_H_
#define P11BENCH_SRC_MODEL_FINDINGS_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/model/record.h"
#include "src/model/task.h"
#include "src/stats/intervals.h"

namespace p11bench {

// Of a load against a limit, from best to worst.
enum class Verdict {
  kMet,
  kTooFewSamples,
  kNotSteady,
  kTooSlow,
  kErrors,
  kClientBusy,
  kClientPaused,
  kClientSaturated
};
constexpr auto NamesOf(Verdict) {
  return std::array{"met",           "too-few-samples", "not-steady",
                    "too-slow",      "errors",          "client-busy",
                    "client-paused", "client-saturated"};
}

// True if it says that the source could not carry the load.
constexpr bool BlamesSource(Verdict verdict) {
  return verdict == Verdict::kTooSlow || verdict == Verdict::kErrors;
}
constexpr bool BlamesClient(Verdict verdict) {
  return verdict >= Verdict::kClientBusy;
}

enum class LimitedBy {
  kLatency,
  kErrors,
  kCpu,
  kClient,
  kLoadLimit,
  kThroughput
};
constexpr auto NamesOf(LimitedBy) {
  return std::array{"latency", "errors",     "cpu",
                    "client",  "load-limit", "throughput"};
}

enum class RateVerdict { kMet, kNotMet, kUnknown };
constexpr auto NamesOf(RateVerdict) {
  return std::array{"met", "not-met", "unknown"};
}

// How sure a search is. A rough answer's note says why.
enum class Certainty { kFirm, kRough };
constexpr auto NamesOf(Certainty) { return std::array{"firm", "rough"}; }

// What a buyer needs of a capacity.
struct Goals {
  std::optional<double> required_rate{}, per_person_rate{};
  double headroom = 0;  // The share of each unit that is to stay free.
  int64_t spares = 0;
};

// Why a capacity is weak or missing, where its `limited_by` does not say.
enum class Remark {
  kTooFewRequests,
  kNotSteady,
  kFewWithoutMiss,
  kNarrow,
  kCapped,
  kWrongBytes,
  kNotSearched,
  kStopped,
  kOutages,
  kThrottled
};

// Why the best throughput that was measured may not be the source's best.
enum class HeldBack {
  kNo,
  kClientSaturated,
  kClientBusy,
  kClientPaused,
  kMaxRate,
  kOutage,
  kFewWorkers,
  kKeyLookup,
  kUpkeep,
  kPaced,
  kOneLoad,
  kStillRising,
  kSearchByClient,
  kSearchEnded,
  kLimit
};

// The most that a sweep or a search carried within one limit.
struct Capacity {
  struct LoadVerdict {
    double level = 0;
    Verdict verdict = Verdict::kMet;
  };

  bool is_lower_bound() const {
    return limited_by == LimitedBy::kClient ||
           limited_by == LimitedBy::kLoadLimit;
  }

  CaseId id;  // Its level means nothing.
  Slo slo;
  bool searched = false;
  bool met = false;
  double items_per_second = 0;
  double max_level = 0;
  // So many users were only served in time because --max_rate made them wait.
  bool users_were_held = false;
  // The highest rate that was offered and met the limit, less its failures.
  double rate_carried = 0;
  // The lowest load above that the source failed, and the throughput that the
  // capacity is therefore below. A lower bound has neither.
  std::optional<double> failed_level, items_per_second_high;
  std::optional<Certainty> certainty;
  LimitedBy limited_by = LimitedBy::kLatency;
  std::string failed_part;  // The one that missed its limit at `failed_level`.
  std::string note;         // In the words of its search, or of its file.
  std::vector<Remark> remarks;
  bool unconfirmed = false;  // Its search was stopped first.
  int64_t outages = 0;       // In the runs behind it.
  std::vector<LoadVerdict> loads;
  Goals goals;
  std::optional<RateVerdict> required_rate_verdict;
  std::optional<int64_t> people_supported;
  std::optional<int64_t> units_needed;  // Spares included.
  bool fewer_units_may_do = false;
  bool unit_is_group = false;  // The source is an HA slot.

  Point rows;  // That gave its throughput.
  HeldBack held_back = HeldBack::kNo;
  std::optional<CaseId> baseline;
  // As a multiple of the baseline's. If this one is a lower bound, so is that.
  std::optional<double> ratio;
  bool ratio_is_at_most = false;  // Since only the baseline's is a lower bound.
  Point baseline_rows;
};

// Why two throughputs have no ratio.
enum class Withheld { kNo, kNoSharedLoad, kPaced, kClientPaused };
constexpr auto NamesOf(Withheld) {
  return std::array{"", "no-shared-load", "paced", "client-paused"};
}

// Why a ratio has no interval.
enum class NoInterval { kNo, kTooFewTurns, kMeasuredApart };
constexpr auto NamesOf(NoInterval) {
  return std::array{"", "too-few-turns", "measured-apart"};
}

enum class Speed { kUnclear, kFaster, kSlower };
constexpr auto NamesOf(Speed) {
  return std::array{"unclear", "faster", "slower"};
}

// A throughput as a multiple of the baseline's.
struct Ratio {
  Speed verdict() const {
    if (!interval || interval->Holds(1)) return Speed::kUnclear;
    return interval->low > 1 ? Speed::kFaster : Speed::kSlower;
  }

  CaseId baseline;
  std::optional<double> value{};
  Withheld withheld = Withheld::kNo;
  bool variants_differ = false;
  bool client_busy = false;
  std::optional<Interval> interval{};
  NoInterval no_interval = NoInterval::kNo;
  std::optional<Estimate> added_time{};  // To `real_time`, in microseconds.
  bool is_clear = false;  // The two differ by more than chance or drift.
  Point ours{}, theirs{};
};

// A mean latency as a multiple of the baseline's, and the microseconds between.
struct LatencyRatio {
  Estimate ratio;
  Estimate added{};
  bool is_clear = false;
  Load load{};  // That both were under.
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
  std::optional<double> lightest_latency_ci95{};
  bool latency_is_lower_bound = false;
  std::optional<Ratio> ratio{};  // Over the loads that both ran.
  std::optional<LatencyRatio> latency{};
  bool measured_again = false;  // The throughput is a peak run's.
  HeldBack held_back = HeldBack::kNo;
  Point rows{}, lightest{};
  bool is_over_shared_loads = false;  // The ratio is not of both sweeps' peaks.
};

// What the judge makes of all the repetitions of one case.
struct CaseSummary {
  struct PartVerdict {
    std::string name;
    Slo slo;
    Verdict verdict = Verdict::kMet;
  };
  struct LimitVerdict {
    Slo slo;
    Verdict verdict = Verdict::kMet;
    std::vector<PartVerdict> parts{};
  };

  Point rows;
  std::vector<int> left_out{};  // Repetitions that the client spoiled.
  bool paced = false;
  int digits = 3;  // That its figures have earned.
  std::optional<Interval> throughput{};
  // Half the width of the interval of a figure's mean, by the figure's name.
  std::map<std::string, double> ci95{};
  std::vector<LimitVerdict> verdicts{};
};

// How far a sweep has shown that its source can go.
struct Ceiling {
  double items_per_second = 0;
  // It carries no more than this. Absent if no load made it give out.
  std::optional<double> high{};
  bool is_throttled = false;
  bool has_errors = false;  // Failed requests, throttled or not, held it down.
  bool is_clients = false;  // This machine was busy or full before the source.
};

// kNeither: the service outruns the HSM, so it cannot ask it for every request.
enum class GivesOut { kUnclear, kService, kHsm, kNeither };
constexpr auto NamesOf(GivesOut) {
  return std::array{"unclear", "service", "hsm", "not-behind"};
}

// A service against an HSM that may be behind it, under the same load.
struct Bottleneck {
  CaseId id;  // The service's, at the lightest load that both ran.
  CaseId hsm;
  Slo slo = kNoLimit;
  Ceiling service_ceiling{}, hsm_ceiling{};
  GivesOut gives_out = GivesOut::kUnclear;
  std::optional<Estimate> added_latency{};  // To the mean, in microseconds.
  bool takes_two_operations = false;  // Of the HSM, for each of the service's.
  bool depends_on_setup = false;  // Another of the HSM's gives another verdict.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_FINDINGS_H_
