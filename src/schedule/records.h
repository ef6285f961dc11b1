// Turns what runners saw into records, and repetitions into aggregates.

#ifndef P11BENCH_SRC_SCHEDULE_RECORDS_H_
#define P11BENCH_SRC_SCHEDULE_RECORDS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "src/model/sweep.h"

namespace p11bench {

// A host whose cores are this busy has none to spare.
inline constexpr double kSaturatedUtilization = 0.85;

// Runners are out of step if they lose more than this part of a window.
inline constexpr int kNegligibleSkew = 20;

// What all the runners of a trial saw together.
struct CombinedObservation {
  Observation total;
  std::vector<double> rank_items_per_second;
  double cpu_utilization = 0;  // Of the busiest host.
  // On some host more threads than cores used up the CPU, so its scheduler,
  // not the source, decided the latencies.
  bool client_saturated = false;
  std::string client_busy;  // What else took a host's cores, if anything did.
  // How much longer the runners' windows took together than the longest alone,
  // if that is enough to matter. Their requests were then not all at once.
  Nanos skew = 0;
  Nanos span = 0;  // The longest that one took from opening to closing.
  std::map<std::string, Timeline> timelines;  // By part, if the load has one.
  double slowest_burst =
      0;  // The longest of the runners' means, in nanoseconds.
};

// Fails if the runners did not do the same thing, or repeated each other's
// random values.
absl::StatusOr<CombinedObservation> Combine(
    const std::vector<Observation>& observations,
    LoadKind kind = LoadKind::kUsers);

// True if some part of a mix has no success.
bool LacksPart(const Task& task, const Measurement& measurement);

// The trial's record; for a mix of requests, one for each part and then the
// whole's. `used` is its load, with the timing that was really used.
std::vector<Record> RecordsOf(const Trial& trial, const Load& used,
                              const CombinedObservation& observation);

// The mean, median, deviation and intervals of two or more repetitions.
std::vector<Record> AggregatesOf(const std::vector<const Record*>& repetitions);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_RECORDS_H_
