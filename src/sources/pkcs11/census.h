#ifndef P11BENCH_SRC_SOURCES_PKCS11_CENSUS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_CENSUS_H_

#include <cstdint>
#include <optional>

#include "src/keys/account.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {

// How many token objects there are; nothing if the search fails.
std::optional<int64_t> CountStored(Session& session);

// Counts what the token holds apart from `own` objects, unless that has been
// done. Only so can a half-made object, which bears no mark, be noticed later.
void TakeCensus(Session& session, KeyAccount& account, int64_t own = 0);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_CENSUS_H_
