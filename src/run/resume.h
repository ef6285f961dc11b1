#ifndef P11BENCH_SRC_RUN_RESUME_H_
#define P11BENCH_SRC_RUN_RESUME_H_

#include "absl/status/status.h"
#include "src/results/json.h"

namespace p11bench {

// Refuses to add to a file whose context shows another plan, client or token.
// Only what `current` has so far is compared.
absl::Status CheckResumable(const Json& stored, const Json& current);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_RESUME_H_
