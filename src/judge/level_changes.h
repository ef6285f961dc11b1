#ifndef P11BENCH_SRC_JUDGE_LEVEL_CHANGES_H_
#define P11BENCH_SRC_JUDGE_LEVEL_CHANGES_H_

#include <vector>

#include "src/model/timeline.h"
#include "src/stats/measurement.h"

namespace p11bench {

// Lasting changes of level in a sustained window. docs/methods.md has the
// rule.

// In throughput; under a rate whose throughput held, in latency. Outages are
// left out. `in_step` requests may finish together.
std::vector<LevelChange> LevelChangesOf(const Timeline& timeline,
                                        int64_t started_at, int64_t in_step,
                                        bool in_latency_too);

// The same for a window that has no timeline, from its slices.
std::vector<LevelChange> LevelChangesOf(const Measurement& measurement);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_LEVEL_CHANGES_H_
