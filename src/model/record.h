// One row of results. Every time here is in microseconds.

#ifndef P11BENCH_SRC_MODEL_RECORD_H_
#define P11BENCH_SRC_MODEL_RECORD_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/model/observation.h"
#include "src/model/task.h"

namespace p11bench {

enum class SearchRole { kNone, kStep, kConfirm };
constexpr auto NamesOf(SearchRole) { return std::array{"", "step", "confirm"}; }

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
    kOutOfStep
  };

  Code code = Code::kErrors;
  std::string message;  // The cause, then the remedy.
};
constexpr auto NamesOf(Warning::Code) {
  return std::array{"errors",          "client-saturated", "fewer-workers",
                    "harness-floor",   "few-samples",      "drift",
                    "window-extended", "out-of-step"};
}

// A percentile is absent if there were too few samples for it.
struct Times {
  std::optional<double> min, mean, p50, p90, p95, p99, p999, max;
};

// What only a repetition has, and no aggregate.
struct Details {
  int repetition = 0;
  std::optional<double> round_trips;
  std::vector<double> rank_items_per_second;
  int64_t requests = 0;
  double window = 0;
  int64_t errors = 0;
  std::map<std::string, int64_t> errors_by_code;
  int64_t window_errors = 0;
  int64_t unfinished = 0;
  int workers = 0;
  WorkerLimit worker_limit = WorkerLimit::kNone;
  int peak_in_flight = 0;
  bool computes_on_client = false;
  double cpu_utilization = 0;  // Of the busiest host.
  Times start_lag;
  std::vector<Warning> warnings;
  std::vector<Histogram::Bucket> latencies, unfinished_ages;
};

struct Record {
  bool is_aggregate() const { return aggregate != Aggregate::kNone; }
  std::string RowName() const {
    return is_aggregate() ? name + "_" + NameOf(aggregate) : name;
  }

  std::string name;  // Its trial's.
  CaseId id;
  SearchRole search = SearchRole::kNone;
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

// A case that was skipped or failed.
struct Absence {
  std::string name;
  CaseId id;  // Only its source, if that failed outside any case.
  std::string reason;
  std::optional<int> repetition{};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_RECORD_H_
