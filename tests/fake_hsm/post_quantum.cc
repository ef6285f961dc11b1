#include "tests/fake_hsm/post_quantum.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

// In the order of CKA_PARAMETER_SET, which counts from 1.
constexpr const char* kMlDsaNames[] = {"ML-DSA-44", "ML-DSA-65", "ML-DSA-87"};
constexpr const char* kMlKemNames[] = {"ML-KEM-512", "ML-KEM-768",
                                       "ML-KEM-1024"};

// More than any public key, signature or ciphertext takes.
constexpr size_t kRoom = 8192;

using KeyPair = std::shared_ptr<EVP_PKEY>;
using KeyContext = std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)>;
using DigestContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

struct StoredKey {
  KeyPair pair;
  CK_MECHANISM_TYPE mechanism;
  CK_OBJECT_CLASS key_class;
};

struct KeyStore {
  std::mutex mutex;
  std::unordered_map<CK_OBJECT_HANDLE, StoredKey> by_handle;
};

KeyStore& Keys() {
  static KeyStore& keys = *new KeyStore;
  return keys;
}

CK_RV FindPair(CK_OBJECT_HANDLE handle, CK_MECHANISM_TYPE mechanism,
               CK_OBJECT_CLASS key_class, KeyPair& pair) {
  const std::lock_guard lock(Keys().mutex);
  const auto found = Keys().by_handle.find(handle);
  if (found == Keys().by_handle.end()) return CKR_KEY_HANDLE_INVALID;
  const StoredKey& key = found->second;
  if (key.mechanism != mechanism || key.key_class != key_class)
    return CKR_KEY_TYPE_INCONSISTENT;
  pair = key.pair;
  return CKR_OK;
}

CK_RV Store(CK_SESSION_HANDLE session, const StoredKey& key,
            Template attributes, CK_OBJECT_HANDLE* handle) {
  std::erase_if(attributes, [](const CK_ATTRIBUTE& attribute) {
    return attribute.type != CKA_TOKEN && attribute.type != CKA_PRIVATE &&
           attribute.type != CKA_LABEL && attribute.type != CKA_ID;
  });
  const CK_OBJECT_CLASS stand_in_class = CKO_SECRET_KEY;
  const CK_KEY_TYPE stand_in_type = CKK_GENERIC_SECRET;
  attributes.push_back(Attribute(CKA_CLASS, stand_in_class));
  attributes.push_back(Attribute(CKA_KEY_TYPE, stand_in_type));
  attributes.push_back(Attribute(
      CKA_EXTRACTABLE, key.key_class == CKO_PUBLIC_KEY ? kTrue : kFalse));
  Bytes public_key(kRoom);
  size_t size = kRoom;
  if (EVP_PKEY_get_raw_public_key(key.pair.get(), public_key.data(), &size) !=
      1)
    return CKR_FUNCTION_FAILED;
  public_key.resize(size);
  FAKE_HSM_RETURN_IF_ERROR(
      ImportSecret(session, attributes, public_key, handle));
  const std::lock_guard lock(Keys().mutex);
  Keys().by_handle[*handle] = key;
  return CKR_OK;
}

KeyContext NewContext(const KeyPair& pair) {
  return {EVP_PKEY_CTX_new_from_pkey(nullptr, pair.get(), nullptr),
          EVP_PKEY_CTX_free};
}

CK_RV Sign(const KeyPair& pair, ByteView message, Bytes& signature) {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  signature.resize(kRoom);
  size_t size = kRoom;
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr,
                         pair.get()) != 1 ||
      EVP_DigestSign(context.get(), signature.data(), &size, message.data(),
                     message.size()) != 1) {
    return CKR_FUNCTION_FAILED;
  }
  signature.resize(size);
  return CKR_OK;
}

CK_RV Verify(const KeyPair& pair, ByteView message, ByteView signature) {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr,
                           pair.get()) != 1)
    return CKR_FUNCTION_FAILED;
  return EVP_DigestVerify(context.get(), signature.data(), signature.size(),
                          message.data(), message.size()) == 1
             ? CKR_OK
             : CKR_SIGNATURE_INVALID;
}

}  // namespace

bool OffersPostQuantum() {
  constexpr unsigned long kOpenSsl35 = 0x30500000;
  return GetSettings().post_quantum && OpenSSL_version_num() >= kOpenSsl35;
}

CK_RV GeneratePostQuantumPair(CK_SESSION_HANDLE session,
                              CK_MECHANISM_TYPE mechanism,
                              const Template& public_template,
                              const Template& private_template,
                              CK_OBJECT_HANDLE* public_key,
                              CK_OBJECT_HANDLE* private_key) {
  const auto parameter_set = Find<CK_ULONG>(public_template, kParameterSet);
  if (!parameter_set) return CKR_TEMPLATE_INCOMPLETE;
  if (*parameter_set < 1 || *parameter_set > std::size(kMlDsaNames))
    return CKR_ATTRIBUTE_VALUE_INVALID;
  const bool signs = mechanism == kMlDsaKeyPairGen;
  const char* name = (signs ? kMlDsaNames : kMlKemNames)[*parameter_set - 1];
  const KeyContext context(EVP_PKEY_CTX_new_from_name(nullptr, name, nullptr),
                           EVP_PKEY_CTX_free);
  EVP_PKEY* generated = nullptr;
  if (EVP_PKEY_keygen_init(context.get()) != 1 ||
      EVP_PKEY_generate(context.get(), &generated) != 1)
    return CKR_FUNCTION_FAILED;

  StoredKey key = {KeyPair(generated, EVP_PKEY_free), signs ? kMlDsa : kMlKem,
                   CKO_PUBLIC_KEY};
  FAKE_HSM_RETURN_IF_ERROR(Store(session, key, public_template, public_key));
  key.key_class = CKO_PRIVATE_KEY;
  const CK_RV code = Store(session, key, private_template, private_key);
  if (code != CKR_OK) {
    Backend().C_DestroyObject(session, *public_key);
    ForgetPostQuantumKey(*public_key);
  }
  return code;
}

void ForgetPostQuantumKey(CK_OBJECT_HANDLE handle) {
  const std::lock_guard lock(Keys().mutex);
  Keys().by_handle.erase(handle);
}

CK_RV MakeMlDsa(const CK_MECHANISM& mechanism, Use use, Key key,
                Transform& transform) {
  if (mechanism.ulParameterLen != 0) return CKR_MECHANISM_PARAM_INVALID;
  const bool signs = use == Use::kSign;
  KeyPair pair;
  FAKE_HSM_RETURN_IF_ERROR(FindPair(
      key.handle, kMlDsa, signs ? CKO_PRIVATE_KEY : CKO_PUBLIC_KEY, pair));
  transform = [=](ByteView message, Bytes& signature) {
    return signs ? Sign(pair, message, signature)
                 : Verify(pair, message, signature);
  };
  return CKR_OK;
}

CK_RV MlKemEncapsulate(CK_OBJECT_HANDLE public_key, Bytes& ciphertext,
                       Bytes& secret) {
  KeyPair pair;
  FAKE_HSM_RETURN_IF_ERROR(FindPair(public_key, kMlKem, CKO_PUBLIC_KEY, pair));
  const KeyContext context = NewContext(pair);
  size_t ciphertext_size = kRoom;
  size_t secret_size = kRoom;
  ciphertext.resize(kRoom);
  secret.resize(kRoom);
  if (EVP_PKEY_encapsulate_init(context.get(), nullptr) != 1 ||
      EVP_PKEY_encapsulate(context.get(), ciphertext.data(), &ciphertext_size,
                           secret.data(), &secret_size) != 1) {
    return CKR_FUNCTION_FAILED;
  }
  ciphertext.resize(ciphertext_size);
  secret.resize(secret_size);
  return CKR_OK;
}

CK_RV MlKemDecapsulate(CK_OBJECT_HANDLE private_key, ByteView ciphertext,
                       Bytes& secret) {
  KeyPair pair;
  FAKE_HSM_RETURN_IF_ERROR(
      FindPair(private_key, kMlKem, CKO_PRIVATE_KEY, pair));
  const KeyContext context = NewContext(pair);
  size_t size = kRoom;
  secret.resize(kRoom);
  if (EVP_PKEY_decapsulate_init(context.get(), nullptr) != 1 ||
      EVP_PKEY_decapsulate(context.get(), secret.data(), &size,
                           ciphertext.data(), ciphertext.size()) != 1) {
    return CKR_WRAPPED_KEY_INVALID;
  }
  secret.resize(size);
  return CKR_OK;
}

}  // namespace fake_hsm
