// Ends a source, and says what may remain on it.

#ifndef P11BENCH_SRC_RUN_CLOSING_H_
#define P11BENCH_SRC_RUN_CLOSING_H_

#include <optional>

#include "src/link/runner_group.h"
#include "src/model/balance.h"

namespace p11bench {

struct Closing {
  absl::Status status;
  int64_t keys_stored = 0;
  std::optional<LeftOnToken>
      left{};  // None only if every key is accounted for.
};

// Ends the runners, and removes the keys of any that died. A second call does
// nothing.
Closing CloseRunners(RunnerGroup& runners, const SourceSpec& spec);

// Before that: what would remain if the run were killed.
LeftOnToken KeysInUse(RunnerGroup& runners, const SourceSpec& spec);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_CLOSING_H_
