// One row of results. Every time here is in microseconds.

#ifndef P11BENCH_SRC_MODEL_RECORD_H_
#define P11BENCH_SRC_MODEL_RECORD_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/base/cause.h"
#include "src/model/observation.h"
#include "src/model/task.h"
#include "src/model/timeline.h"
#include "src/stats/intervals.h"

namespace p11bench {

// What a row was measured for, if the plan did not name its load.
enum class SearchRole {
  kNone,
  kStep,
  kConfirm,
  kPeakStep,      // Leads to the load that saturates a source,
  kPeak,          // which is then held,
  kTwoProcesses,  // shared with one more process,
  kBeside,        // or held on a service while its HSM has one direct caller.
  kDiagnosis      // Times a round trip, or tests a number of engines.
};
constexpr auto NamesOf(SearchRole) {
  return std::array{"",     "step",          "confirm", "peak-step",
                    "peak", "two-processes", "beside",  "diagnosis"};
}
// Such rows are no cases of the plan, and are kept apart from those.
constexpr bool IsPeakRun(SearchRole role) {
  return role >= SearchRole::kPeakStep;
}

// Which statistic of a case's repetitions an aggregate holds.
enum class Aggregate { kNone, kMean, kMedian, kStddev, kCi95, kCi999 };
constexpr auto NamesOf(Aggregate) {
  return std::array{"", "mean", "median", "stddev", "ci95", "ci999"};
}

struct Warning {
  enum class Code {
    kErrors,
    kClientSaturated,
    kFewerWorkers,
    kHarnessFloor,
    kFewSamples,
    kDrift,
    kWindowExtended,
    kOutOfStep,
    kNotSteady,
    kOverdue,
    kClientBusy,
    kClientPaused,
    kUnbroken,
    kImprecise,
    kHeldToRate,
    kSessionsOpened,
    kOutage,
    kOffMix,
    kThrottled,
    kReconnected,
    kOther  // Of a later release.
  };

  std::string Name() const;

  Code code = Code::kErrors;
  std::string message;  // The cause, then the remedy.
  std::string other_code{};
};
constexpr auto NamesOf(Warning::Code) {
  return std::array{"errors",          "client-saturated", "fewer-workers",
                    "harness-floor",   "few-samples",      "drift",
                    "window-extended", "out-of-step",      "not-steady",
                    "overdue",         "client-busy",      "client-paused",
                    "unbroken",        "imprecise",        "max-rate",
                    "sessions-opened", "outage",           "off-mix",
                    "throttled",       "reconnected",      "other"};
}
inline std::string Warning::Name() const {
  return code == Code::kOther ? other_code : NameOf(code);
}

// Whether a sustained row's figures would hold if it went on.
enum class Steadiness { kUnchecked, kSteady, kUnsettled, kFallingBehind };
constexpr auto NamesOf(Steadiness) {
  return std::array{"", "steady", "unsettled", "falling-behind"};
}

// A percentile is absent if there were too few samples for it.
struct Times {
  std::optional<double> min, mean, p50, p90, p95, p99, p999, max;
};

// Some of a source's turns in a row.
struct Batch {
  bool operator==(const Batch&) const = default;

  double requests = 0;
  double window = 0;
  double latency = 0;  // The mean.
  // Requests slower than the row's p50, p90, p95, p99 and p99.9.
  std::array<double, 5> slower{};
};

// What shaped a row's figures, beside the speed of its source.
struct Conditions {
  // Other work took the client's cores, unless the user allowed that.
  bool client_busy = false;
  // The share of the requests' time that other work kept them from a core.
  double core_wait = 0;
  bool client_saturated = false;  // The run's own threads used them up.
  bool held_to_rate = false;      // By --max_rate.
  bool throttled = false;         // By the service.
  bool queued_for_workers = false;
  bool waited_for_sessions = false;
  bool unbroken = false;  // Turns distorted it, so it was measured without.
};

// What only a repetition has, and no aggregate.
struct Details {
  bool is_disturbed() const {
    return conditions.client_busy || client_paused > 0;
  }
  bool has_overdue() const { return !lower_bounds.empty(); }
  // Which latency figures are lower bounds: "p99", "max".
  bool IsLowerBound(const std::string& figure) const {
    return std::ranges::count(lower_bounds, figure) > 0;
  }

  int repetition = 0;
  int resumes = 0;  // Of the run, before this was measured.
  std::optional<double> round_trips;
  std::optional<int64_t> keys_used;
  std::vector<double> rank_items_per_second;
  int64_t started_at = 0;  // In UTC.
  int64_t requests = 0;
  double window = 0;
  std::optional<double> warmup;
  Steadiness steadiness = Steadiness::kUnchecked;
  bool backlog_wanders = false;
  double client_paused = 0;
  Conditions conditions;
  // Version 0.1.0 did not count these.
  std::optional<int64_t> checked_outputs;
  std::optional<double> upkeep_calls, upkeep_time;  // For each request.
  int64_t errors = 0;
  std::map<std::string, int64_t> errors_by_code;
  int64_t window_errors = 0;
  int64_t unfinished = 0;
  int workers = 0;
  WorkerLimit worker_limit = WorkerLimit::kNone;
  int peak_in_flight = 0;
  int sessions = 0;  // If the workers shared them.
  double session_wait = 0;
  std::optional<int64_t> reconnections;
  bool computes_on_client = false;
  double cpu_utilization = 0;  // Of the busiest host.
  Times start_lag;
  std::vector<std::string> lower_bounds;
  int turns = 0;         // 0 for one window.
  int64_t turn_set = 0;  // The same in the rows that took turns together.
  std::vector<Batch> batches;
  std::optional<Interval> throughput_interval;  // Of a source measured alone.
  std::vector<Warning> warnings;  // For people. No rule reads them.
  Timeline timeline;
  std::vector<Histogram::Bucket> latencies, unfinished_ages;
};

struct Record {
  bool is_aggregate() const { return aggregate != Aggregate::kNone; }
  std::string RowName() const {
    return is_aggregate() ? name + "_" + NameOf(aggregate) : name;
  }

  bool TookTurnsWith(const Record& other) const {
    return details.turn_set != 0 && details.turn_set == other.details.turn_set;
  }

  std::string name;  // Its trial's.
  std::string mix;   // For a part of one: the name of the whole's row.
  CaseId id;
  SearchRole search = SearchRole::kNone;
  std::string beside;  // As in its trial.
  Aggregate aggregate = Aggregate::kNone;
  int repetitions = 1;
  int ranks = 1;
  Method method;
  int64_t iterations = 0;
  double real_time = 0;
  double cpu_time = 0;
  double items_per_second = 0;
  double bytes_per_second = 0;
  Times latency, service;
  Details details;

  int family = -1;  // Its case's position in the results, once it has one.
  // Its line in the results file, once it has one. Saving often is then cheap,
  // and a resumed row stays as it was.
  mutable std::string line;
};

// The repetitions of one case.
using Point = std::vector<const Record*>;

// What a sustained case had measured when it was cut short. It is never judged.
struct Partial {
  std::string name;
  CaseId id;
  std::string reason;
  int repetition = 0;
  SearchRole search = SearchRole::kNone;
  Method method{};
  int64_t started_at = 0;
  double window = 0;
  int64_t requests = 0;
  int64_t window_errors = 0;
  std::map<std::string, int64_t> errors_by_code{};
  Timeline timeline{};
};

// A case that was skipped or failed.
struct Absence {
  bool has_wrong_bytes() const {
    return cause.kind == Cause::Kind::kWrongBytes;
  }

  std::string name;
  CaseId id;  // Only its source, if that failed outside any case.
  std::string reason;
  Cause cause{};
  std::optional<int> repetition{};
  std::string stopped_in{};  // The name of the trial that broke --stop_if.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_RECORD_H_
