#include "tests/fake_hsm/names.h"

#include <charconv>

namespace fake_hsm {
namespace {

struct Constant {
  std::string_view name;
  CK_ULONG number;
};

#define NAMED(constant) \
  Constant { #constant, constant }

constexpr Constant kReturnCodes[] = {
    NAMED(CKR_ARGUMENTS_BAD),
    NAMED(CKR_ATTRIBUTE_READ_ONLY),
    NAMED(CKR_ATTRIBUTE_TYPE_INVALID),
    NAMED(CKR_ATTRIBUTE_VALUE_INVALID),
    NAMED(CKR_BUFFER_TOO_SMALL),
    NAMED(CKR_CANT_LOCK),
    NAMED(CKR_CRYPTOKI_NOT_INITIALIZED),
    NAMED(CKR_DATA_INVALID),
    NAMED(CKR_DATA_LEN_RANGE),
    NAMED(CKR_DEVICE_ERROR),
    NAMED(CKR_DEVICE_MEMORY),
    NAMED(CKR_DEVICE_REMOVED),
    NAMED(CKR_ENCRYPTED_DATA_INVALID),
    NAMED(CKR_FUNCTION_CANCELED),
    NAMED(CKR_FUNCTION_FAILED),
    NAMED(CKR_FUNCTION_NOT_SUPPORTED),
    NAMED(CKR_GENERAL_ERROR),
    NAMED(CKR_HOST_MEMORY),
    NAMED(CKR_KEY_FUNCTION_NOT_PERMITTED),
    NAMED(CKR_KEY_HANDLE_INVALID),
    NAMED(CKR_KEY_SIZE_RANGE),
    NAMED(CKR_MECHANISM_INVALID),
    NAMED(CKR_MECHANISM_PARAM_INVALID),
    NAMED(CKR_OBJECT_HANDLE_INVALID),
    NAMED(CKR_OPERATION_ACTIVE),
    NAMED(CKR_PIN_EXPIRED),
    NAMED(CKR_PIN_INCORRECT),
    NAMED(CKR_PIN_INVALID),
    NAMED(CKR_PIN_LEN_RANGE),
    NAMED(CKR_PIN_LOCKED),
    NAMED(CKR_SESSION_CLOSED),
    NAMED(CKR_SESSION_COUNT),
    NAMED(CKR_SESSION_HANDLE_INVALID),
    NAMED(CKR_SESSION_READ_ONLY),
    NAMED(CKR_SIGNATURE_INVALID),
    NAMED(CKR_TEMPLATE_INCOMPLETE),
    NAMED(CKR_TEMPLATE_INCONSISTENT),
    NAMED(CKR_TOKEN_NOT_PRESENT),
    NAMED(CKR_TOKEN_NOT_RECOGNIZED),
    NAMED(CKR_TOKEN_WRITE_PROTECTED),
    NAMED(CKR_USER_ALREADY_LOGGED_IN),
    NAMED(CKR_USER_NOT_LOGGED_IN),
    NAMED(CKR_WRAPPED_KEY_INVALID),
    {"CKR_RC_ERROR", 0x80000004},
    {"CKR_USER_LOCKED_OUT", kLunaUserLockedOut},
    {"CKR_USER_NOT_AUTHORIZED", kLunaUserNotAuthorized},
    {"CKR_MAX_OBJECT_COUNT_EXCEEDED", 0x8000001B},
    {"CKR_TIMEOUT", 0x80000024},
    {"CKR_DEVICE_TIMEOUT", 0x8000002B},
    {"CKR_CONTAINER_OBJECT_STORAGE_FULL", kLunaStorageFull},
    {"CKR_OPERATION_NOT_ALLOWED", kLunaOperationNotAllowed},
};

constexpr Constant kMechanisms[] = {
    NAMED(CKM_AES_CBC),
    NAMED(CKM_AES_CBC_PAD),
    NAMED(CKM_AES_CMAC),
    NAMED(CKM_AES_CTR),
    NAMED(CKM_AES_ECB),
    NAMED(CKM_AES_GCM),
    NAMED(CKM_AES_KEY_GEN),
    NAMED(CKM_DES3_CBC),
    NAMED(CKM_DES3_KEY_GEN),
    NAMED(CKM_ECDH1_DERIVE),
    NAMED(CKM_ECDSA),
    NAMED(CKM_EC_KEY_PAIR_GEN),
    NAMED(CKM_EDDSA),
    NAMED(CKM_GENERIC_SECRET_KEY_GEN),
    NAMED(CKM_RSA_AES_KEY_WRAP),
    NAMED(CKM_RSA_PKCS),
    NAMED(CKM_RSA_PKCS_KEY_PAIR_GEN),
    NAMED(CKM_RSA_PKCS_OAEP),
    NAMED(CKM_RSA_PKCS_PSS),
    NAMED(CKM_SHA224),
    NAMED(CKM_SHA256),
    NAMED(CKM_SHA256_HMAC),
    NAMED(CKM_SHA256_RSA_PKCS),
    NAMED(CKM_SHA256_RSA_PKCS_PSS),
    NAMED(CKM_SHA384),
    NAMED(CKM_SHA512),
    NAMED(CKM_SHA512_HMAC),
    NAMED(CKM_SHA_1),
    {"CKM_AES_KEY_WRAP", kAesKeyWrap},
    {"CKM_AES_KEY_WRAP_KWP", kAesKeyWrapKwp},
    {"CKM_AES_KEY_WRAP_PAD", kAesKeyWrapPad},
    {"CKM_ML_DSA", kMlDsa},
    {"CKM_ML_DSA_KEY_PAIR_GEN", kMlDsaKeyPairGen},
    {"CKM_ML_KEM", kMlKem},
    {"CKM_ML_KEM_KEY_PAIR_GEN", kMlKemKeyPairGen},
};

#undef NAMED

std::optional<CK_ULONG> ParseConstant(std::span<const Constant> constants,
                                      std::string_view text) {
  for (const Constant& constant : constants) {
    if (constant.name == text) return constant.number;
  }
  return ParseNumber(text);
}

}  // namespace

bool DoesWork(Function function) {
  constexpr Function kLastThatDoesWork = "C_FindObjects";
  return function.index <= kLastThatDoesWork.index;
}

bool IsInit(Function function) {
  return kFunctionNames[function.index].ends_with("Init");
}

std::optional<Function> ParseFunction(std::string_view text) {
  for (const std::string_view name : kFunctionNames) {
    if (name == text) return Function(name.data());
  }
  return std::nullopt;
}

std::optional<CK_ULONG> ParseNumber(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  CK_ULONG number = 0;
  const char* end = text.data() + text.size();
  const auto result =
      std::from_chars(text.data(), end, number, hexadecimal ? 16 : 10);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

std::optional<CK_RV> ParseReturnCode(std::string_view text) {
  return ParseConstant(kReturnCodes, text);
}

std::optional<CK_MECHANISM_TYPE> ParseMechanism(std::string_view text) {
  return ParseConstant(kMechanisms, text);
}

}  // namespace fake_hsm
