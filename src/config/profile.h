// What `p11bench profile` measures.

#ifndef P11BENCH_SRC_CONFIG_PROFILE_H_
#define P11BENCH_SRC_CONFIG_PROFILE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "src/config/plan_file.h"
#include "src/model/sweep.h"

namespace p11bench {

// The common operations, unless `flags` name others. Their sizes are left open
// if every source has an existing key, which has a size of its own.
PlanFile ProfilePlan(const Assignments& flags,
                     const std::vector<SourceSpec>& sources);

// `settings` with the load of a profile. `flags` may not ask for another.
absl::StatusOr<Settings> ForProfile(Settings settings,
                                    const Assignments& flags);

// Makes `sweep` time one user briefly, and then saturate its source with up to
// as many as its heaviest level.
void MakeProfile(const Settings& settings, Sweep& sweep);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONFIG_PROFILE_H_
