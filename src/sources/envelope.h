#ifndef P11BENCH_SRC_SOURCES_ENVELOPE_H_
#define P11BENCH_SRC_SOURCES_ENVELOPE_H_

#include <functional>

#include "absl/status/statusor.h"
#include "src/crypto/primitive.h"

namespace p11bench {

// Envelope encryption on any source: it draws each document's data key and
// wraps it with AES-GCM, and the fields are encrypted here. `build` gives the
// source's schemes for those two parts.
absl::StatusOr<Scheme> EnvelopeScheme(
    const Task& task,
    const std::function<absl::StatusOr<Scheme>(const Task&)>& build);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_ENVELOPE_H_
