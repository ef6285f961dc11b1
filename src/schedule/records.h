// Turns what runners saw into records, and repetitions into aggregates.

#ifndef P11BENCH_SRC_SCHEDULE_RECORDS_H_
#define P11BENCH_SRC_SCHEDULE_RECORDS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "src/model/sweep.h"

namespace p11bench {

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
