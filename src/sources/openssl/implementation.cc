#include "src/sources/openssl/implementation.h"

#include <utility>

#include "src/crypto/primitive_ring.h"
#include "src/model/catalogue.h"
#include "src/sources/openssl/algorithms.h"

namespace p11bench::openssl {

const Implementation* FindImplementation(const std::string& algorithm) {
  static constexpr std::pair<const char*, const Implementation*> kTable[] = {
      {"aes-gcm", &kAesGcm},
      {"aes-cbc", &kBlockCiphers},
      {"aes-ecb", &kBlockCiphers},
      {"aes-ctr", &kBlockCiphers},
      {"3des-cbc", &kBlockCiphers},
      {"aes-kw", &kBlockCiphers},
      {"aes-kwp", &kBlockCiphers},
      {"hmac-sha256", &kMac},
      {"hmac-sha512", &kMac},
      {"aes-cmac", &kMac},
      {"sha224", &kDigests},
      {"sha256", &kDigests},
      {"sha384", &kDigests},
      {"sha512", &kDigests},
      {"random", &kRandom},
      {"rsa-oaep", &kRsaCipher},
      {"rsa-pkcs1", &kRsaCipher},
      {"rsa-aes-wrap", &kRsaAesWrap},
      {"rsa-oaep-wrap", &kOaepWrap},
      {"rsa-pkcs1-sign", &kDigestSignatures},
      {"rsa-pss", &kDigestSignatures},
      {"ecdsa", &kDigestSignatures},
      {"ed25519", &kMessageSignatures},
      {"ecdh", &kEcdh},
      {"aes-keygen", &kRandom},
      {"rsa-keygen", &kKeygen},
      {"ec-keygen", &kKeygen},
      {"ml-kem", &kMlKem},
      {"ml-dsa", &kMessageSignatures}};
  for (const auto& [name, implementation] : kTable) {
    if (algorithm == name) return implementation;
  }
  return nullptr;
}

absl::Status CheckFits(const Task& task) {
  const Implementation* implementation = FindImplementation(task.algorithm);
  return implementation == nullptr || implementation->fits == nullptr
             ? absl::OkStatus()
             : implementation->fits(task);
}

PrimitiveFactory Primitives(const Recipe& recipe) {
  return [recipe](int /*worker*/) {
    return FindImplementation(recipe.task.algorithm)->make(recipe);
  };
}

Scheme::Reference ReferenceFor(const Task& task, PrimitiveFactory make,
                               bool has_private) {
  const bool signs = FindAlgorithm(task.algorithm)->Has(Algorithm::kSignature);
  // A stream's messages are for one direction alone.
  if (task.is_streamed() && !signs)
    return {std::move(make), task.Consumes(), !task.Consumes()};
  return {std::move(make), has_private || !signs, has_private || signs};
}

MadePrimitive ManyKeyPrimitive(const Recipe& recipe,
                               std::function<Key(size_t)> key_at,
                               size_t ready) {
  return NewPrimitiveRing(
      [recipe = recipe, key_at = std::move(key_at)](size_t key) mutable {
        recipe.key = key_at(key);
        return FindImplementation(recipe.task.algorithm)->make(recipe);
      },
      ready);
}

}  // namespace p11bench::openssl
