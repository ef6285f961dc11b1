#ifndef P11BENCH_SRC_SOURCES_PKCS11_AES_WRAP_H_
#define P11BENCH_SRC_SOURCES_PKCS11_AES_WRAP_H_

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/implementation.h"

namespace p11bench::pkcs11 {

// The number under which this token does RFC 5649 (`padded`) or RFC 3394 for a
// key of this many bytes, found by comparing its bytes with OpenSSL's.
absl::StatusOr<CK_MECHANISM_TYPE> FindAesWrap(const Context& context,
                                              bool padded,
                                              size_t payload_bytes);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_AES_WRAP_H_
