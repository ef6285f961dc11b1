#include "src/base/status_macros.h"
#include "src/sources/openssl/algorithms.h"
#include "src/sources/openssl/implementation.h"

namespace p11bench::openssl {
namespace {

class Ecdh final : public OpensslPrimitive {
 public:
  absl::Status SetUp(const Recipe& recipe) {
    expected_ = recipe.key.secret;
    const Owned<EVP_PKEY> peer(EVP_PKEY_dup(recipe.key.peer.get()));
    ASSIGN_OR_RETURN(context_, NewContext(recipe.key.pair, recipe.properties));
    OPENSSL_SET_UP(EVP_PKEY_derive_init, context_.get());
    OPENSSL_SET_UP(EVP_PKEY_derive_set_peer, context_.get(), peer.get());
    return absl::OkStatus();
  }

  Outcome Produce(ByteView /*input*/, Message& output) override {
    output.size = output.storage.size();
    return OPENSSL_CALL(EVP_PKEY_derive, context_.get(), output.storage.data(),
                        &output.size);
  }

  Outcome Settle(Message& output) override {
    return SameBytes(output.bytes(), expected_)
               ? Outcome{}
               : Outcome::Wrong("a derived secret differs from the peer's");
  }

 private:
  Owned<EVP_PKEY_CTX> context_;
  Bytes expected_;
};

}  // namespace

const Implementation kEcdh = {
    .key_kind = KeyKind::kPairAndPeer, .make = &Make<Ecdh>, .settles = true};

}  // namespace p11bench::openssl
