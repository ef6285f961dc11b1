// Runs the real workers and schedules against a model device, on a simulated
// clock.

#ifndef P11BENCH_TESTS_ENGINE_SIMULATION_H_
#define P11BENCH_TESTS_ENGINE_SIMULATION_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "src/model/results.h"
#include "src/model/sweep.h"
#include "src/schedule/records.h"
#include "src/stats/measurement.h"
#include "src/stats/progress.h"
#include "tests/engine/device_model.h"

namespace p11bench {

// The workers share one schedule, or have a lane each. For a timeline,
// `progress` gets the whole load.
Measurement Simulate(const Load& load, const Device& device, int workers,
                     bool lanes = false, uint64_t seed = 1,
                     Progress* progress = nullptr);

// Changes what an attempt saw, before anything is made of it.
using Tamper = std::function<void(const Trial&, CombinedObservation&)>;

// A whole sweep or search on one device, as the supervisor would run it.
Results SimulateSweep(const Sweep& sweep, const Device& device,
                      uint64_t seed = 1, const Tamper& tamper = nullptr);

// The same on sources named a, b and so on, with their saturations, the trial
// of a second process, and the answers.
Results SimulateRun(Sweep sweep, const std::vector<Device>& devices,
                    uint64_t seed = 1);

// Of `load` alone, or a search with that as its ceiling.
Sweep SweepOf(const Load& load, const Slo& slo, bool search = false);

inline bool HasWarning(const Details& details, Warning::Code code) {
  return std::ranges::count(details.warnings, code, &Warning::code) > 0;
}

}  // namespace p11bench

#endif  // P11BENCH_TESTS_ENGINE_SIMULATION_H_
