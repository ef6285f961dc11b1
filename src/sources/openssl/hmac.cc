#include <openssl/core_names.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class Hmac final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    const Owned<EVP_MAC> mac(
        EVP_MAC_fetch(nullptr, "HMAC", Query(recipe.properties)));
    if (mac == nullptr) return Lacks("HMAC");
    context_.reset(EVP_MAC_CTX_new(mac.get()));
    std::string digest = absl::StrCat("SHA", recipe.task.key_bits);
    const std::array parameters = {OSSL_PARAM_construct_utf8_string(
                                       OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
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
    RETURN_IF_FAILED(OPENSSL_CALL(EVP_MAC_update, context_.get(), input.data(),
                                  input.size()));
    return OPENSSL_CALL(EVP_MAC_final, context_.get(), out, &size,
                        EVP_MAX_MD_SIZE);
  }

  Owned<EVP_MAC_CTX> context_;
  Bytes key_;
};

}  // namespace

const Implementation kHmac = {.key_kind = KeyKind::kSecret,
                              .make = &Make<Hmac>};

}  // namespace p11bench::openssl
