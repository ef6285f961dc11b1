// What older results files say only in words. No other code reads a message.

#ifndef P11BENCH_SRC_OUTPUT_JSON_MIGRATION_H_
#define P11BENCH_SRC_OUTPUT_JSON_MIGRATION_H_

#include <string>

#include "src/base/cause.h"

namespace p11bench {

// For an entry of `failed` that has no `cause`. Only wrong bytes outlast a
// --resume, so only those are told apart.
Cause CauseFromReason(const std::string& reason);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_MIGRATION_H_
