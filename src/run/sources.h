// What is done to all of a command's sources before the first case.

#ifndef P11BENCH_SRC_RUN_SOURCES_H_
#define P11BENCH_SRC_RUN_SOURCES_H_

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "src/config/plan.h"
#include "src/run/supervised_source.h"

namespace p11bench {

using Sources = std::deque<SupervisedSource>;

Sources Supervise(const std::vector<SourceSpec>& specs,
                  std::vector<Links> links, Credentials& credentials);

std::vector<SourceSpec> SpecsOf(const Sources& sources);

// Refuses a plan with a case whose buffers exceed some host's memory. Sources
// whose buffers fit only one at a time take no turns.
absl::Status CheckMemory(Plan& plan, const Sources& sources);

// Reads secrets, loads modules, finds tokens and settles names; no login yet.
absl::Status AttachAll(Sources& sources);

// Gets the missing secrets, then logs in to each, stopping at the first
// failure.
absl::Status LogInAll(Sources& sources);

// Must come before they are attached.
void SetLowestCaps(const Plan& plan, Sources& sources);

// Lets each source keep the sessions that the groups which are `left` need,
// unless it has a cap or shares its token with another.
void KeepSessionsFor(std::span<const SweepGroup> left, Sources& sources);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SOURCES_H_
