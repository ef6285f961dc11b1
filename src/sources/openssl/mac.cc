// HMAC and AES-CMAC.

#include <openssl/core_names.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "src/base/status_macros.h"
#include "src/crypto/chunker.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class Mac final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    const bool cmac = recipe.task.algorithm == "aes-cmac";
    const char* name = cmac ? "CMAC" : "HMAC";
    const Owned<EVP_MAC> mac(
        EVP_MAC_fetch(nullptr, name, Query(recipe.properties)));
    if (mac == nullptr) return Lacks(name);
    context_.reset(EVP_MAC_CTX_new(mac.get()));
    chunker_ = Chunker(recipe.task);
    most_bytes_ = recipe.mac_bytes;
    std::string basis = cmac
                            ? absl::StrCat("AES-", recipe.task.key_bits, "-CBC")
                            : absl::StrCat("SHA", recipe.task.key_bits);
    const std::array parameters = {
        OSSL_PARAM_construct_utf8_string(
            cmac ? OSSL_MAC_PARAM_CIPHER : OSSL_MAC_PARAM_DIGEST, basis.data(),
            0),
        OSSL_PARAM_construct_end()};
    OPENSSL_SET_UP(EVP_MAC_init, context_.get(), recipe.key.secret.data(),
                   recipe.key.secret.size(), parameters.data());
    // Before 3.0.3, EVP_MAC_init with no key did not start a new MAC.
    if (OpenSSL_version_num() < 0x30000030) key_ = recipe.key.secret;
    return absl::OkStatus();
  }

  Outcome Produce(ByteView input, Message& output) override {
    return Compute(input, output.storage.data(), output.size);
  }

  Outcome Consume(ByteView input, const Message& message) override {
    std::array<uint8_t, EVP_MAX_MD_SIZE> expected;
    size_t size = 0;
    RETURN_IF_FAILED(Compute(input, expected.data(), size));
    if (size != message.size ||
        CRYPTO_memcmp(expected.data(), message.bytes().data(), size) != 0)
      return Outcome::Wrong("a MAC does not match");
    return {};
  }

 private:
  Outcome Compute(ByteView input, uint8_t* out, size_t& size) {
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_MAC_init, context_.get(),
                                  key_.empty() ? nullptr : key_.data(),
                                  key_.size(), nullptr));
    RETURN_IF_FAILED(chunker_.Feed(input, [this](ByteView chunk) {
      return OPENSSL_CALL(EVP_MAC_update, context_.get(), chunk.data(),
                          chunk.size());
    }));
    const Outcome made = OPENSSL_CALL(EVP_MAC_final, context_.get(), out, &size,
                                      EVP_MAX_MD_SIZE);
    size = std::min(size, most_bytes_);
    return made;
  }

  Owned<EVP_MAC_CTX> context_;
  Bytes key_;
  size_t most_bytes_ = 0;
  Chunker chunker_;
};

}  // namespace

const Implementation kMac = {.key_kind = KeyKind::kSecret, .make = &Make<Mac>};

}  // namespace p11bench::openssl
