#include "src/sources/pkcs11/return_codes.h"

#include "absl/strings/str_format.h"
#include "src/base/errors.h"

namespace p11bench::pkcs11 {
namespace {

constexpr auto kRefusal = absl::StatusCode::kUnimplemented;
constexpr auto kSporadic = absl::StatusCode::kUnavailable;
constexpr auto kLost = absl::StatusCode::kAborted;
constexpr auto kFault = absl::StatusCode::kInternal;

struct ReturnCode {
  CK_RV number;
  const char* name;
  absl::StatusCode meaning;
};

#define P11BENCH_CODE(name, meaning) \
  { name, #name, meaning }

// clang-format off
constexpr ReturnCode kStandardCodes[] = {
    P11BENCH_CODE(CKR_CANCEL, kSporadic),
    P11BENCH_CODE(CKR_HOST_MEMORY, kSporadic),
    P11BENCH_CODE(CKR_SLOT_ID_INVALID, kLost),
    P11BENCH_CODE(CKR_GENERAL_ERROR, kSporadic),
    P11BENCH_CODE(CKR_FUNCTION_FAILED, kSporadic),
    P11BENCH_CODE(CKR_ARGUMENTS_BAD, kRefusal),
    {0x08, "CKR_NO_EVENT", kFault},
    P11BENCH_CODE(CKR_NEED_TO_CREATE_THREADS, kFault),
    P11BENCH_CODE(CKR_CANT_LOCK, kFault),
    P11BENCH_CODE(CKR_ATTRIBUTE_READ_ONLY, kRefusal),
    P11BENCH_CODE(CKR_ATTRIBUTE_SENSITIVE, kRefusal),
    P11BENCH_CODE(CKR_ATTRIBUTE_TYPE_INVALID, kRefusal),
    P11BENCH_CODE(CKR_ATTRIBUTE_VALUE_INVALID, kRefusal),
    {0x1B, "CKR_ACTION_PROHIBITED", kRefusal},
    P11BENCH_CODE(CKR_DATA_INVALID, kRefusal),
    P11BENCH_CODE(CKR_DATA_LEN_RANGE, kRefusal),
    P11BENCH_CODE(CKR_DEVICE_ERROR, kSporadic),
    P11BENCH_CODE(CKR_DEVICE_MEMORY, kSporadic),
    P11BENCH_CODE(CKR_DEVICE_REMOVED, kLost),
    P11BENCH_CODE(CKR_ENCRYPTED_DATA_INVALID, kFault),
    P11BENCH_CODE(CKR_ENCRYPTED_DATA_LEN_RANGE, kRefusal),
    {0x42, "CKR_AEAD_DECRYPT_FAILED", kFault},
    P11BENCH_CODE(CKR_FUNCTION_CANCELED, kSporadic),
    P11BENCH_CODE(CKR_FUNCTION_NOT_PARALLEL, kFault),
    P11BENCH_CODE(CKR_FUNCTION_NOT_SUPPORTED, kRefusal),
    P11BENCH_CODE(CKR_KEY_HANDLE_INVALID, kFault),
    P11BENCH_CODE(CKR_KEY_SIZE_RANGE, kRefusal),
    P11BENCH_CODE(CKR_KEY_TYPE_INCONSISTENT, kRefusal),
    {0x64, "CKR_KEY_NOT_NEEDED", kFault},
    P11BENCH_CODE(CKR_KEY_CHANGED, kFault),
    P11BENCH_CODE(CKR_KEY_NEEDED, kFault),
    {0x67, "CKR_KEY_INDIGESTIBLE", kRefusal},
    P11BENCH_CODE(CKR_KEY_FUNCTION_NOT_PERMITTED, kRefusal),
    P11BENCH_CODE(CKR_KEY_NOT_WRAPPABLE, kRefusal),
    P11BENCH_CODE(CKR_KEY_UNEXTRACTABLE, kRefusal),
    P11BENCH_CODE(CKR_MECHANISM_INVALID, kRefusal),
    P11BENCH_CODE(CKR_MECHANISM_PARAM_INVALID, kRefusal),
    P11BENCH_CODE(CKR_OBJECT_HANDLE_INVALID, kFault),
    P11BENCH_CODE(CKR_OPERATION_ACTIVE, kSporadic),
    P11BENCH_CODE(CKR_OPERATION_NOT_INITIALIZED, kFault),
    P11BENCH_CODE(CKR_PIN_INCORRECT, kLost),
    P11BENCH_CODE(CKR_PIN_INVALID, kLost),
    P11BENCH_CODE(CKR_PIN_LEN_RANGE, kLost),
    P11BENCH_CODE(CKR_PIN_EXPIRED, kLost),
    P11BENCH_CODE(CKR_PIN_LOCKED, kLost),
    P11BENCH_CODE(CKR_SESSION_CLOSED, kLost),
    P11BENCH_CODE(CKR_SESSION_COUNT, kFault),
    P11BENCH_CODE(CKR_SESSION_HANDLE_INVALID, kLost),
    P11BENCH_CODE(CKR_SESSION_PARALLEL_NOT_SUPPORTED, kFault),
    P11BENCH_CODE(CKR_SESSION_READ_ONLY, kRefusal),
    P11BENCH_CODE(CKR_SESSION_EXISTS, kFault),
    {0xB7, "CKR_SESSION_READ_ONLY_EXISTS", kFault},
    P11BENCH_CODE(CKR_SESSION_READ_WRITE_SO_EXISTS, kFault),
    P11BENCH_CODE(CKR_SIGNATURE_INVALID, kFault),
    P11BENCH_CODE(CKR_SIGNATURE_LEN_RANGE, kFault),
    P11BENCH_CODE(CKR_TEMPLATE_INCOMPLETE, kRefusal),
    P11BENCH_CODE(CKR_TEMPLATE_INCONSISTENT, kRefusal),
    P11BENCH_CODE(CKR_TOKEN_NOT_PRESENT, kLost),
    P11BENCH_CODE(CKR_TOKEN_NOT_RECOGNIZED, kLost),
    P11BENCH_CODE(CKR_TOKEN_WRITE_PROTECTED, kRefusal),
    P11BENCH_CODE(CKR_UNWRAPPING_KEY_HANDLE_INVALID, kFault),
    {0xF1, "CKR_UNWRAPPING_KEY_SIZE_RANGE", kRefusal},
    P11BENCH_CODE(CKR_UNWRAPPING_KEY_TYPE_INCONSISTENT, kRefusal),
    P11BENCH_CODE(CKR_USER_ALREADY_LOGGED_IN, kFault),
    P11BENCH_CODE(CKR_USER_NOT_LOGGED_IN, kLost),
    P11BENCH_CODE(CKR_USER_PIN_NOT_INITIALIZED, kLost),
    P11BENCH_CODE(CKR_USER_TYPE_INVALID, kFault),
    P11BENCH_CODE(CKR_USER_ANOTHER_ALREADY_LOGGED_IN, kFault),
    P11BENCH_CODE(CKR_USER_TOO_MANY_TYPES, kFault),
    P11BENCH_CODE(CKR_WRAPPED_KEY_INVALID, kFault),
    P11BENCH_CODE(CKR_WRAPPED_KEY_LEN_RANGE, kRefusal),
    P11BENCH_CODE(CKR_WRAPPING_KEY_HANDLE_INVALID, kFault),
    P11BENCH_CODE(CKR_WRAPPING_KEY_SIZE_RANGE, kRefusal),
    P11BENCH_CODE(CKR_WRAPPING_KEY_TYPE_INCONSISTENT, kRefusal),
    {0x120, "CKR_RANDOM_SEED_NOT_SUPPORTED", kRefusal},
    P11BENCH_CODE(CKR_RANDOM_NO_RNG, kRefusal),
    P11BENCH_CODE(CKR_DOMAIN_PARAMS_INVALID, kRefusal),
    {0x140, "CKR_CURVE_NOT_SUPPORTED", kRefusal},
    P11BENCH_CODE(CKR_BUFFER_TOO_SMALL, kFault),
    {0x160, "CKR_SAVED_STATE_INVALID", kFault},
    P11BENCH_CODE(CKR_INFORMATION_SENSITIVE, kRefusal),
    {0x180, "CKR_STATE_UNSAVEABLE", kFault},
    P11BENCH_CODE(CKR_CRYPTOKI_NOT_INITIALIZED, kLost),
    P11BENCH_CODE(CKR_CRYPTOKI_ALREADY_INITIALIZED, kFault),
    P11BENCH_CODE(CKR_MUTEX_BAD, kFault),
    {0x1A1, "CKR_MUTEX_NOT_LOCKED", kFault},
    {0x1B0, "CKR_NEW_PIN_MODE", kLost},
    {0x1B1, "CKR_NEXT_OTP", kLost},
    {0x1B5, "CKR_EXCEEDED_MAX_ITERATIONS", kSporadic},
    {0x1B6, "CKR_FIPS_SELF_TEST_FAILED", kLost},
    {0x1B7, "CKR_LIBRARY_LOAD_FAILED", kFault},
    {0x1B8, "CKR_PIN_TOO_WEAK", kLost},
    {0x1B9, "CKR_PUBLIC_KEY_INVALID", kRefusal},
    P11BENCH_CODE(CKR_FUNCTION_REJECTED, kRefusal),
    {0x201, "CKR_TOKEN_RESOURCE_EXCEEDED", kSporadic},
    {0x202, "CKR_OPERATION_CANCEL_FAILED", kFault},
    {0x203, "CKR_KEY_EXHAUSTED", kRefusal},
    {0x204, "CKR_PENDING", kFault},
    {0x205, "CKR_SESSION_ASYNC_NOT_SUPPORTED", kRefusal},
    {0x206, "CKR_SEED_RANDOM_REQUIRED", kRefusal},
    {0x207, "CKR_OPERATION_NOT_VALIDATED", kRefusal},
    {0x208, "CKR_TOKEN_NOT_INITIALIZED", kLost},
    {0x209, "CKR_PARAMETER_SET_NOT_SUPPORTED", kRefusal},
    {kHasNoMultiPart, "the module has this mechanism only in single calls", kRefusal},
    {kHoldsOutputBack, "the module holds its output back until the final call, "
     "which needs a buffer as large as the payload; give at most 64MiB", kRefusal},
    {kRoleMayNotMakeKeys, "CKR_USER_NOT_LOGGED_IN right after a login, so this "
     "user may not make keys; name an existing one", absl::StatusCode::kUnknown},
};

constexpr ReturnCode kLunaCodes[] = {
    {0x80000004, "CKR_RC_ERROR", kSporadic},
    {0x80000007, "CKR_USER_LOCKED_OUT", kLost},
    {0x8000001A, "CKR_USER_NOT_AUTHORIZED", kRefusal},
    {0x8000001B, "CKR_MAX_OBJECT_COUNT_EXCEEDED", kFault},
    {0x80000020, "CKR_PARTITION_DISABLED", kRefusal},
    {0x80000024, "CKR_TIMEOUT", kSporadic},
    {0x80000025, "CKR_ECC_UNKNOWN_CURVE", kRefusal},
    {0x8000002A, "CKR_HSM_STORAGE_FULL", kFault},
    {0x8000002B, "CKR_DEVICE_TIMEOUT", kSporadic},
    {0x8000002C, "CKR_CONTAINER_OBJECT_STORAGE_FULL", kFault},
    {0x80000030, "CKR_OPERATION_NOT_ALLOWED", kRefusal},
    {0x80000035, "CKR_LOG_FULL", kFault},
    {0x80000076, "CKR_HSM_TAMPERED", kFault},
    {0x80000097, "CKR_KEY_NOT_AUTHORIZED", kRefusal},
    {0x80000105, "CKR_ECC_CURVE_NOT_ALLOWED", kRefusal},
    {0x80000114, "CKR_OBJECT_READ_ONLY", kRefusal},
    {0x80000136, "CKR_KEY_NOT_ACTIVE", kRefusal},
};
// clang-format on

constexpr ReturnCode kLunaStcError = {0, "a Luna STC error", kSporadic};

// Null if it is not known.
const ReturnCode* Lookup(CK_RV number, Vendor vendor) {
  for (const ReturnCode& code : kStandardCodes) {
    if (code.number == number) return &code;
  }
  if (vendor != Vendor::kLuna) return nullptr;
  for (const ReturnCode& code : kLunaCodes) {
    if (code.number == number) return &code;
  }
  return number >= 0x80000045 && number <= 0x80000066 ? &kLunaStcError
                                                      : nullptr;
}

bool IsFull(CK_RV number, Vendor vendor) {
  constexpr CK_RV kTokenResourceExceeded = 0x201;
  return number == CKR_HOST_MEMORY || number == CKR_DEVICE_MEMORY ||
         number == kTokenResourceExceeded ||
         (vendor == Vendor::kLuna &&
          (number == 0x8000001B || number == 0x8000002A ||
           number == 0x8000002C));
}

}  // namespace

absl::StatusCode MeaningOf(CK_RV number, Vendor vendor) {
  const ReturnCode* code = Lookup(number, vendor);
  return code != nullptr ? code->meaning : absl::StatusCode::kUnknown;
}

absl::Status Explain(Outcome outcome, Vendor vendor) {
  if (outcome.ok()) return absl::OkStatus();
  if (outcome.is_own()) return outcome.ExplainOwn();
  const ReturnCode* known = Lookup(outcome.code, vendor);
  const bool is_ours = outcome.code >> 32 == kOwnCodes >> 32;
  const bool is_standard = outcome.code < CKR_VENDOR_DEFINED;
  const std::string number = absl::StrFormat("0x%08X", outcome.code);
  const std::string words =
      known == nullptr
          ? absl::StrCat(number, is_standard ? " (a standard" : " (a vendor's",
                         " code that p11bench does not know)")
          : absl::StrCat(known->name,
                         is_standard || is_ours ? "" : " (" + number + ")");
  const absl::Status failure(MeaningOf(outcome.code, vendor),
                             absl::StrCat(outcome.call, ": ", words));
  return WithCause(
      failure,
      {.kind = IsFull(outcome.code, vendor) ? Cause::Kind::kNoRoom
                                            : CauseOf(failure).kind,
       .call = outcome.call,
       .code = is_ours                                       ? ""
               : known == nullptr || known == &kLunaStcError ? number
                                                             : known->name,
       .code_is_unknown = known == nullptr});
}

absl::Status ExplainLogin(Outcome outcome, Vendor vendor) {
  const bool is_unheard = outcome.code == CKR_DEVICE_REMOVED ||
                          outcome.code == CKR_TOKEN_NOT_PRESENT ||
                          outcome.code == CKR_SESSION_CLOSED ||
                          outcome.code == CKR_SESSION_HANDLE_INVALID;
  const absl::Status failure = Explain(outcome, vendor);
  Cause cause = CauseOf(failure);
  cause.kind =
      is_unheard ? Cause::Kind::kLost : Cause::Kind::kRefusedCredential;
  return WithCause(SourceLost(failure), cause);
}

}  // namespace p11bench::pkcs11
