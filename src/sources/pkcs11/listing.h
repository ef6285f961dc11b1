// Finds objects by their marks, where no handle of them is known any more.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_LISTING_H_
#define P11BENCH_SRC_SOURCES_PKCS11_LISTING_H_

#include "absl/status/statusor.h"
#include "src/keys/removal.h"
#include "src/sources/pkcs11/token.h"

namespace p11bench::pkcs11 {

// Reads every object of the token.
absl::StatusOr<Listing> ListMarkedObjects(Token& token);

// Removes the keys with this runner's tag, unless its account shows that there
// are none. If `thorough`, it also looks for session keys that were not
// destroyed, since tpm2-pkcs11 keeps those for good.
absl::Status RemoveOwnObjects(Token& token, bool thorough);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_LISTING_H_
