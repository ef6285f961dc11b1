#ifndef P11BENCH_SRC_SOURCES_PKCS11_THROWAWAY_TOKEN_H_
#define P11BENCH_SRC_SOURCES_PKCS11_THROWAWAY_TOKEN_H_

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/module.h"

namespace p11bench::pkcs11 {

// It guards nothing: the token's folder is private and short-lived.
inline constexpr char kThrowawayPin[] = "throw-away";

// Loads SoftHSM, whose SOFTHSM2_CONF the supervisor has pointed at a private
// folder, and makes a token there unless an earlier runner did.
absl::StatusOr<Slot> AttachThrowawayToken(Modules& modules);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_THROWAWAY_TOKEN_H_
