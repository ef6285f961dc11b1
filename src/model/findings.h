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
  kThroughput,
  kDevice,
  kProcess  // A second process got more.
};
constexpr auto NamesOf(LimitedBy) {
  return std::array{"latency",    "errors",     "cpu",    "client",
                    "load-limit", "throughput", "device", "process"};
}
// True if the source may have more to give.
constexpr bool LeavesLowerBound(LimitedBy limit) {
  return limit == LimitedBy::kClient || limit == LimitedBy::kLoadLimit ||
         limit == LimitedBy::kProcess;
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
  kErrors,
  kTransient,
  kNotFilled,
  kProcess,
  kSearchByClient,
  kSearchEnded,
  kLimit
};

// The most that a source was seen to sustain of one task.
struct Saturation {
  bool is_lower_bound() const { return LeavesLowerBound(limited_by); }
  // How many requests it works on at once, by Little's law.
  double in_service() const { return items_per_second * cycle; }
  // The figure to give after "at least".
  double at_least() const {
    return interval ? interval->low : items_per_second;
  }

  Point rows{};  // Empty if requests failed at every load.
  double items_per_second = 0;
  std::optional<Interval> interval{};
  double cycle = 0;  // Seconds that a thread needs for a request, at the least.
  int64_t threads_needed = 0;      // 0 if no load shows it.
  int64_t threads_that_queue = 0;  // Of the loads that were tried.
  LimitedBy limited_by = LimitedBy::kLoadLimit;
  HeldBack held_back = HeldBack::kNo;
  Point two_processes{};  // The same threads, shared with one more process.
  bool may_be_library = false;  // It levelled off, with no second process.
};

// The most that a sweep or a search carried within one limit.
struct Capacity {
  struct LoadVerdict {
    double level = 0;
    Verdict verdict = Verdict::kMet;
  };

  bool is_lower_bound() const { return LeavesLowerBound(limited_by); }

  CaseId id;  // Its level means nothing.
  Slo slo;
  bool searched = false;
  bool met = false;
  double items_per_second = 0;
  double max_level = 0;
  // So many users were only served in time because --max_rate made them wait.
  bool users_were_held = false;
  // The highest rate that its rows show it to sustain within the limit.
  std::optional<double> rate_shown;
  // The most that its source may sustain at any latency.
  std::optional<double> peak_high;
  // The lowest load above that the source failed, and the throughput that the
  // capacity is therefore below. A lower bound has neither.
  std::optional<double> failed_level, items_per_second_high;
  std::optional<Certainty> certainty;
  LimitedBy limited_by = LimitedBy::kLatency;
  std::string failed_part;  // The one that missed its limit at `failed_level`.
  std::string note;         // In the words of its search, or of its file.
  std::vector<Remark> remarks;
  bool unconfirmed = false;     // Its search was stopped first.
  int64_t outages = 0;          // In the runs behind it.
  bool may_be_library = false;  // As its saturation has it.
  std::vector<LoadVerdict> loads;
  Goals goals;
  std::optional<RateVerdict> required_rate_verdict;
  std::optional<int64_t> people_supported;
  std::optional<int64_t> units_needed;  // Spares included.
  bool fewer_units_may_do = false;
  bool unit_is_group = false;  // The source is an HA slot.

  Point rows;                // That gave its throughput.
  bool fell_behind = false;  // At `failed_level`, whatever its latency so far.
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
    if (interval->low > 1) return is_at_most ? Speed::kUnclear : Speed::kFaster;
    return is_at_least ? Speed::kUnclear : Speed::kSlower;
  }

  // Two lower bounds have no ratio, so it is that of a load which both ran.
  bool is_of_one_load() const { return is_at_least && is_at_most; }

  CaseId baseline;
  std::optional<double> value{};
  Withheld withheld = Withheld::kNo;
  bool variants_differ = false;
  bool client_busy = false;
  std::optional<Interval> interval{};
  NoInterval no_interval = NoInterval::kNo;
  std::optional<Estimate> added_time{};  // To `real_time`, in microseconds.
  // Of two capacities, ours is a lower bound, or the baseline's is.
  bool is_at_least = false, is_at_most = false;
  Point ours{}, theirs{};
};

// A mean latency as a multiple of the baseline's, and the microseconds between.
struct LatencyRatio {
  Estimate ratio;
  Estimate added{};
  bool is_clear = false;
  Load load{};  // That both were under.
  Point theirs{};
};

// One case against the baseline's.
struct Comparison {
  CaseId id;
  Ratio ratio;
};

// A sweep in brief: what its source sustains, and its latency at the lightest
// load.
struct Peak {
  CaseId id;  // The sweep's case with the best throughput.
  Saturation saturation{};
  Point lightest{};
  double lightest_latency = 0;  // In microseconds, like its interval.
  std::optional<double> lightest_latency_ci95{};
  bool latency_is_lower_bound = false;
  // Of the two saturations. If both are lower bounds, of the heaviest load that
  // both sweeps ran.
  std::optional<Ratio> ratio{};
  Saturation baseline{};
  std::optional<LatencyRatio> latency{};
};

// Why a profiled source is no faster. A cause is absent unless a load that it
// was not worked out from has borne it out.
struct Diagnosis {
  Peak peak;  // Of the task that stands for the source.
  LimitedBy limited_by = LimitedBy::kLoadLimit;
  std::optional<double> round_trip{};  // In microseconds.
  std::optional<int64_t> engines{};    // The calls that it serves at once.
  std::optional<double> two_process_ratio{};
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
  // It carries no more than this. Absent for a lower bound.
  std::optional<double> high{};
  std::optional<Saturation> peak{};  // Unless it is a capacity within a limit.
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
  Ceiling service_ceiling{}, hsm_ceiling{};  // Within `slo`.
  HeldBack service_held_back = HeldBack::kNo;
  GivesOut gives_out = GivesOut::kUnclear;
  std::optional<Estimate> added_latency{};  // To the mean, in microseconds.
  // The median latency of one direct caller on the HSM, in microseconds: alone,
  // and while the service is at its peak.
  std::optional<double> caller_alone{}, caller_beside{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_FINDINGS_H_
