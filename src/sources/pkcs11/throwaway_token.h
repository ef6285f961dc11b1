#ifndef P11BENCH_SRC_SOURCES_PKCS11_THROWAWAY_TOKEN_H_
#define P11BENCH_SRC_SOURCES_PKCS11_THROWAWAY_TOKEN_H_

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/module.h"

namespace p11bench::pkcs11 {

// It guards nothing: the token's folder is private and short-lived.
inline constexpr char kThrowawayPin[] = "throw-away";

// Loads SoftHSM with a configuration that points into `folder`, and makes a
// token there unless an earlier runner did.
absl::StatusOr<Slot> AttachThrowawayToken(const std::string& folder,
                                          Modules& modules);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_THROWAWAY_TOKEN_H_
