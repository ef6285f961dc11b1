#include "tests/fake_hsm/backend.h"

#include <dlfcn.h>
#include <openssl/rand.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tests/fake_hsm/handles.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

// Enough for any tag, padding or RSA block.
constexpr size_t kMaxExpansion = 1024;

const CK_FUNCTION_LIST* Load() {
  void* library = dlopen(GetSettings().backend.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry =
      library == nullptr ? nullptr : dlsym(library, "C_GetFunctionList");
  if (entry == nullptr) {
    std::fprintf(stderr, "fake HSM: %s\n", dlerror());
    return nullptr;
  }
  CK_FUNCTION_LIST* functions = nullptr;
  reinterpret_cast<CK_C_GetFunctionList>(entry)(&functions);
  return GetSettings().reuse_handles ? WithReusedHandles(functions) : functions;
}

}  // namespace

const CK_FUNCTION_LIST* LoadBackend() {
  static const CK_FUNCTION_LIST* const functions = Load();
  return functions;
}

Bytes ReadBytes(Key key, CK_ATTRIBUTE_TYPE type) {
  CK_ATTRIBUTE attribute = {type, nullptr, 0};
  const auto read = [&] {
    return Backend().C_GetAttributeValue(key.session, key.handle, &attribute,
                                         1) == CKR_OK;
  };
  if (!read()) return {};
  Bytes content(attribute.ulValueLen);
  attribute.pValue = content.data();
  return read() ? content : Bytes();
}

std::vector<CK_OBJECT_HANDLE> FindAll(CK_SESSION_HANDLE session,
                                      Template search) {
  std::vector<CK_OBJECT_HANDLE> found(64);
  CK_ULONG size = 0;
  if (Backend().C_FindObjectsInit(session, search.data(), search.size()) !=
      CKR_OK)
    return {};
  Backend().C_FindObjects(session, found.data(), found.size(), &size);
  Backend().C_FindObjectsFinal(session);
  found.resize(size);
  return found;
}

CK_RV CheckKey(Key key, CK_KEY_TYPE type, CK_ATTRIBUTE_TYPE usage) {
  const auto actual_type = ReadAttribute<CK_KEY_TYPE>(key, CKA_KEY_TYPE);
  if (!actual_type) return CKR_KEY_HANDLE_INVALID;
  if (actual_type != type) return CKR_KEY_TYPE_INCONSISTENT;
  return ReadAttribute<CK_BBOOL>(key, usage) == kTrue
             ? CKR_OK
             : CKR_KEY_FUNCTION_NOT_PERMITTED;
}

CK_RV ExportSecret(Key key, Bytes& secret) {
  const auto key_class = ReadAttribute<CK_OBJECT_CLASS>(key, CKA_CLASS);
  if (!key_class) return CKR_KEY_HANDLE_INVALID;
  if (key_class != CKO_SECRET_KEY) return CKR_KEY_NOT_WRAPPABLE;

  // Wrap it under a scratch key, and unwrap it into a key that can be read.
  const CK_KEY_TYPE aes = CKK_AES;
  const CK_KEY_TYPE generic = CKK_GENERIC_SECRET;
  Template readable_template = {
      Attribute(CKA_CLASS, *key_class), Attribute(CKA_KEY_TYPE, generic),
      Attribute(CKA_PRIVATE, kFalse), Attribute(CKA_SENSITIVE, kFalse),
      Attribute(CKA_EXTRACTABLE, kTrue)};
  CK_OBJECT_HANDLE scratch = CK_INVALID_HANDLE;
  FAKE_HSM_RETURN_IF_ERROR(ImportSecret(
      key.session,
      {Attribute(CKA_CLASS, *key_class), Attribute(CKA_KEY_TYPE, aes),
       Attribute(CKA_PRIVATE, kFalse), Attribute(CKA_WRAP, kTrue),
       Attribute(CKA_UNWRAP, kTrue)},
      RandomBytes(16), &scratch));
  const size_t size = ReadAttribute<CK_ULONG>(key, CKA_VALUE_LEN).value_or(0);
  CK_MECHANISM mechanism = {kAesKeyWrapPad, nullptr, 0};
  Bytes wrapped(size + kMaxExpansion);
  CK_ULONG wrapped_size = wrapped.size();
  CK_OBJECT_HANDLE readable = CK_INVALID_HANDLE;
  CK_RV code = Backend().C_WrapKey(key.session, &mechanism, scratch, key.handle,
                                   wrapped.data(), &wrapped_size);
  if (code == CKR_OK) {
    code = Backend().C_UnwrapKey(
        key.session, &mechanism, scratch, wrapped.data(), wrapped_size,
        readable_template.data(), readable_template.size(), &readable);
  }
  Backend().C_DestroyObject(key.session, scratch);
  if (code != CKR_OK) return code;
  secret = ReadBytes({key.session, readable}, CKA_VALUE);
  // SoftHSM pads to whole blocks with zeros.
  if (size != 0) secret.resize(size);
  return Backend().C_DestroyObject(key.session, readable);
}

CK_RV ImportSecret(CK_SESSION_HANDLE session, Template attributes,
                   ByteView secret, CK_OBJECT_HANDLE* handle) {
  const auto size = Find<CK_ULONG>(attributes, CKA_VALUE_LEN);
  if (size && size != secret.size()) return CKR_TEMPLATE_INCONSISTENT;
  std::erase_if(attributes, [](const CK_ATTRIBUTE& attribute) {
    return attribute.type == CKA_VALUE_LEN;
  });
  attributes.push_back(
      {CKA_VALUE, const_cast<CK_BYTE*>(secret.data()), secret.size()});
  return Backend().C_CreateObject(session, attributes.data(), attributes.size(),
                                  handle);
}

CK_RV RunCipher(Key key, Direction direction, CK_MECHANISM mechanism,
                ByteView input, Bytes& output) {
  const bool encrypt = direction == Direction::kEncrypt;
  const auto begin =
      encrypt ? Backend().C_EncryptInit : Backend().C_DecryptInit;
  const auto run = encrypt ? Backend().C_Encrypt : Backend().C_Decrypt;
  FAKE_HSM_RETURN_IF_ERROR(begin(key.session, &mechanism, key.handle));
  output.resize(input.size() + kMaxExpansion);
  CK_ULONG size = output.size();
  // SoftHSM refuses a null pointer even for an empty input.
  CK_BYTE* data =
      input.empty() ? output.data() : const_cast<CK_BYTE*>(input.data());
  FAKE_HSM_RETURN_IF_ERROR(
      run(key.session, data, input.size(), output.data(), &size));
  output.resize(size);
  return CKR_OK;
}

CipherKey::CipherKey(Key key, Direction direction) : key_(key) {
  const CK_ATTRIBUTE_TYPE usage =
      direction == Direction::kEncrypt ? CKA_ENCRYPT : CKA_DECRYPT;
  if (ReadAttribute<CK_BBOOL>(key, usage) == kTrue) return;
  // With a name of its own, a search for the original does not find the copy.
  static constexpr char kName[] = "fake HSM scratch";
  Template changes = {Attribute(usage, kTrue), Attribute(CKA_TOKEN, kFalse),
                      Attribute(CKA_LABEL, kName), Attribute(CKA_ID, kName)};
  copied_ = Backend().C_CopyObject(key.session, key.handle, changes.data(),
                                   changes.size(), &key_.handle) == CKR_OK;
  if (!copied_) key_ = key;
}

CipherKey::~CipherKey() {
  if (copied_) Backend().C_DestroyObject(key_.session, key_.handle);
}

Bytes RandomBytes(size_t size) {
  Bytes bytes(size);
  if (RAND_bytes(bytes.data(), static_cast<int>(size)) != 1) std::abort();
  return bytes;
}

CK_RV Deliver(ByteView result, CK_BYTE* output, CK_ULONG* output_length) {
  const CK_ULONG room = *output_length;
  *output_length = result.size();
  if (output == nullptr) return CKR_OK;
  if (room < result.size()) return CKR_BUFFER_TOO_SMALL;
  std::copy(result.begin(), result.end(), output);
  return CKR_OK;
}

}  // namespace fake_hsm
