// The library's entry points and function lists.

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "src/sources/pkcs11/function_lists.h"
#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/call.h"
#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/keys.h"
#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/mechanisms.h"
#include "tests/fake_hsm/objects.h"
#include "tests/fake_hsm/operations.h"
#include "tests/fake_hsm/settings.h"
#include "tests/fake_hsm/templates.h"
#include "tests/fake_hsm/token_info.h"

namespace fake_hsm {

using p11bench::pkcs11::FunctionList32;
using p11bench::pkcs11::Interface;

// Exported under the standard names, which newer headers declare with types
// that older ones lack.
[[gnu::visibility("default")]] CK_RV GetFunctionList(
    CK_FUNCTION_LIST** list) __asm__("C_GetFunctionList");
[[gnu::visibility("default")]] CK_RV GetInterfaceList(
    Interface* list, CK_ULONG* size) __asm__("C_GetInterfaceList");
[[gnu::visibility("default")]] CK_RV GetInterface(
    const char* name, const CK_VERSION* version, const Interface** interface,
    CK_FLAGS flags) __asm__("C_GetInterface");

namespace {

using SessionHandle = CK_SESSION_HANDLE;
using ObjectHandle = CK_OBJECT_HANDLE;
using List = CK_FUNCTION_LIST;

template <typename... Arguments>
CK_RV Unsupported(Arguments...) {
  return CKR_FUNCTION_NOT_SUPPORTED;
}

// In this and the next, kWork is a function of the fake or a member of
// SoftHSM's list.
template <Function kFunction, auto kWork, typename... Arguments>
CK_RV OnLibrary(Arguments... arguments) {
  return Serve({.function = kFunction}, [&] {
    if constexpr (std::is_member_pointer_v<decltype(kWork)>) {
      return (Backend().*kWork)(arguments...);
    } else {
      return kWork(arguments...);
    }
  });
}

template <Function kFunction, auto kWork, typename... Arguments>
CK_RV OnSession(SessionHandle handle, Arguments... arguments) {
  return Serve({.function = kFunction}, handle, [&](Session& session) {
    if constexpr (std::is_member_pointer_v<decltype(kWork)>) {
      return (Backend().*kWork)(session.handle, arguments...);
    } else {
      return kWork(session, arguments...);
    }
  });
}

template <Function kFunction, Use kUse>
CK_RV OnBegin(SessionHandle handle, CK_MECHANISM* mechanism, ObjectHandle key) {
  return Serve({.function = kFunction, .mechanism = mechanism, .key = key},
               handle, [&](Session& session) {
                 return BeginOperation(session, kUse, mechanism, key);
               });
}

CK_RV OnDigestInit(SessionHandle handle, CK_MECHANISM* mechanism) {
  return OnBegin<"C_DigestInit", Use::kDigest>(handle, mechanism,
                                               CK_INVALID_HANDLE);
}

template <Function kFunction, Use kUse>
CK_RV OnRun(SessionHandle handle, CK_BYTE* input, CK_ULONG input_length,
            CK_BYTE* output, CK_ULONG* output_length) {
  return Serve({.function = kFunction,
                .ends_operation = true,
                .output = output,
                .output_length = output_length},
               handle, [&](Session& session) {
                 return RunOperation(session, kUse, {input, input_length},
                                     output, output_length);
               });
}

CK_RV OnVerify(SessionHandle handle, CK_BYTE* input, CK_ULONG input_length,
               CK_BYTE* signature, CK_ULONG signature_length) {
  return Serve({.function = "C_Verify", .ends_operation = true}, handle,
               [&](Session& session) {
                 return RunOperation(session, Use::kVerify,
                                     {input, input_length}, signature,
                                     &signature_length);
               });
}

template <Function kFunction, Use kUse>
CK_RV OnUpdate(SessionHandle handle, CK_BYTE* input, CK_ULONG input_length,
               CK_BYTE* output, CK_ULONG* output_length) {
  RaiseTo(Counter::kLargestUpdate, static_cast<int64_t>(input_length));
  std::span<CK_BYTE> part(input, input_length);
  const Call call = {.function = kFunction,
                     .part = &part,
                     .output = output,
                     .output_length = output_length};
  return Serve(call, handle, [&](Session& session) {
    return UpdateOperation(session, kUse, part, output, output_length);
  });
}

template <Function kFunction, Use kUse>
CK_RV OnAbsorb(SessionHandle handle, CK_BYTE* input, CK_ULONG input_length) {
  return OnUpdate<kFunction, kUse>(handle, input, input_length, nullptr,
                                   nullptr);
}

template <Function kFunction, Use kUse>
CK_RV OnFinal(SessionHandle handle, CK_BYTE* output, CK_ULONG* output_length) {
  const Call call = {.function = kFunction,
                     .ends_operation = true,
                     .output = output,
                     .output_length = output_length};
  return Serve(call, handle, [&](Session& session) {
    return FinishOperation(session, kUse, output, output_length);
  });
}

CK_RV OnVerifyFinal(SessionHandle handle, CK_BYTE* signature,
                    CK_ULONG signature_length) {
  const Call call = {.function = "C_VerifyFinal", .ends_operation = true};
  return Serve(call, handle, [&](Session& session) {
    return FinishOperation(session, Use::kVerify, signature, &signature_length);
  });
}

CK_RV OnGenerateRandom(SessionHandle handle, CK_BYTE* output, CK_ULONG length) {
  return Serve({.function = "C_GenerateRandom",
                .output = output,
                .output_length = &length},
               handle, [&](Session&) {
                 return Backend().C_GenerateRandom(handle, output, length);
               });
}

CK_RV OnCreateObject(SessionHandle handle, CK_ATTRIBUTE* attributes,
                     CK_ULONG size, ObjectHandle* object) {
  return Serve({.function = "C_CreateObject", .new_object = object}, handle,
               [&](Session& session) {
                 return CreateObject(
                     session, Template(attributes, attributes + size), object);
               });
}

CK_RV OnGenerateKey(SessionHandle handle, CK_MECHANISM* mechanism,
                    CK_ATTRIBUTE* attributes, CK_ULONG size,
                    ObjectHandle* key) {
  return Serve(
      {.function = "C_GenerateKey", .mechanism = mechanism, .new_object = key},
      handle, [&](Session& session) {
        return GenerateKey(session, mechanism,
                           Template(attributes, attributes + size), key);
      });
}

CK_RV OnGenerateKeyPair(SessionHandle handle, CK_MECHANISM* mechanism,
                        CK_ATTRIBUTE* public_attributes, CK_ULONG public_size,
                        CK_ATTRIBUTE* private_attributes, CK_ULONG private_size,
                        ObjectHandle* public_key, ObjectHandle* private_key) {
  const Template public_template(public_attributes,
                                 public_attributes + public_size);
  const Template private_template(private_attributes,
                                  private_attributes + private_size);
  const Call call = {.function = "C_GenerateKeyPair",
                     .mechanism = mechanism,
                     .public_template = &public_template,
                     .new_object = public_key,
                     .second_new_object = private_key};
  return Serve(call, handle, [&](Session& session) {
    return GenerateKeyPair(session, mechanism, public_template,
                           private_template, public_key, private_key);
  });
}

CK_RV OnWrapKey(SessionHandle handle, CK_MECHANISM* mechanism,
                ObjectHandle wrapping_key, ObjectHandle key, CK_BYTE* output,
                CK_ULONG* output_length) {
  const Call call = {.function = "C_WrapKey",
                     .mechanism = mechanism,
                     .key = wrapping_key,
                     .output = output,
                     .output_length = output_length};
  return Serve(call, handle, [&](Session& session) {
    return WrapKey(session, mechanism, wrapping_key, key, output,
                   output_length);
  });
}

CK_RV OnUnwrapKey(SessionHandle handle, CK_MECHANISM* mechanism,
                  ObjectHandle unwrapping_key, CK_BYTE* wrapped,
                  CK_ULONG wrapped_length, CK_ATTRIBUTE* attributes,
                  CK_ULONG size, ObjectHandle* key) {
  const Template key_template(attributes, attributes + size);
  const Call call = {.function = "C_UnwrapKey",
                     .mechanism = mechanism,
                     .key = unwrapping_key,
                     .secret_template = &key_template,
                     .new_object = key};
  return Serve(call, handle, [&](Session& session) {
    return UnwrapKey(session, mechanism, unwrapping_key,
                     {wrapped, wrapped_length}, key_template, key);
  });
}

CK_RV OnDeriveKey(SessionHandle handle, CK_MECHANISM* mechanism,
                  ObjectHandle base_key, CK_ATTRIBUTE* attributes,
                  CK_ULONG size, ObjectHandle* key) {
  const Template key_template(attributes, attributes + size);
  const Call call = {.function = "C_DeriveKey",
                     .mechanism = mechanism,
                     .key = base_key,
                     .secret_template = &key_template,
                     .new_object = key};
  return Serve(call, handle, [&](Session& session) {
    return DeriveKey(session, mechanism, base_key, key_template, key);
  });
}

CK_RV OnEncapsulateKey(SessionHandle handle, CK_MECHANISM* mechanism,
                       ObjectHandle public_key, CK_ATTRIBUTE* attributes,
                       CK_ULONG size, CK_BYTE* output, CK_ULONG* output_length,
                       ObjectHandle* key) {
  const Call call = {.function = "C_EncapsulateKey",
                     .mechanism = mechanism,
                     .output = output,
                     .output_length = output_length,
                     .new_object = key};
  return Serve(call, handle, [&](Session& session) {
    return EncapsulateKey(session, mechanism, public_key,
                          Template(attributes, attributes + size), output,
                          output_length, key);
  });
}

CK_RV OnDecapsulateKey(SessionHandle handle, CK_MECHANISM* mechanism,
                       ObjectHandle private_key, CK_ATTRIBUTE* attributes,
                       CK_ULONG size, CK_BYTE* ciphertext,
                       CK_ULONG ciphertext_length, ObjectHandle* key) {
  const Template key_template(attributes, attributes + size);
  const Call call = {.function = "C_DecapsulateKey",
                     .mechanism = mechanism,
                     .secret_template = &key_template,
                     .new_object = key};
  return Serve(call, handle, [&](Session& session) {
    return DecapsulateKey(session, mechanism, private_key, key_template,
                          {ciphertext, ciphertext_length}, key);
  });
}

// Not the exported symbols, which another module in the process could supply.
CK_RV OnGetFunctionList(List** list);
CK_RV OnGetInterfaceList(Interface* list, CK_ULONG* size);
CK_RV OnGetInterface(const char* name, const CK_VERSION* version,
                     const Interface** interface, CK_FLAGS flags);

constexpr List MakeList(CK_VERSION version) {
  return {
      .version = version,
      .C_Initialize = OnLibrary<"C_Initialize", &List::C_Initialize>,
      .C_Finalize = OnLibrary<"C_Finalize", Finalize>,
      .C_GetInfo = OnLibrary<"C_GetInfo", GetInfo>,
      .C_GetFunctionList = OnGetFunctionList,
      .C_GetSlotList = OnLibrary<"C_GetSlotList", &List::C_GetSlotList>,
      .C_GetSlotInfo = OnLibrary<"C_GetSlotInfo", GetSlotInfo>,
      .C_GetTokenInfo = OnLibrary<"C_GetTokenInfo", GetTokenInfo>,
      .C_GetMechanismList = OnLibrary<"C_GetMechanismList", GetMechanismList>,
      .C_GetMechanismInfo = OnLibrary<"C_GetMechanismInfo", GetMechanismInfo>,
      .C_InitToken = OnLibrary<"C_InitToken", &List::C_InitToken>,
      .C_InitPIN = OnSession<"C_InitPIN", &List::C_InitPIN>,
      .C_SetPIN = OnSession<"C_SetPIN", &List::C_SetPIN>,
      .C_OpenSession = OnLibrary<"C_OpenSession", OpenSession>,
      .C_CloseSession = OnSession<"C_CloseSession", CloseSession>,
      .C_CloseAllSessions = OnLibrary<"C_CloseAllSessions", CloseAllSessions>,
      .C_GetSessionInfo =
          OnSession<"C_GetSessionInfo", &List::C_GetSessionInfo>,
      .C_GetOperationState = Unsupported,
      .C_SetOperationState = Unsupported,
      .C_Login = OnSession<"C_Login", Login>,
      .C_Logout = OnSession<"C_Logout", Logout>,
      .C_CreateObject = OnCreateObject,
      .C_CopyObject = Unsupported,
      .C_DestroyObject = OnSession<"C_DestroyObject", DestroyObject>,
      .C_GetObjectSize = Unsupported,
      .C_GetAttributeValue =
          OnSession<"C_GetAttributeValue", GetAttributeValue>,
      .C_SetAttributeValue =
          OnSession<"C_SetAttributeValue", SetAttributeValue>,
      .C_FindObjectsInit = OnSession<"C_FindObjectsInit", FindObjectsInit>,
      .C_FindObjects = OnSession<"C_FindObjects", FindObjects>,
      .C_FindObjectsFinal =
          OnSession<"C_FindObjectsFinal", &List::C_FindObjectsFinal>,
      .C_EncryptInit = OnBegin<"C_EncryptInit", Use::kEncrypt>,
      .C_Encrypt = OnRun<"C_Encrypt", Use::kEncrypt>,
      .C_EncryptUpdate = OnUpdate<"C_EncryptUpdate", Use::kEncrypt>,
      .C_EncryptFinal = OnFinal<"C_EncryptFinal", Use::kEncrypt>,
      .C_DecryptInit = OnBegin<"C_DecryptInit", Use::kDecrypt>,
      .C_Decrypt = OnRun<"C_Decrypt", Use::kDecrypt>,
      .C_DecryptUpdate = OnUpdate<"C_DecryptUpdate", Use::kDecrypt>,
      .C_DecryptFinal = OnFinal<"C_DecryptFinal", Use::kDecrypt>,
      .C_DigestInit = OnDigestInit,
      .C_Digest = OnRun<"C_Digest", Use::kDigest>,
      .C_DigestUpdate = OnAbsorb<"C_DigestUpdate", Use::kDigest>,
      .C_DigestKey = Unsupported,
      .C_DigestFinal = OnFinal<"C_DigestFinal", Use::kDigest>,
      .C_SignInit = OnBegin<"C_SignInit", Use::kSign>,
      .C_Sign = OnRun<"C_Sign", Use::kSign>,
      .C_SignUpdate = OnAbsorb<"C_SignUpdate", Use::kSign>,
      .C_SignFinal = OnFinal<"C_SignFinal", Use::kSign>,
      .C_SignRecoverInit = Unsupported,
      .C_SignRecover = Unsupported,
      .C_VerifyInit = OnBegin<"C_VerifyInit", Use::kVerify>,
      .C_Verify = OnVerify,
      .C_VerifyUpdate = OnAbsorb<"C_VerifyUpdate", Use::kVerify>,
      .C_VerifyFinal = OnVerifyFinal,
      .C_VerifyRecoverInit = Unsupported,
      .C_VerifyRecover = Unsupported,
      .C_DigestEncryptUpdate = Unsupported,
      .C_DecryptDigestUpdate = Unsupported,
      .C_SignEncryptUpdate = Unsupported,
      .C_DecryptVerifyUpdate = Unsupported,
      .C_GenerateKey = OnGenerateKey,
      .C_GenerateKeyPair = OnGenerateKeyPair,
      .C_WrapKey = OnWrapKey,
      .C_UnwrapKey = OnUnwrapKey,
      .C_DeriveKey = OnDeriveKey,
      .C_SeedRandom = Unsupported,
      .C_GenerateRandom = OnGenerateRandom,
      .C_GetFunctionStatus = Unsupported,
      .C_CancelFunction = Unsupported,
      .C_WaitForSlotEvent = Unsupported,
  };
}

FunctionList32 MakeList32() {
  FunctionList32 list{};
  list.v3_0.v2_40 = MakeList({3, 2});
  list.v3_0.C_GetInterfaceList = OnGetInterfaceList;
  list.v3_0.C_GetInterface = OnGetInterface;
  list.C_EncapsulateKey = OnEncapsulateKey;
  list.C_DecapsulateKey = OnDecapsulateKey;
  return list;
}

List list_2_40 = MakeList({2, 40});

bool IsUsable() { return GetSettings().valid && LoadBackend() != nullptr; }

// The default one comes first.
std::span<const Interface> Interfaces() {
  static FunctionList32 list_3_2 = MakeList32();
  static const Interface interfaces[] = {{"PKCS 11", &list_3_2, 0},
                                         {"PKCS 11", &list_2_40, 0}};
  return std::span(interfaces).subspan(GetSettings().post_quantum ? 0 : 1);
}

CK_RV OnGetFunctionList(List** list) {
  if (list == nullptr) return CKR_ARGUMENTS_BAD;
  if (!IsUsable()) return CKR_GENERAL_ERROR;
  *list = &list_2_40;
  return CKR_OK;
}

CK_RV OnGetInterfaceList(Interface* list, CK_ULONG* size) {
  if (size == nullptr) return CKR_ARGUMENTS_BAD;
  if (!IsUsable()) return CKR_GENERAL_ERROR;
  const CK_ULONG room = *size;
  *size = Interfaces().size();
  if (list == nullptr) return CKR_OK;
  if (room < *size) return CKR_BUFFER_TOO_SMALL;
  std::ranges::copy(Interfaces(), list);
  return CKR_OK;
}

CK_RV OnGetInterface(const char* name, const CK_VERSION* version,
                     const Interface** interface, CK_FLAGS flags) {
  if (interface == nullptr || flags != 0) return CKR_ARGUMENTS_BAD;
  if (!IsUsable()) return CKR_GENERAL_ERROR;
  for (const Interface& offered : Interfaces()) {
    if (name != nullptr && std::strcmp(name, offered.name) != 0) continue;
    // Every function list begins with its version.
    if (version != nullptr &&
        std::memcmp(version, offered.functions, sizeof(*version)) != 0)
      continue;
    *interface = &offered;
    return CKR_OK;
  }
  return CKR_ARGUMENTS_BAD;
}

}  // namespace

CK_RV GetFunctionList(CK_FUNCTION_LIST** list) {
  return OnGetFunctionList(list);
}

CK_RV GetInterfaceList(Interface* list, CK_ULONG* size) {
  return OnGetInterfaceList(list, size);
}

CK_RV GetInterface(const char* name, const CK_VERSION* version,
                   const Interface** interface, CK_FLAGS flags) {
  return OnGetInterface(name, version, interface, flags);
}

}  // namespace fake_hsm
