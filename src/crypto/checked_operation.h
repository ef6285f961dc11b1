#ifndef P11BENCH_SRC_CRYPTO_CHECKED_OPERATION_H_
#define P11BENCH_SRC_CRYPTO_CHECKED_OPERATION_H_

#include <memory>

#include "absl/status/statusor.h"
#include "src/base/operation.h"
#include "src/crypto/primitive.h"
#include "src/crypto/verification.h"

namespace p11bench {

// A worker's operation for a verified scheme. One that consumes compares every
// result; one that produces keeps a sample, and its last, to open afterwards.
absl::StatusOr<std::unique_ptr<Operation>> NewCheckedOperation(
    const Task& task, const Scheme& scheme, const Proof& proof, int worker);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_CHECKED_OPERATION_H_
