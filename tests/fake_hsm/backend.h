// SoftHSM, which keeps the keys and does most of the cryptography.

#ifndef P11BENCH_TESTS_FAKE_HSM_BACKEND_H_
#define P11BENCH_TESTS_FAKE_HSM_BACKEND_H_

#include <optional>

#include "tests/fake_hsm/cryptoki.h"

namespace fake_hsm {

// Null if SoftHSM cannot be loaded; stderr says why.
const CK_FUNCTION_LIST* LoadBackend();
inline const CK_FUNCTION_LIST& Backend() { return *LoadBackend(); }

// An object, with a session through which to reach it.
struct Key {
  CK_SESSION_HANDLE session;
  CK_OBJECT_HANDLE handle;
};

// An attribute that points at `content`, which must outlive it.
template <typename T>
CK_ATTRIBUTE Attribute(CK_ATTRIBUTE_TYPE type, const T& content) {
  return {type, const_cast<T*>(&content), sizeof(T)};
}
inline constexpr CK_BBOOL kTrue = CK_TRUE;
inline constexpr CK_BBOOL kFalse = CK_FALSE;

template <typename T>
std::optional<T> Find(const Template& attributes, CK_ATTRIBUTE_TYPE type) {
  for (const CK_ATTRIBUTE& attribute : attributes) {
    if (attribute.type == type && attribute.ulValueLen == sizeof(T))
      return *static_cast<const T*>(attribute.pValue);
  }
  return std::nullopt;
}

template <typename T>
std::optional<T> ReadAttribute(Key key, CK_ATTRIBUTE_TYPE type) {
  T content = {};
  CK_ATTRIBUTE attribute = {type, &content, sizeof(T)};
  if (Backend().C_GetAttributeValue(key.session, key.handle, &attribute, 1) !=
      CKR_OK)
    return std::nullopt;
  return content;
}

// Empty if the attribute cannot be read.
Bytes ReadBytes(Key key, CK_ATTRIBUTE_TYPE type);

// The session must have no search under way.
std::vector<CK_OBJECT_HANDLE> FindAll(CK_SESSION_HANDLE session,
                                      Template search);

// Checks that the key is of this type and has `usage`, such as CKA_WRAP.
CK_RV CheckKey(Key key, CK_KEY_TYPE type, CK_ATTRIBUTE_TYPE usage);

// Reads the value of an extractable secret key, even of a sensitive one.
CK_RV ExportSecret(Key key, Bytes& secret);

// Makes the secret key that a template for unwrapping describes.
CK_RV ImportSecret(CK_SESSION_HANDLE session, Template attributes,
                   ByteView secret, CK_OBJECT_HANDLE* handle);

enum class Direction { kEncrypt, kDecrypt };

// One whole encryption or decryption, from its C_*Init on.
CK_RV RunCipher(Key key, Direction direction, CK_MECHANISM mechanism,
                ByteView input, Bytes& output);

// The key itself or, if it may only wrap or unwrap, a short-lived copy that may
// encrypt or decrypt. The fake builds its wraps from those.
class CipherKey {
 public:
  CipherKey(Key key, Direction direction);
  CipherKey(const CipherKey&) = delete;
  CipherKey& operator=(const CipherKey&) = delete;
  ~CipherKey();

  Key get() const { return key_; }

 private:
  Key key_;
  bool copied_ = false;
};

Bytes RandomBytes(size_t size);

// Answers a call by the specification's rules for output buffers.
CK_RV Deliver(ByteView result, CK_BYTE* output, CK_ULONG* output_length);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_BACKEND_H_
