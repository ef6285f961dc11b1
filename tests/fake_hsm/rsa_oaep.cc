#include "tests/fake_hsm/rsa_oaep.h"

// OpenSSL 3 has no other way to pad for a key that it cannot see.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/evp.h>
#include <openssl/rsa.h>

#include "tests/fake_hsm/aes_wrap.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

struct Hash {
  CK_MECHANISM_TYPE mechanism;
  CK_RSA_PKCS_MGF_TYPE mgf;
  const EVP_MD* (*digest)();
};

constexpr Hash kHashes[] = {
    {CKM_SHA_1, CKG_MGF1_SHA1, EVP_sha1},
    {CKM_SHA224, CKG_MGF1_SHA224, EVP_sha224},
    {CKM_SHA256, CKG_MGF1_SHA256, EVP_sha256},
    {CKM_SHA384, CKG_MGF1_SHA384, EVP_sha384},
    {CKM_SHA512, CKG_MGF1_SHA512, EVP_sha512},
};

// Null unless MGF1 uses the same hash and there is no label.
const EVP_MD* DigestOf(const CK_RSA_PKCS_OAEP_PARAMS* parameters) {
  if (parameters == nullptr || parameters->source != CKZ_DATA_SPECIFIED ||
      parameters->ulSourceDataLen != 0)
    return nullptr;
  for (const Hash& hash : kHashes) {
    if (hash.mechanism == parameters->hashAlg && hash.mgf == parameters->mgf)
      return hash.digest();
  }
  return nullptr;
}

size_t ModulusSize(Key key) { return ReadBytes(key, CKA_MODULUS).size(); }

CK_RV RawRsa(Key key, Direction direction, ByteView input, Bytes& output) {
  const CipherKey cipher_key(key, direction);
  return RunCipher(cipher_key.get(), direction, {CKM_RSA_X_509, nullptr, 0},
                   input, output);
}

CK_RV OaepEncrypt(Key key, const EVP_MD* digest, ByteView input,
                  Bytes& output) {
  Bytes padded(ModulusSize(key));
  if (RSA_padding_add_PKCS1_OAEP_mgf1(
          padded.data(), static_cast<int>(padded.size()), input.data(),
          static_cast<int>(input.size()), nullptr, 0, digest, digest) != 1) {
    return CKR_DATA_LEN_RANGE;
  }
  return RawRsa(key, Direction::kEncrypt, padded, output);
}

CK_RV OaepDecrypt(Key key, const EVP_MD* digest, ByteView input,
                  Bytes& output) {
  if (input.size() != ModulusSize(key)) return CKR_ENCRYPTED_DATA_LEN_RANGE;
  Bytes padded;
  FAKE_HSM_RETURN_IF_ERROR(RawRsa(key, Direction::kDecrypt, input, padded));
  output.resize(input.size());
  const int modulus_size = static_cast<int>(input.size());
  const int size = RSA_padding_check_PKCS1_OAEP_mgf1(
      output.data(), modulus_size, padded.data(),
      static_cast<int>(padded.size()), modulus_size, nullptr, 0, digest,
      digest);
  if (size < 0) return CKR_ENCRYPTED_DATA_INVALID;
  output.resize(size);
  return CKR_OK;
}

CK_RV Rfc5649(CK_SESSION_HANDLE session, ByteView aes_key, Direction direction,
              ByteView input, Bytes& output) {
  const CK_OBJECT_CLASS key_class = CKO_SECRET_KEY;
  const CK_KEY_TYPE key_type = CKK_AES;
  Key key = {session, CK_INVALID_HANDLE};
  FAKE_HSM_RETURN_IF_ERROR(ImportSecret(
      session,
      {Attribute(CKA_CLASS, key_class), Attribute(CKA_KEY_TYPE, key_type),
       Attribute(CKA_PRIVATE, kFalse)},
      aes_key, &key.handle));
  const CK_RV code =
      MakeAesWrap(AesWrap::kRfc5649, direction, key)(input, output);
  Backend().C_DestroyObject(session, key.handle);
  return code;
}

CK_RV RsaAesEncrypt(Key key, const EVP_MD* digest, size_t aes_key_size,
                    ByteView input, Bytes& output) {
  const Bytes aes_key = RandomBytes(aes_key_size);
  Bytes wrapped;
  FAKE_HSM_RETURN_IF_ERROR(OaepEncrypt(key, digest, aes_key, output));
  FAKE_HSM_RETURN_IF_ERROR(
      Rfc5649(key.session, aes_key, Direction::kEncrypt, input, wrapped));
  output.insert(output.end(), wrapped.begin(), wrapped.end());
  return CKR_OK;
}

CK_RV RsaAesDecrypt(Key key, const EVP_MD* digest, ByteView input,
                    Bytes& output) {
  const size_t modulus_size = ModulusSize(key);
  if (input.size() <= modulus_size) return CKR_ENCRYPTED_DATA_LEN_RANGE;
  Bytes aes_key;
  FAKE_HSM_RETURN_IF_ERROR(
      OaepDecrypt(key, digest, input.first(modulus_size), aes_key));
  return Rfc5649(key.session, aes_key, Direction::kDecrypt,
                 input.subspan(modulus_size), output);
}

}  // namespace

CK_RV MakeRsaOaep(const CK_MECHANISM& mechanism, Direction direction, Key key,
                  Transform& transform) {
  const auto* parameters = ParametersOf<CK_RSA_PKCS_OAEP_PARAMS>(mechanism);
  const EVP_MD* digest = DigestOf(parameters);
  if (digest == nullptr ||
      !GetSettings().oaep_hashes.contains(parameters->hashAlg))
    return CKR_MECHANISM_PARAM_INVALID;
  transform = [=](ByteView input, Bytes& output) {
    return direction == Direction::kEncrypt
               ? OaepEncrypt(key, digest, input, output)
               : OaepDecrypt(key, digest, input, output);
  };
  return CKR_OK;
}

CK_RV MakeRsaAesWrap(const CK_MECHANISM& mechanism, Direction direction,
                     Key key, Transform& transform) {
  const auto* parameters = ParametersOf<RsaAesKeyWrapParameters>(mechanism);
  const EVP_MD* digest =
      parameters == nullptr ? nullptr : DigestOf(parameters->oaep);
  if (digest == nullptr) return CKR_MECHANISM_PARAM_INVALID;
  const CK_ULONG bits = parameters->aes_key_bits;
  if (bits != 128 && bits != 192 && bits != 256)
    return CKR_MECHANISM_PARAM_INVALID;
  if (GetSettings().rsa_aes_wrap == RsaAesWrap::kIgnoresHash)
    digest = EVP_sha1();
  transform = [=](ByteView input, Bytes& output) {
    return direction == Direction::kEncrypt
               ? RsaAesEncrypt(key, digest, bits / 8, input, output)
               : RsaAesDecrypt(key, digest, input, output);
  };
  return CKR_OK;
}

}  // namespace fake_hsm
