// RSA and ECDSA signatures over a digest; Ed25519 and ML-DSA over the message.

#include <openssl/ec.h>
#include <openssl/rsa.h>

#include <array>

#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/digest.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

// PKCS#11 gives r and s side by side; OpenSSL reads DER.
Bytes EcdsaToDer(ByteView raw) {
  const int half = static_cast<int>(raw.size() / 2);
  ECDSA_SIG* signature = ECDSA_SIG_new();
  ECDSA_SIG_set0(signature, BN_bin2bn(raw.data(), half, nullptr),
                 BN_bin2bn(raw.data() + half, half, nullptr));
  Bytes der(i2d_ECDSA_SIG(signature, nullptr));
  uint8_t* cursor = der.data();
  i2d_ECDSA_SIG(signature, &cursor);
  ECDSA_SIG_free(signature);
  return der;
}

class DigestSignature final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    raw_signature_ = recipe.raw_signature;
    ASSIGN_OR_RETURN(digester_, Digester::For(recipe.task));
    ASSIGN_OR_RETURN(verifier_, NewContext(recipe.key.pair, recipe.properties));
    OPENSSL_SET_UP(EVP_PKEY_verify_init, verifier_.get());
    RETURN_IF_ERROR(Configure(verifier_.get(), recipe.task));
    if (recipe.any_salt)
      OPENSSL_SET_UP(EVP_PKEY_CTX_set_rsa_pss_saltlen, verifier_.get(),
                     RSA_PSS_SALTLEN_AUTO);
    if (!recipe.key.has_private) return absl::OkStatus();
    ASSIGN_OR_RETURN(signer_, NewContext(recipe.key.pair, recipe.properties));
    OPENSSL_SET_UP(EVP_PKEY_sign_init, signer_.get());
    return Configure(signer_.get(), recipe.task);
  }

  Outcome Produce(ByteView input, Message& output) override {
    RETURN_IF_FAILED(digester_.Hash(input, digest_.data()));
    output.size = output.storage.size();
    return OPENSSL_CALL(EVP_PKEY_sign, signer_.get(), output.storage.data(),
                        &output.size, digest_.data(), digester_.size());
  }

  Outcome Consume(ByteView input, const Message& message) override {
    RETURN_IF_FAILED(digester_.Hash(input, digest_.data()));
    return raw_signature_ ? VerifyDigest(EcdsaToDer(message.bytes()))
                          : VerifyDigest(message.bytes());
  }

 private:
  absl::Status Configure(EVP_PKEY_CTX* context, const Task& task) const {
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_signature_md, context,
                   digester_.algorithm());
    if (task.algorithm != "rsa-pss") return absl::OkStatus();
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_rsa_padding, context,
                   RSA_PKCS1_PSS_PADDING);
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_rsa_pss_saltlen, context,
                   RSA_PSS_SALTLEN_DIGEST);
    return absl::OkStatus();
  }

  Outcome VerifyDigest(ByteView signature) {
    return OPENSSL_CALL(EVP_PKEY_verify, verifier_.get(), signature.data(),
                        signature.size(), digest_.data(), digester_.size());
  }

  Digester digester_;
  std::array<uint8_t, EVP_MAX_MD_SIZE> digest_{};
  Owned<EVP_PKEY_CTX> signer_;
  Owned<EVP_PKEY_CTX> verifier_;
  bool raw_signature_ = false;
};

class MessageSignature final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    const Owned<EVP_PKEY> key(EVP_PKEY_dup(recipe.key.pair.get()));
    OPENSSL_SET_UP(EVP_DigestVerifyInit_ex, verifier_.get(), nullptr, nullptr,
                   nullptr, Query(recipe.properties), key.get(), nullptr);
    if (!recipe.key.has_private) return absl::OkStatus();
    OPENSSL_SET_UP(EVP_DigestSignInit_ex, signer_.get(), nullptr, nullptr,
                   nullptr, Query(recipe.properties), key.get(), nullptr);
    return absl::OkStatus();
  }

  // Each message needs an Init; one without a key keeps what was fetched.
  Outcome Produce(ByteView input, Message& output) override {
    output.size = output.storage.size();
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_DigestSignInit, signer_.get(), nullptr,
                                  nullptr, nullptr, nullptr));
    return OPENSSL_CALL(EVP_DigestSign, signer_.get(), output.storage.data(),
                        &output.size, input.data(), input.size());
  }

  Outcome Consume(ByteView input, const Message& message) override {
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_DigestVerifyInit, verifier_.get(),
                                  nullptr, nullptr, nullptr, nullptr));
    return OPENSSL_CALL(EVP_DigestVerify, verifier_.get(),
                        message.bytes().data(), message.size, input.data(),
                        input.size());
  }

 private:
  Owned<EVP_MD_CTX> signer_{EVP_MD_CTX_new()};
  Owned<EVP_MD_CTX> verifier_{EVP_MD_CTX_new()};
};

}  // namespace

const Implementation kDigestSignatures = {.key_kind = KeyKind::kPair,
                                          .make = &Make<DigestSignature>};
const Implementation kMessageSignatures = {.key_kind = KeyKind::kPair,
                                           .make = &Make<MessageSignature>};

}  // namespace p11bench::openssl
