#ifndef P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_
#define P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_

#include <string>

#include "absl/status/status.h"
#include "src/base/operation.h"
#include "src/sources/pkcs11/cryptoki.h"

namespace p11bench::pkcs11 {

// Vendors number their own codes independently.
enum class Vendor { kUnknown, kLuna };

// Stands for CKR_USER_NOT_LOGGED_IN from a token on which the user is.
inline constexpr CK_RV kRoleMayNotMakeKeys = 0x7FFFFFFF;
// A stream was given up, since the module keeps its output.
inline constexpr CK_RV kHoldsOutputBack = 0x7FFFFFFE;
// Stands for CKR_OPERATION_NOT_INITIALIZED from an Update, after a good Init.
inline constexpr CK_RV kHasNoMultiPart = 0x7FFFFFFD;

// "C_Encrypt: CKR_DEVICE_ERROR", with the status code that says what to do
// about it: skip, retry, restart or fail.
absl::Status Explain(Outcome outcome, Vendor vendor);

// That status code alone, for a call that failed. It does not allocate.
absl::StatusCode MeaningOf(CK_RV number, Vendor vendor);

// Modules differ in how they say that an object is not there.
inline bool IsGone(CK_RV code) {
  return code == CKR_OBJECT_HANDLE_INVALID || code == CKR_KEY_HANDLE_INVALID;
}

// The login did not reach the device, and so cost no try.
inline bool IsUnheardLogin(CK_RV code) {
  return code == CKR_DEVICE_REMOVED || code == CKR_TOKEN_NOT_PRESENT ||
         code == CKR_SESSION_CLOSED || code == CKR_SESSION_HANDLE_INVALID;
}

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_RETURN_CODES_H_
