#include "src/sources/pkcs11/implementation.h"

#include <utility>

#include "src/base/errors.h"
#include "src/model/catalogue.h"
#include "src/sources/pkcs11/algorithms.h"

namespace p11bench::pkcs11 {
namespace {

constexpr char kCleanUp[] = "C_DestroyObject, after a request";

}  // namespace

const Implementation* FindImplementation(const std::string& algorithm) {
  static constexpr std::pair<const char*, const Implementation*> kTable[] = {
      {"aes-gcm", &kGcm},
      {"aes-cbc", &kBlockCiphers},
      {"aes-ecb", &kBlockCiphers},
      {"aes-ctr", &kBlockCiphers},
      {"3des-cbc", &kBlockCiphers},
      {"aes-kw", &kAesWrap},
      {"aes-kwp", &kAesWrap},
      {"hmac-sha256", &kHmac},
      {"hmac-sha512", &kHmac},
      {"aes-cmac", &kCmac},
      {"sha224", &kDigests},
      {"sha256", &kDigests},
      {"sha384", &kDigests},
      {"sha512", &kDigests},
      {"random", &kRandom},
      {"rsa-oaep", &kRsaCiphers},
      {"rsa-pkcs1", &kRsaCiphers},
      {"rsa-aes-wrap", &kRsaAesWrap},
      {"rsa-oaep-wrap", &kOaepWrap},
      {"rsa-pkcs1-sign", &kDigestSignatures},
      {"rsa-pss", &kDigestSignatures},
      {"ecdsa", &kDigestSignatures},
      {"ed25519", &kMessageSignatures},
      {"ecdh", &kEcdh},
      {"aes-keygen", &kKeygen},
      {"rsa-keygen", &kKeygen},
      {"ec-keygen", &kKeygen},
      {"ml-kem", &kKem},
      {"ml-dsa", &kMessageSignatures},
      {"key-lifecycle", &kLifecycle},
      {"session", &kSession},
      {"login", &kLogin},
      {"visit", &kVisit}};
  for (const auto& [name, implementation] : kTable) {
    if (algorithm == name) return implementation;
  }
  return nullptr;
}

Outcome TokenPrimitive::UseKey(size_t key) {
  if (ring_ == nullptr) return {};
  public_key_.Follow(ring_->keys[key].public_half);
  private_key_.Follow(ring_->keys[key].private_half);
  return {};
}

Outcome TokenPrimitive::Release() {
  Outcome outcome;
  while (made_count_ > 0) {
    if (const Outcome destroyed = made_[--made_count_].Destroy();
        !destroyed.ok())
      outcome = {kCleanUp, destroyed.code};
  }
  return outcome;
}

absl::Status TokenPrimitive::Explain(Outcome outcome) const {
  absl::Status status = session_.Explain(outcome);
  // Going on would fill the token; ending the runner frees its session objects.
  return outcome.call == &kCleanUp[0] ? SourceLost(status) : status;
}

void AddMethod(const Method& method, Scheme& scheme) {
  scheme.variant.insert(method.variant.begin(), method.variant.end());
  scheme.fallbacks.insert(method.fallbacks.begin(), method.fallbacks.end());
}

void SetReference(const CaseKey& key, openssl::Recipe recipe, Scheme& scheme) {
  if (!key.known) return;
  recipe.key = *key.known;
  PrimitiveFactory make = openssl::Primitives(recipe);
  if (key.ring != nullptr)
    make = [recipe, ring = key.ring](int /*worker*/) {
      return openssl::ManyKeyPrimitive(
          recipe, [ring](size_t index) { return *ring->keys[index].known; });
    };
  scheme.reference = openssl::ReferenceFor(recipe.task, std::move(make),
                                           recipe.key.has_private);
}

}  // namespace p11bench::pkcs11
