// RSA-OAEP, PKCS#1 v1.5 encryption, and RSA-AES key wrap.

#include <openssl/rand.h>
#include <openssl/rsa.h>

#include <array>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class RsaCipher : public Cipher<OpensslPrimitive> {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    modulus_bytes_ = EVP_PKEY_get_size(recipe.key.pair.get());
    ASSIGN_OR_RETURN(encryptor_,
                     NewContext(recipe.key.pair, recipe.properties));
    OPENSSL_SET_UP(EVP_PKEY_encrypt_init, encryptor_.get());
    RETURN_IF_ERROR(SetPadding(encryptor_.get(), recipe.task.oaep_hash));
    if (!recipe.key.has_private) return absl::OkStatus();
    ASSIGN_OR_RETURN(decryptor_,
                     NewContext(recipe.key.pair, recipe.properties));
    OPENSSL_SET_UP(EVP_PKEY_decrypt_init, decryptor_.get());
    return SetPadding(decryptor_.get(), recipe.task.oaep_hash);
  }

  Outcome Produce(ByteView input, Message& output) override {
    output.size = output.storage.size();
    return OPENSSL_CALL(EVP_PKEY_encrypt, encryptor_.get(),
                        output.storage.data(), &output.size, input.data(),
                        input.size());
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    return Decrypt(message.bytes());
  }

 protected:
  Outcome Decrypt(ByteView ciphertext) {
    opened_size_ = opened_.size();
    return OPENSSL_CALL(EVP_PKEY_decrypt, decryptor_.get(), opened_.data(),
                        &opened_size_, ciphertext.data(), ciphertext.size());
  }

  size_t modulus_bytes_ = 0;

 private:
  static absl::Status SetPadding(EVP_PKEY_CTX* context,
                                 const std::string& hash) {
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_rsa_padding, context,
                   hash.empty() ? RSA_PKCS1_PADDING : RSA_PKCS1_OAEP_PADDING);
    if (hash.empty()) return absl::OkStatus();
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_rsa_oaep_md_name, context, hash.c_str(),
                   nullptr);
    OPENSSL_SET_UP(EVP_PKEY_CTX_set_rsa_mgf1_md_name, context, hash.c_str(),
                   nullptr);
    return absl::OkStatus();
  }

  Owned<EVP_PKEY_CTX> encryptor_;
  Owned<EVP_PKEY_CTX> decryptor_;
};

// OAEP of a fresh AES-256 key, then RFC 5649 of the payload under it.
class RsaAesWrap final : public RsaCipher {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    ASSIGN_OR_RETURN(wrapper_, NewCipher("AES-256-WRAP-PAD", nullptr,
                                         /*encrypt=*/true, recipe.properties));
    return RsaCipher::SetUp(recipe);
  }

  Outcome Produce(ByteView input, Message& output) override {
    std::array<uint8_t, kKeyBytes> key;
    RETURN_IF_FAILED(OPENSSL_CALL(RAND_priv_bytes, key.data(), key.size()));
    RETURN_IF_FAILED(RsaCipher::Produce(key, output));
    int written = 0;
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_EncryptInit_ex2, wrapper_.get(), nullptr,
                                  key.data(), nullptr, nullptr));
    RETURN_IF_FAILED(OPENSSL_CALL(
        EVP_EncryptUpdate, wrapper_.get(), output.storage.data() + output.size,
        &written, input.data(), static_cast<int>(input.size())));
    output.size += written;
    return {};
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    if (message.size <= modulus_bytes_ ||
        message.size - modulus_bytes_ > opened_.size())
      return Outcome::Wrong("a wrapped key has the wrong length");
    RETURN_IF_FAILED(Decrypt(message.bytes().first(modulus_bytes_)));
    if (opened_size_ != kKeyBytes)
      return Outcome::Wrong("the wrapping key is not AES-256");
    const ByteView wrapped = message.bytes().subspan(modulus_bytes_);
    int written = 0;
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_DecryptInit_ex2, wrapper_.get(), nullptr,
                                  opened_.data(), nullptr, nullptr));
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_DecryptUpdate, wrapper_.get(),
                                  opened_.data(), &written, wrapped.data(),
                                  static_cast<int>(wrapped.size())));
    opened_size_ = written;
    return {};
  }

 private:
  static constexpr size_t kKeyBytes = 32;
  Owned<EVP_CIPHER_CTX> wrapper_;
};

absl::Status FitsWrap(const Task& task) {
  const bool wraps = task.operation == "wrap" || task.operation == "unwrap";
  return wraps && task.payload_bytes == 0
             ? Unsupported("a key to wrap has at least 1 byte")
             : absl::OkStatus();
}

absl::Status FitsModulus(const Task& task) {
  const int padding =
      task.oaep_hash.empty()
          ? 11
          : 2 * EVP_MD_get_size(EVP_get_digestbyname(task.oaep_hash.c_str())) +
                2;
  const int most = task.key_bits / 8 - padding;
  if (task.payload_bytes <= most) return FitsWrap(task);
  return Unsupported("a ", task.key_bits, "-bit key takes at most ", most,
                     " bytes with this padding");
}

}  // namespace

const Implementation kRsaCipher = {
    .key_kind = KeyKind::kPair, .make = &Make<RsaCipher>, .fits = &FitsModulus};
const Implementation kOaepWrap = {.key_kind = KeyKind::kPair,
                                  .make = &Make<RsaCipher>,
                                  .fits = &FitsModulus,
                                  .answers = "rsa-oaep"};
const Implementation kRsaAesWrap = {.key_kind = KeyKind::kPair,
                                    .make = &Make<RsaAesWrap>,
                                    .fits = &FitsWrap,
                                    .variant_wrap = "composed"};

}  // namespace p11bench::openssl
