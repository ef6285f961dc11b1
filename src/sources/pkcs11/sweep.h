// Finds objects by their marks, where no handle of them is known any more.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_SWEEP_H_
#define P11BENCH_SRC_SOURCES_PKCS11_SWEEP_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/model/source_info.h"
#include "src/sources/pkcs11/token.h"

namespace p11bench::pkcs11 {

// Removes the keys with this runner's tag and squares its account, unless that
// is square already. No key may be in use. If `thorough`, it also looks for
// session keys that were not destroyed, since tpm2-pkcs11 keeps those for good.
absl::Status SweepOwnKeys(Token& token, bool thorough);

// Removes the objects of runs that have ended, or only those with `tags`.
absl::StatusOr<Leftovers> SweepLeftovers(Token& token, bool all_hosts,
                                         const std::vector<std::string>& tags);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_SWEEP_H_
