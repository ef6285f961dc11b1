// Runs the real workers and schedules against a model device, on a simulated
// clock.

#ifndef P11BENCH_TESTS_ENGINE_SIMULATION_H_
#define P11BENCH_TESTS_ENGINE_SIMULATION_H_

#include <cstdint>

#include "src/analysis/judge.h"
#include "src/model/load.h"
#include "src/stats/measurement.h"

namespace p11bench {

// Engines that serve calls first come, first served.
struct Device {
  double Capacity() const { return engines / ToSeconds(service); }

  int engines = 1;
  Nanos service = kMillisecond;
  bool exponential = false;  // Service times vary about their mean.
  // No call starts in the first `frozen` of every `period`.
  Nanos frozen = 0;
  Nanos period = kSecond;
  int refuses_above = INT32_MAX;  // With more calls inside, it fails them.
};

// The workers share one schedule, or have a lane each.
Measurement Simulate(const Load& load, const Device& device, int workers,
                     bool lanes = false, uint64_t seed = 1);

Evidence EvidenceFrom(const Measurement& measurement);

}  // namespace p11bench

#endif  // P11BENCH_TESTS_ENGINE_SIMULATION_H_
