#include "src/results/observation.h"

#include <algorithm>
#include <cmath>

#include "src/base/errors.h"

namespace p11bench {

absl::StatusOr<CombinedObservation> Combine(
    const std::vector<Observation>& ranks) {
  struct Host {
    double budget = 0;
    double cores_used = 0;
    int workers = 0;
  };
  std::map<std::string, Host> hosts;
  CombinedObservation combined;
  Observation& total = combined.total;
  total = ranks.front();
  total.measurement = {};
  total.cpu_seconds = 0;
  for (const Observation& rank : ranks) {
    if (rank.variant != total.variant)
      return Failure(
          "the clients use different variants, so their figures cannot be "
          "merged; give every host the same module and configuration");
    total.measurement.Merge(rank.measurement);
    total.cpu_seconds += rank.cpu_seconds;
    if (rank.verified == "round-trip") total.verified = rank.verified;
    if (total.workers_limited_by.empty())
      total.workers_limited_by = rank.workers_limited_by;
    combined.rank_items_per_second.push_back(rank.measurement.ItemsPerSecond());

    Host& host = hosts[rank.host];
    host.budget = std::max(host.budget, rank.cpu_budget);
    host.cores_used += rank.cores_used;
    host.workers += rank.measurement.workers;
  }
  for (const auto& [name, host] : hosts) {
    const double utilization = std::min(1.0, host.cores_used / host.budget);
    combined.cpu_utilization = std::max(combined.cpu_utilization, utilization);
    combined.client_saturated |= utilization >= kSaturatedUtilization &&
                                 host.workers > std::ceil(host.budget);
  }
  return combined;
}

}  // namespace p11bench
