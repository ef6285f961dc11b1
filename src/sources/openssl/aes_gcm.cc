#include "src/sources/openssl/aes_gcm.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class AesGcm final : public Cipher<OpensslPrimitive> {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    aad_owner_ = recipe.aad;
    aad_ = *aad_owner_;
    iv_bytes_ = recipe.iv_bytes;
    ASSIGN_OR_RETURN(
        gcm_, Gcm::Create(recipe.key.secret, iv_bytes_, recipe.properties));
    return absl::OkStatus();
  }

  Outcome Produce(ByteView input, Message& output) override {
    ivs_.Next(output.iv);
    output.iv_size = iv_bytes_;
    output.size = input.size() + Gcm::kTagBytes;
    return gcm_.Seal(output.iv.data(), aad_, input, output.storage.data());
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    if (message.size < Gcm::kTagBytes || message.size > opened_.size())
      return Outcome::Wrong("a ciphertext has the wrong length");
    opened_size_ = message.size - Gcm::kTagBytes;
    return gcm_.Open(message.iv.data(), aad_, message.bytes(), opened_.data());
  }

 private:
  Gcm gcm_;
  IvCounter ivs_;
  size_t iv_bytes_ = 0;
  ByteView aad_;
  std::shared_ptr<const Bytes> aad_owner_;
};

}  // namespace

const Implementation kAesGcm = {
    .key_kind = KeyKind::kSecret, .make = [](const Recipe& recipe) {
      return recipe.task.chunk_bytes > 0 ? MakeChunkedCipher(recipe)
                                         : Make<AesGcm>(recipe);
    }};

absl::StatusOr<Gcm> Gcm::Create(ByteView key, size_t iv_bytes,
                                const std::string& properties) {
  Gcm gcm;
  ASSIGN_OR_RETURN(gcm.context_,
                   NewCipher(absl::StrCat("AES-", key.size() * 8, "-GCM"),
                             key.data(), /*encrypt=*/true, properties));
  OPENSSL_SET_UP(EVP_CIPHER_CTX_ctrl, gcm.context_.get(),
                 EVP_CTRL_AEAD_SET_IVLEN, static_cast<int>(iv_bytes), nullptr);
  return gcm;
}

Outcome Gcm::SetKey(ByteView key) {
  return OPENSSL_CALL(EVP_EncryptInit_ex2, context_.get(), nullptr, key.data(),
                      nullptr, nullptr);
}

Outcome Gcm::Seal(const uint8_t* iv, ByteView aad, ByteView plaintext,
                  uint8_t* out) {
  EVP_CIPHER_CTX* context = context_.get();
  int written = 0;
  RETURN_IF_FAILED(OPENSSL_CALL(EVP_EncryptInit_ex2, context, nullptr, nullptr,
                                iv, nullptr));
  if (!aad.empty())
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_EncryptUpdate, context, nullptr, &written,
                                  aad.data(), static_cast<int>(aad.size())));
  if (!plaintext.empty())
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_EncryptUpdate, context, out, &written,
                                  plaintext.data(),
                                  static_cast<int>(plaintext.size())));
  RETURN_IF_FAILED(OPENSSL_CALL(EVP_EncryptFinal_ex, context,
                                out + plaintext.size(), &written));
  tag_[0].data = out + plaintext.size();
  return OPENSSL_CALL(EVP_CIPHER_CTX_get_params, context, tag_.data());
}

Outcome Gcm::Open(const uint8_t* iv, ByteView aad, ByteView sealed,
                  uint8_t* out) {
  EVP_CIPHER_CTX* context = context_.get();
  const size_t size = sealed.size() - kTagBytes;
  int written = 0;
  tag_[0].data = const_cast<uint8_t*>(sealed.data() + size);
  RETURN_IF_FAILED(OPENSSL_CALL(EVP_DecryptInit_ex2, context, nullptr, nullptr,
                                iv, tag_.data()));
  if (!aad.empty())
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_DecryptUpdate, context, nullptr, &written,
                                  aad.data(), static_cast<int>(aad.size())));
  if (size > 0)
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_DecryptUpdate, context, out, &written,
                                  sealed.data(), static_cast<int>(size)));
  return OPENSSL_CALL(EVP_DecryptFinal_ex, context, out + size, &written);
}

}  // namespace p11bench::openssl
