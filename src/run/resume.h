#ifndef P11BENCH_SRC_RUN_RESUME_H_
#define P11BENCH_SRC_RUN_RESUME_H_

#include "absl/status/status.h"
#include "src/model/results.h"

namespace p11bench {

// Refuses to add to results that show another plan, client or device. Only what
// `current` has so far is compared.
absl::Status CheckResumable(const Context& stored, const Context& current);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_RESUME_H_
