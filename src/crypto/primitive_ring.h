#ifndef P11BENCH_SRC_CRYPTO_PRIMITIVE_RING_H_
#define P11BENCH_SRC_CRYPTO_PRIMITIVE_RING_H_

#include <functional>
#include <memory>

#include "src/crypto/primitive.h"

namespace p11bench {

using KeyedFactory =
    std::function<absl::StatusOr<std::unique_ptr<Primitive>>(size_t key)>;

// For a library whose primitives each hold one key. If `ready`, the primitives
// of that many keys are made at once, so that UseKey is fit for the timed path.
// Otherwise UseKey makes the one that it needs.
absl::StatusOr<std::unique_ptr<Primitive>> NewPrimitiveRing(KeyedFactory make,
                                                            size_t ready = 0);

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_PRIMITIVE_RING_H_
