#ifndef P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_
#define P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_

#include <string>

#include "absl/status/status.h"
#include "src/base/operation.h"
#include "src/sources/pkcs11/cryptoki.h"

namespace p11bench::pkcs11 {

// Vendors number their own codes independently.
enum class Vendor { kUnknown, kLuna };

// p11bench's own codes lie far from any that a module gives.
inline constexpr CK_RV kOwnCodes = 0x7031316200000000;
// Stands for CKR_USER_NOT_LOGGED_IN from a token on which the user is.
inline constexpr CK_RV kRoleMayNotMakeKeys = kOwnCodes + 1;
// A stream was given up, since the module keeps its output.
inline constexpr CK_RV kHoldsOutputBack = kOwnCodes + 2;
// Stands for CKR_OPERATION_NOT_INITIALIZED from an Update, after a good Init.
inline constexpr CK_RV kHasNoMultiPart = kOwnCodes + 3;

// "C_Encrypt: CKR_DEVICE_ERROR", with the status code that says what to do
// about it: skip, retry, restart or fail.
absl::Status Explain(Outcome outcome, Vendor vendor);

// That status code alone, for a call that failed. It does not allocate.
absl::StatusCode MeaningOf(CK_RV number, Vendor vendor);

// Modules differ in how they say that an object is not there.
inline bool IsGone(CK_RV code) {
  return code == CKR_OBJECT_HANDLE_INVALID || code == CKR_KEY_HANDLE_INVALID;
}

// A failed C_Login. Whatever the code says, the try may have been counted,
// unless it says that the call never reached the device.
absl::Status ExplainLogin(Outcome outcome, Vendor vendor);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_
