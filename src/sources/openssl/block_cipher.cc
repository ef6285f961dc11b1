// AES-CBC, AES-CTR, AES-ECB, 3DES-CBC and the AES key wraps: one update on a
// keyed context.

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class BlockCipher final : public Cipher<OpensslPrimitive> {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    const std::string name = CipherName(recipe.task);
    ASSIGN_OR_RETURN(encryptor_,
                     NewCipher(name, recipe.key.secret.data(), /*encrypt=*/true,
                               recipe.properties));
    ASSIGN_OR_RETURN(
        decryptor_, NewCipher(name, recipe.key.secret.data(), /*encrypt=*/false,
                              recipe.properties));
    if (absl::EndsWith(recipe.task.algorithm, "cbc") ||
        recipe.task.algorithm == "aes-ctr")
      iv_bytes_ = EVP_CIPHER_CTX_get_iv_length(encryptor_.get());
    return absl::OkStatus();
  }

  Outcome Produce(ByteView input, Message& output) override {
    output.iv_size = iv_bytes_;
    return Apply(encryptor_.get(), output, input, output.storage.data(),
                 output.size);
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    return Apply(decryptor_.get(), message, message.bytes(), opened_.data(),
                 opened_size_);
  }

 private:
  Outcome Apply(EVP_CIPHER_CTX* context, const Message& message, ByteView in,
                uint8_t* out, size_t& size) const {
    int written = 0;
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_CipherInit_ex2, context, nullptr, nullptr,
                                  iv_bytes_ > 0 ? message.iv.data() : nullptr,
                                  -1, nullptr));
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_CipherUpdate, context, out, &written,
                                  in.data(), static_cast<int>(in.size())));
    size = written;
    return {};
  }

  Owned<EVP_CIPHER_CTX> encryptor_;
  Owned<EVP_CIPHER_CTX> decryptor_;
  size_t iv_bytes_ = 0;
};

absl::Status FitsBlocks(const Task& task) {
  const int unit =
      task.algorithm == "aes-kwp" || task.algorithm == "aes-ctr"   ? 1
      : task.algorithm == "aes-kw" || task.algorithm == "3des-cbc" ? 8
                                                                   : 16;
  const int least = task.algorithm == "aes-kw" ? 16 : unit;
  if (task.payload_bytes >= least && task.payload_bytes % unit == 0)
    return absl::OkStatus();
  return Unsupported(task.algorithm, " takes at least ", least,
                     " bytes, in multiples of ", unit);
}

}  // namespace

std::string CipherName(const Task& task) {
  if (task.algorithm == "3des-cbc") return "DES-EDE3-CBC";
  const std::string mode = task.algorithm == "aes-kw" ? "WRAP"
                           : task.algorithm == "aes-kwp"
                               ? "WRAP-PAD"
                               : task.algorithm.substr(sizeof("aes"));
  return absl::StrCat("AES-", task.key_bits, "-", mode);
}

const Implementation kBlockCiphers = {
    .key_kind = KeyKind::kSecret,
    .make =
        [](const Recipe& recipe) {
          return recipe.task.chunk_bytes > 0 ? MakeChunkedCipher(recipe)
                                             : Make<BlockCipher>(recipe);
        },
    .fits = &FitsBlocks};

}  // namespace p11bench::openssl
