// Functions, return codes and mechanisms by the names that settings use.

#ifndef P11BENCH_TESTS_FAKE_HSM_NAMES_H_
#define P11BENCH_TESTS_FAKE_HSM_NAMES_H_

#include <array>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "tests/fake_hsm/cryptoki.h"

namespace fake_hsm {

// The functions that do work on a device come first.
inline constexpr auto kFunctionNames =
    std::to_array<std::string_view>({"C_Encrypt",
                                     "C_Decrypt",
                                     "C_Digest",
                                     "C_Sign",
                                     "C_Verify",
                                     "C_EncryptUpdate",
                                     "C_DecryptUpdate",
                                     "C_DigestUpdate",
                                     "C_SignUpdate",
                                     "C_VerifyUpdate",
                                     "C_WrapKey",
                                     "C_UnwrapKey",
                                     "C_DeriveKey",
                                     "C_EncapsulateKey",
                                     "C_DecapsulateKey",
                                     "C_GenerateKey",
                                     "C_GenerateKeyPair",
                                     "C_GenerateRandom",
                                     "C_CreateObject",
                                     "C_DestroyObject",
                                     "C_GetAttributeValue",
                                     "C_SetAttributeValue",
                                     "C_FindObjects",
                                     "C_Initialize",
                                     "C_Finalize",
                                     "C_GetInfo",
                                     "C_GetSlotList",
                                     "C_GetSlotInfo",
                                     "C_GetTokenInfo",
                                     "C_GetMechanismList",
                                     "C_GetMechanismInfo",
                                     "C_InitToken",
                                     "C_InitPIN",
                                     "C_SetPIN",
                                     "C_OpenSession",
                                     "C_CloseSession",
                                     "C_CloseAllSessions",
                                     "C_GetSessionInfo",
                                     "C_Login",
                                     "C_Logout",
                                     "C_FindObjectsInit",
                                     "C_FindObjectsFinal",
                                     "C_EncryptInit",
                                     "C_DecryptInit",
                                     "C_DigestInit",
                                     "C_SignInit",
                                     "C_VerifyInit",
                                     "C_EncryptFinal",
                                     "C_DecryptFinal",
                                     "C_DigestFinal",
                                     "C_SignFinal",
                                     "C_VerifyFinal"});

// One of kFunctionNames. As a template argument, a wrong name does not compile.
struct Function {
  constexpr Function(const char* name) {  // NOLINT(google-explicit-constructor)
    while (kFunctionNames[index] != name) {
      if (++index == kFunctionNames.size()) std::abort();
    }
  }
  bool operator==(const Function&) const = default;

  size_t index = 0;
};

bool DoesWork(Function function);
// C_EncryptInit and its like, and C_FindObjectsInit.
bool IsInit(Function function);

std::optional<Function> ParseFunction(std::string_view text);
// Decimal, or hexadecimal after "0x".
std::optional<CK_ULONG> ParseNumber(std::string_view text);
// These two take a name or a number.
std::optional<CK_RV> ParseReturnCode(std::string_view text);
std::optional<CK_MECHANISM_TYPE> ParseMechanism(std::string_view text);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_NAMES_H_
