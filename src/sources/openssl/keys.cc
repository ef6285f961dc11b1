#include "src/sources/openssl/keys.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/provider.h>
#include <openssl/rsa.h>
#include <openssl/x509.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/hex.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"

namespace p11bench::openssl {
namespace {

bool IsCurve(const std::string& parameter_set) {
  return absl::StartsWith(parameter_set, "P-");
}

std::string KeyType(const Task& task) {
  const std::string& set = task.parameter_set;
  return set.empty() ? "RSA" : IsCurve(set) ? "EC" : set;
}

Bytes DerOf(const SharedKey& key, int (*encode)(const EVP_PKEY*, uint8_t**)) {
  Bytes der(std::max(0, encode(key.get(), nullptr)));
  uint8_t* cursor = der.data();
  encode(key.get(), &cursor);
  return der;
}

// Takes over `builder`.
SharedKey PublicKeyFrom(const char* type, OSSL_PARAM_BLD* builder) {
  OSSL_PARAM* parameters = OSSL_PARAM_BLD_to_param(builder);
  const Owned<EVP_PKEY_CTX> context(
      EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr));
  EVP_PKEY* key = nullptr;
  if (context != nullptr && EVP_PKEY_fromdata_init(context.get()) > 0) {
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters);
  }
  OSSL_PARAM_free(parameters);
  OSSL_PARAM_BLD_free(builder);
  ERR_clear_error();
  return key == nullptr ? nullptr : Share(key);
}

}  // namespace

bool IsForeign(const OSSL_PROVIDER* provider) {
  return !Lists({"base", "default", "fips", "legacy", "null"},
                OSSL_PROVIDER_get0_name(provider));
}

std::string ForeignKeyMaker(const Task& task, const std::string& properties) {
  EVP_KEYMGMT* maker =
      EVP_KEYMGMT_fetch(nullptr, KeyType(task).c_str(), Query(properties));
  const OSSL_PROVIDER* provider =
      maker != nullptr ? EVP_KEYMGMT_get0_provider(maker) : nullptr;
  std::string name = provider != nullptr && IsForeign(provider)
                         ? OSSL_PROVIDER_get0_name(provider)
                         : "";
  EVP_KEYMGMT_free(maker);
  ERR_clear_error();
  return name;
}

std::string OwnProperties(const Task& task) {
  return ForeignKeyMaker(task, "").empty() ? "" : "provider=default";
}

absl::StatusOr<Owned<EVP_PKEY_CTX>> NewGenerator(
    const Task& task, const std::string& properties) {
  const std::string& set = task.parameter_set;
  const std::string type = KeyType(task);
  Owned<EVP_PKEY_CTX> context(
      EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), Query(properties)));
  if (context == nullptr) {
    const absl::Status lacking = Lacks(type);
    const bool too_old =
        absl::StartsWith(type, "ML-") && OpenSSL_version_num() < 0x30500000;
    return too_old ? Unsupported("it needs OpenSSL 3.5 or later, and this is ",
                                 OpenSSL_version(OPENSSL_VERSION_STRING))
                   : lacking;
  }
  OPENSSL_SET_UP(EVP_PKEY_keygen_init, context.get());
  if (set.empty())
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_rsa_keygen_bits, context.get(),
                   task.key_bits);
  if (IsCurve(set))
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_group_name, context.get(), set.c_str());
  return context;
}

absl::StatusOr<SharedKey> GeneratePair(const Task& task,
                                       const std::string& properties) {
  ASSIGN_OR_RETURN(const Owned<EVP_PKEY_CTX> generator,
                   NewGenerator(task, properties));
  EVP_PKEY* key = nullptr;
  OPENSSL_SET_UP(EVP_PKEY_generate, generator.get(), &key);
  return Share(key);
}

absl::StatusOr<SharedKey> GenerateOpeningPair(const Task& task) {
  ASSIGN_OR_RETURN(const Owned<EVP_PKEY_CTX> generator,
                   NewGenerator(task, OwnProperties(task)));
  // FIPS allows only two.
  if (task.parameter_set.empty() &&
      EVP_default_properties_is_fips_enabled(nullptr) == 0)
    EVP_PKEY_CTX_set_rsa_keygen_primes(generator.get(),
                                       task.key_bits < 4096 ? 3 : 4);
  EVP_PKEY* key = nullptr;
  OPENSSL_SET_UP(EVP_PKEY_generate, generator.get(), &key);
  return Share(key);
}

absl::StatusOr<Owned<EVP_PKEY_CTX>> NewContext(const SharedKey& key,
                                               const std::string& properties) {
  // A provider whose keys cannot be copied still gets the original.
  const Owned<EVP_PKEY> copy(EVP_PKEY_dup(key.get()));
  Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new_from_pkey(
      nullptr, copy != nullptr ? copy.get() : key.get(), Query(properties)));
  if (context == nullptr) return Lacks("EVP_PKEY_CTX_new_from_pkey");
  return context;
}

SharedKey RsaPublicKey(ByteView modulus, ByteView exponent) {
  const Owned<BIGNUM> n(
      BN_bin2bn(modulus.data(), static_cast<int>(modulus.size()), nullptr));
  const Owned<BIGNUM> e(
      BN_bin2bn(exponent.data(), static_cast<int>(exponent.size()), nullptr));
  if (BN_is_odd(n.get()) == 0 || BN_is_odd(e.get()) == 0) return nullptr;
  OSSL_PARAM_BLD* builder = OSSL_PARAM_BLD_new();
  OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, n.get());
  OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, e.get());
  return PublicKeyFrom("RSA", builder);
}

SharedKey PublicKeyOfSet(const std::string& parameter_set, ByteView encoded) {
  OSSL_PARAM_BLD* builder = OSSL_PARAM_BLD_new();
  if (IsCurve(parameter_set))
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME,
                                    parameter_set.c_str(), 0);
  OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY,
                                   encoded.data(), encoded.size());
  return PublicKeyFrom(IsCurve(parameter_set) ? "EC" : parameter_set.c_str(),
                       builder);
}

Bytes RsaNumber(const SharedKey& key, const char* name) {
  BIGNUM* raw = nullptr;
  if (EVP_PKEY_get_bn_param(key.get(), name, &raw) <= 0) return {};
  const Owned<BIGNUM> number(raw);
  Bytes bytes(BN_num_bytes(number.get()));
  BN_bn2bin(number.get(), bytes.data());
  return bytes;
}

Bytes EncodedPublicKey(const SharedKey& key) {
  const char* name = EVP_PKEY_is_a(key.get(), "EC") != 0
                         ? OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY
                         : OSSL_PKEY_PARAM_PUB_KEY;
  Bytes bytes(4096);
  size_t size = 0;
  EVP_PKEY_get_octet_string_param(key.get(), name, bytes.data(), bytes.size(),
                                  &size);
  bytes.resize(size);
  return bytes;
}

SharedKey DecodeKey(ByteView encoded, const char* type) {
  EVP_PKEY* key = nullptr;
  OSSL_DECODER_CTX* decoder = OSSL_DECODER_CTX_new_for_pkey(
      &key, nullptr, nullptr, type, 0, nullptr, nullptr);
  const uint8_t* data = encoded.data();
  size_t size = encoded.size();
  if (size > 0) OSSL_DECODER_from_data(decoder, &data, &size);
  OSSL_DECODER_CTX_free(decoder);
  ERR_clear_error();
  return key == nullptr ? nullptr : Share(key);
}

Bytes EncodeKey(const Key& key) {
  return DerOf(key.pair, key.has_private ? &i2d_PrivateKey : &i2d_PUBKEY);
}

StoredKey WithKnownKey(StoredKey stored, const std::optional<Key>& known) {
  if (!known) return stored;
  stored.secret = absl::BytesToHexString(AsText(known->secret));
  if (known->pair != nullptr)
    stored.pair = absl::BytesToHexString(AsText(EncodeKey(*known)));
  stored.has_private = known->has_private;
  return stored;
}

std::optional<Key> KnownKeyOf(const StoredKey& stored) {
  const std::string secret = FromHex(stored.secret);
  const Key key{.secret = {secret.begin(), secret.end()},
                .pair = stored.pair.empty()
                            ? nullptr
                            : DecodeKey(AsBytes(FromHex(stored.pair))),
                .has_private = stored.has_private};
  return secret.empty() && key.pair == nullptr ? std::nullopt
                                               : std::optional(key);
}

Bytes Pkcs1PublicKey(const SharedKey& key) {
  return DerOf(key, &i2d_PublicKey);
}

absl::StatusOr<Bytes> SharedSecret(const SharedKey& own,
                                   const SharedKey& peer) {
  ASSIGN_OR_RETURN(const Owned<EVP_PKEY_CTX> context, NewContext(own, ""));
  Bytes secret(128);
  size_t size = secret.size();
  OPENSSL_SET_UP(EVP_PKEY_derive_init, context.get());
  OPENSSL_SET_UP(EVP_PKEY_derive_set_peer, context.get(), peer.get());
  OPENSSL_SET_UP(EVP_PKEY_derive, context.get(), secret.data(), &size);
  secret.resize(size);
  return secret;
}

}  // namespace p11bench::openssl
