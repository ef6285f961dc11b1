// The function lists of PKCS#11 3.0 and 3.2, which Debian 12's header lacks.
// The fake HSM fills in these same structures.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_FUNCTION_LISTS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_FUNCTION_LISTS_H_

#include "src/sources/pkcs11/cryptoki.h"

namespace p11bench::pkcs11 {

struct Interface {
  const char* name;
  const void* functions;
  CK_FLAGS flags;
};

// A function that nothing here calls, so only its place in the list matters.
struct Unused {
  CK_RV (*function)() = []() -> CK_RV { return CKR_FUNCTION_NOT_SUPPORTED; };
};

using GetInterface = CK_RV(const char* name, const CK_VERSION*,
                           const Interface**, CK_FLAGS);

// C_MessageEncryptInit, C_EncryptMessage and so on, or those that decrypt.
struct MessageCalls {
  CK_RV (*init)(CK_SESSION_HANDLE, CK_MECHANISM*, CK_OBJECT_HANDLE) = nullptr;
  // Takes the parameters, the additional data, the input and the output.
  CK_RV(*run)
  (CK_SESSION_HANDLE, void*, CK_ULONG, CK_BYTE*, CK_ULONG, CK_BYTE*, CK_ULONG,
   CK_BYTE*, CK_ULONG*) = nullptr;
  Unused begin, next;
  CK_RV (*end)(CK_SESSION_HANDLE) = nullptr;
};

struct FunctionList30 {
  CK_FUNCTION_LIST v2_40;
  CK_RV (*C_GetInterfaceList)(Interface*, CK_ULONG*);
  GetInterface* C_GetInterface;
  Unused C_LoginUser, C_SessionCancel;
  MessageCalls encrypt, decrypt;
  Unused C_MessageSignInit, C_SignMessage, C_SignMessageBegin,
      C_SignMessageNext, C_MessageSignFinal, C_MessageVerifyInit,
      C_VerifyMessage, C_VerifyMessageBegin, C_VerifyMessageNext,
      C_MessageVerifyFinal;
};

struct FunctionList32 {
  FunctionList30 v3_0;
  CK_RV(*C_EncapsulateKey)
  (CK_SESSION_HANDLE, CK_MECHANISM*, CK_OBJECT_HANDLE, CK_ATTRIBUTE*, CK_ULONG,
   CK_BYTE*, CK_ULONG*, CK_OBJECT_HANDLE*);
  CK_RV(*C_DecapsulateKey)
  (CK_SESSION_HANDLE, CK_MECHANISM*, CK_OBJECT_HANDLE, CK_ATTRIBUTE*, CK_ULONG,
   CK_BYTE*, CK_ULONG, CK_OBJECT_HANDLE*);
  Unused C_VerifySignatureInit, C_VerifySignature, C_VerifySignatureUpdate,
      C_VerifySignatureFinal, C_GetSessionValidationFlags, C_AsyncComplete,
      C_AsyncGetID, C_AsyncJoin, C_WrapKeyAuthenticated,
      C_UnwrapKeyAuthenticated;
};

// A version, then the 68 functions of 2.40, the 24 of 3.0 and the 12 of 3.2.
static_assert(sizeof(FunctionList32) == (1 + 68 + 24 + 12) * sizeof(void*));

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_FUNCTION_LISTS_H_
