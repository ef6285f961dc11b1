// Block ciphers and AES-GCM in several updates.

#include <functional>
#include <memory>
#include <span>

#include "src/base/status_macros.h"
#include "src/crypto/chunker.h"
#include "src/sources/openssl/aes_gcm.h"
#include "src/sources/openssl/algorithms.h"

namespace p11bench::openssl {
namespace {

class ChunkedCipher : public Cipher<OpensslPrimitive> {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    chunker_ = Chunker(recipe.task, recipe.sums_all);
    aad_ = recipe.aad;
    is_gcm_ = recipe.task.algorithm == "aes-gcm";
    for (const bool encrypt : {true, false}) {
      Owned<EVP_CIPHER_CTX>& context = encrypt ? encryptor_ : decryptor_;
      ASSIGN_OR_RETURN(
          context, NewCipher(CipherName(recipe.task), recipe.key.secret.data(),
                             encrypt, recipe.properties));
      iv_bytes_ = is_gcm_ ? recipe.iv_bytes
                          : EVP_CIPHER_CTX_get_iv_length(context.get());
      if (is_gcm_)
        OPENSSL_SET_UP(EVP_CIPHER_CTX_ctrl, context.get(),
                       EVP_CTRL_AEAD_SET_IVLEN, static_cast<int>(iv_bytes_),
                       nullptr);
    }
    return absl::OkStatus();
  }

  Outcome Produce(ByteView input, Message& output) override {
    ChooseIv(output);
    return Encrypt(input, output);
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    if (message.size < tag_bytes() || message.size > opened_.size())
      return Outcome::Wrong("a ciphertext has the wrong length");
    EVP_CIPHER_CTX* context = decryptor_.get();
    RETURN_IF_FAILED(Begin(context, message));
    if (is_gcm_)
      RETURN_IF_FAILED(OPENSSL_CALL(
          EVP_CIPHER_CTX_ctrl, context, EVP_CTRL_AEAD_SET_TAG, Gcm::kTagBytes,
          const_cast<uint8_t*>(message.bytes().last(Gcm::kTagBytes).data())));
    return chunker_.Pump(message.bytes().first(message.size - tag_bytes()),
                         opened_, opened_size_,
                         std::bind_front(&Update, context),
                         std::bind_front(&End, context, 0));
  }

 protected:
  size_t tag_bytes() const { return is_gcm_ ? Gcm::kTagBytes : 0; }

  void ChooseIv(Message& output) {
    if (is_gcm_) ivs_.Next(output.iv);
    output.iv_size = iv_bytes_;
  }

  Outcome Begin(EVP_CIPHER_CTX* context, const Message& message) const {
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_CipherInit_ex2, context, nullptr, nullptr,
                                  iv_bytes_ > 0 ? message.iv.data() : nullptr,
                                  -1, nullptr));
    size_t ignored = 0;
    return aad_->empty() ? Outcome{} : Update(context, *aad_, {}, ignored);
  }

  static Outcome Update(EVP_CIPHER_CTX* context, ByteView in,
                        std::span<uint8_t> out, size_t& size) {
    int written = 0;
    const Outcome updated =
        OPENSSL_CALL(EVP_CipherUpdate, context, out.data(), &written, in.data(),
                     static_cast<int>(in.size()));
    size = written;
    return updated;
  }

  // With no padding, only a tag can follow.
  static Outcome End(EVP_CIPHER_CTX* context, size_t tag_bytes,
                     std::span<uint8_t> out, size_t& size) {
    int written = 0;
    RETURN_IF_FAILED(
        OPENSSL_CALL(EVP_CipherFinal_ex, context, out.data(), &written));
    size = tag_bytes;
    return tag_bytes == 0 ? Outcome{}
                          : OPENSSL_CALL(EVP_CIPHER_CTX_ctrl, context,
                                         EVP_CTRL_AEAD_GET_TAG, Gcm::kTagBytes,
                                         out.data());
  }

  Outcome Encrypt(ByteView input, Message& output) {
    EVP_CIPHER_CTX* context = encryptor_.get();
    RETURN_IF_FAILED(Begin(context, output));
    return chunker_.Pump(input, output.storage, output.size,
                         std::bind_front(&Update, context),
                         std::bind_front(&End, context, tag_bytes()));
  }

  Chunker chunker_;
  Owned<EVP_CIPHER_CTX> encryptor_, decryptor_;

 private:
  std::shared_ptr<const Bytes> aad_;
  bool is_gcm_ = false;
  size_t iv_bytes_ = 0;
  IvCounter ivs_;
};

// No ciphertext is kept to decrypt, so a message is checked by encrypting
// again.
class StreamEncryptor final : public ChunkedCipher {
 public:
  Outcome Produce(ByteView input, Message& output) override {
    ChooseIv(output);
    return Stream(input, output);
  }

  Outcome Consume(ByteView input, const Message& message) override {
    Message again = message;
    again.offset = 0;
    RETURN_IF_FAILED(Stream(input, again));
    return again.secret == message.secret &&
                   SameBytes(again.bytes(), message.bytes())
               ? Outcome{}
               : Outcome::Wrong(kWrongStream);
  }

  Outcome Confirm(ByteView /*input*/, const Message& /*message*/) override {
    return {};
  }

 private:
  Outcome Stream(ByteView input, Message& output) {
    chunker_.Repeat(input);
    RETURN_IF_FAILED(Encrypt({}, output));
    output.secret = chunker_.sum();
    return {};
  }
};

// The repeated input is the ciphertext. Its message has the plaintext's sum,
// and the tag that encrypting the plaintext gives.
class StreamDecryptor final : public ChunkedCipher {
 public:
  Outcome Produce(ByteView input, Message& output) override {
    ChooseIv(output);
    RETURN_IF_FAILED(Begin(decryptor_.get(), output));
    RETURN_IF_FAILED(Begin(encryptor_.get(), output));
    Bytes ciphertext(input.size() + EVP_MAX_BLOCK_LENGTH * size_t{2});
    chunker_.Repeat(input);
    RETURN_IF_FAILED(chunker_.Pump(
        {}, output.storage, output.size,
        [&](ByteView chunk, std::span<uint8_t> out, size_t& size) {
          RETURN_IF_FAILED(Update(decryptor_.get(), chunk, out, size));
          size_t ignored = 0;
          return tag_bytes() > 0 ? Update(encryptor_.get(), out.first(size),
                                          ciphertext, ignored)
                                 : Outcome{};
        },
        std::bind_front(&End, encryptor_.get(), tag_bytes())));
    output.secret = chunker_.sum();
    return {};
  }

  Outcome Consume(ByteView input, const Message& message) override {
    chunker_.Repeat(input);
    return ChunkedCipher::Consume(input, message);
  }

  Outcome Confirm(ByteView /*input*/, const Message& message) override {
    return chunker_.sum() == message.secret ? Outcome{}
                                            : Outcome::Wrong(kWrongStream);
  }
};

}  // namespace

MadePrimitive MakeChunkedCipher(const Recipe& recipe) {
  if (!recipe.task.is_streamed()) return Make<ChunkedCipher>(recipe);
  return recipe.task.Consumes() ? Make<StreamDecryptor>(recipe)
                                : Make<StreamEncryptor>(recipe);
}

}  // namespace p11bench::openssl
