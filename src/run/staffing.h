// How many workers a case gets, and what they cost in memory.

#ifndef P11BENCH_SRC_RUN_STAFFING_H_
#define P11BENCH_SRC_RUN_STAFFING_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "src/base/machine.h"
#include "src/config/plan.h"

namespace p11bench {

struct Staffing {
  int workers = 1;
  std::string limited_by{};  // Empty if there is one for each request.
};

// `computes` gives a worker for each core, and otherwise for each request.
Staffing StaffingFor(const SourceSpec& source, int64_t concurrency,
                     bool computes, int cores);

// How many of the first `active` ranks share this rank's cores, itself
// included.
int ClientsOnHost(const std::vector<Client>& clients, int64_t active, int rank);

// How late workers' sleeps may end. None, unless they are so many that each
// cannot have its own timer interrupt: the kernel would take that for a storm
// and hold every timer back for milliseconds.
Nanos TimerSlackFor(const Load& load, Nanos added_rtt);

// Refuses a plan with a case whose buffers exceed some host's memory.
absl::Status CheckMemory(const Plan& plan, const std::vector<Client>& clients);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_STAFFING_H_
