#include <openssl/x509.h>

#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class PairGenerator final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    bits_ = recipe.task.key_bits;
    ASSIGN_OR_RETURN(generator_, NewGenerator(recipe.task, recipe.properties));
    return absl::OkStatus();
  }

  Outcome Produce(ByteView /*input*/, Message& /*output*/) override {
    EVP_PKEY* key = nullptr;
    const Outcome generated =
        OPENSSL_CALL(EVP_PKEY_generate, generator_.get(), &key);
    key_.reset(key);
    return generated;
  }

  // The public key is the message, so that a repeated key shows.
  Outcome Settle(Message& output) override {
    if (EVP_PKEY_get_bits(key_.get()) != bits_)
      return Outcome::Wrong("a new key has the wrong size");
    uint8_t* cursor = output.storage.data();
    RETURN_IF_FAILED(OPENSSL_CALL(i2d_PublicKey, key_.get(), &cursor));
    output.size = cursor - output.storage.data();
    return {};
  }

  Outcome Release() override {
    key_.reset();
    return {};
  }

 private:
  Owned<EVP_PKEY_CTX> generator_;
  Owned<EVP_PKEY> key_;
  int bits_ = 0;
};

}  // namespace

const Implementation kKeygen = {.make = &Make<PairGenerator>, .settles = true};

}  // namespace p11bench::openssl
