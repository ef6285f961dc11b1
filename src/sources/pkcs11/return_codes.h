#ifndef P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_
#define P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_

#include <string>

#include "absl/status/status.h"
#include "src/base/operation.h"
#include "src/sources/pkcs11/cryptoki.h"

namespace p11bench::pkcs11 {

// Vendors number their own codes independently.
enum class Vendor { kUnknown, kLuna };

// "C_Encrypt: CKR_DEVICE_ERROR", with the status code that says what to do
// about it: skip, retry, restart or fail.
absl::Status Explain(Outcome outcome, Vendor vendor);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_
