#include <array>

#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class MlKem final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    ASSIGN_OR_RETURN(encapsulator_,
                     NewContext(recipe.key.pair, recipe.properties));
    OPENSSL_SET_UP(EVP_PKEY_encapsulate_init, encapsulator_.get(), nullptr);
    if (!recipe.key.has_private) return absl::OkStatus();
    ASSIGN_OR_RETURN(decapsulator_,
                     NewContext(recipe.key.pair, recipe.properties));
    OPENSSL_SET_UP(EVP_PKEY_decapsulate_init, decapsulator_.get(), nullptr);
    return absl::OkStatus();
  }

  Outcome Produce(ByteView /*input*/, Message& output) override {
    output.size = output.storage.size();
    size_t secret_size = output.secret.bytes.size();
    output.secret.method = Fingerprint::Method::kValue;
    return OPENSSL_CALL(EVP_PKEY_encapsulate, encapsulator_.get(),
                        output.storage.data(), &output.size,
                        output.secret.bytes.data(), &secret_size);
  }

  Outcome Consume(ByteView /*input*/, const Message& message) override {
    size_t size = secret_.size();
    return OPENSSL_CALL(EVP_PKEY_decapsulate, decapsulator_.get(),
                        secret_.data(), &size, message.bytes().data(),
                        message.size);
  }

  Outcome Confirm(ByteView /*input*/, const Message& message) override {
    const bool same =
        Fingerprint::Of(message.secret.method, secret_) == message.secret;
    secret_ = {};
    return same
               ? Outcome{}
               : Outcome::Wrong(
                     "a decapsulated secret differs from the encapsulated one");
  }

 private:
  Owned<EVP_PKEY_CTX> encapsulator_;
  Owned<EVP_PKEY_CTX> decapsulator_;
  std::array<uint8_t, 32> secret_{};
};

}  // namespace

const Implementation kMlKem = {.key_kind = KeyKind::kPair,
                               .make = &Make<MlKem>};

}  // namespace p11bench::openssl
