// What differs between two runs of a source, beside its figures.

#ifndef P11BENCH_SRC_JUDGE_SETUPS_H_
#define P11BENCH_SRC_JUDGE_SETUPS_H_

#include <map>
#include <string>
#include <vector>

#include "src/model/results.h"

namespace p11bench {

// Without those that change while the device is the same, as a serial may.
std::map<std::string, std::string> LastingDetails(const SourceEntry& source,
                                                  bool without_serial);

// The source's details first, then its client's. Nothing that differs in every
// run.
std::vector<SetupChange> SetupChanges(const SourceEntry& before,
                                      const Context& run_before,
                                      const SourceEntry& after,
                                      const Context& run_after);

// False for a key of the context that says nothing of the set-up. Any key that
// is not known is the user's own.
bool DescribesSetUp(const std::string& context_key);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_SETUPS_H_
