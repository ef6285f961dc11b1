#ifndef P11BENCH_SRC_SOURCES_WATCHED_H_
#define P11BENCH_SRC_SOURCES_WATCHED_H_

#include "src/crypto/primitive.h"

namespace p11bench {

// For primitives whose library may wait for a device and has no CallScopes of
// its own. Each request becomes one call named `name`, which can time out.
PrimitiveFactory Watched(PrimitiveFactory make, const char* name, bool slow,
                         const std::function<void()>& on_produce = nullptr);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_WATCHED_H_
