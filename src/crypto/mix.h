#ifndef P11BENCH_SRC_CRYPTO_MIX_H_
#define P11BENCH_SRC_CRYPTO_MIX_H_

#include <vector>

#include "absl/status/status.h"
#include "src/crypto/checked_operation.h"
#include "src/model/parts.h"

namespace p11bench {

struct MixedPart {
  Part part;
  OperationFactory new_operation;
};

// Operations that give each request to one of `parts`, by its share. Each part
// is checked as it is alone.
OperationFactory Mixed(std::vector<MixedPart> parts, bool in_process);

// Says which part `status` is about.
absl::Status InPart(const Task& part, const absl::Status& status);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_MIX_H_
