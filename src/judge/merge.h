// Makes one set of results from those of several files.

#ifndef P11BENCH_SRC_JUDGE_MERGE_H_
#define P11BENCH_SRC_JUDGE_MERGE_H_

#include <string>
#include <vector>

#include "src/model/results.h"

namespace p11bench {

// With `join`, a device whose cases are spread over files becomes one source.
// Other sources that share a name are named after their files.
Results Merge(const std::vector<Results>& files, bool join);

// What must be the same for two runs to be from one client.
std::string MachineOf(const Context& run);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_MERGE_H_
