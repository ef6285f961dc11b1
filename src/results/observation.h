#ifndef P11BENCH_SRC_RESULTS_OBSERVATION_H_
#define P11BENCH_SRC_RESULTS_OBSERVATION_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/stats/measurement.h"

namespace p11bench {

// What one client process saw of one case.
struct Observation {
  Measurement measurement;
  std::map<std::string, std::string> variant;
  std::string verified;
  std::map<std::string, double> round_trips;  // By part; "" is the whole.
  bool computes_on_client = false;
  std::string workers_limited_by;

  std::string host;
  double cpu_budget = 1;   // Cores that the host offers.
  double cores_used = 0;   // Cores that requests kept busy.
  double cpu_seconds = 0;  // Of the whole process, over the window.
  double loop_cost = 0;    // Nanoseconds that timing one request costs.
};

// The same for all the clients together.
struct CombinedObservation {
  Observation total;
  std::vector<double> rank_items_per_second;
  double cpu_utilization = 0;  // Of the busiest host.
  // On some host more threads than cores used up the CPU, so its scheduler,
  // not the source, decided the latencies.
  bool client_saturated = false;
};

inline constexpr double kSaturatedUtilization = 0.85;

// Fails if the clients did not do the same thing.
absl::StatusOr<CombinedObservation> Combine(
    const std::vector<Observation>& ranks);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RESULTS_OBSERVATION_H_
