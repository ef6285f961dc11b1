#include "src/sources/openssl/implementation.h"

#include "src/sources/openssl/algorithms.h"

namespace p11bench::openssl {

const Implementation* FindImplementation(const std::string& algorithm) {
  static constexpr std::pair<const char*, const Implementation*> kTable[] = {
      {"aes-gcm", &kAesGcm},
      {"aes-cbc", &kBlockCiphers},
      {"aes-ecb", &kBlockCiphers},
      {"3des-cbc", &kBlockCiphers},
      {"aes-kw", &kBlockCiphers},
      {"aes-kwp", &kBlockCiphers},
      {"hmac-sha256", &kHmac},
      {"hmac-sha512", &kHmac},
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

}  // namespace p11bench::openssl
