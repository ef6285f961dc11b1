#include "src/model/catalogue.h"

#include "src/model/task.h"

namespace p11bench {

const std::vector<Algorithm>& Catalogue() {
  static const auto& catalogue = *new std::vector<Algorithm>([] {
    using enum Algorithm::Trait;
    const std::vector<std::string> cipher = {"encrypt", "decrypt"};
    const std::vector<std::string> wrap = {"wrap", "unwrap"};
    const std::vector<std::string> signature = {"sign", "verify"};
    const std::vector<std::string> generate = {"generate"};
    const std::vector<std::string> digest = {"digest"};
    constexpr unsigned kHash = kNoKey | kDeterministic | kMultiPart;
    const std::vector<KeySize> aes = {{128}, {192}, {256}};
    const std::vector<KeySize> rsa = {{2048}, {3072}, {4096}};
    const std::vector<KeySize> curves = {
        {256, "P-256"}, {384, "P-384"}, {521, "P-521"}};
    return std::vector<Algorithm>{
        {"aes-gcm", "AES-GCM with a 16-byte tag", cipher, aes, 64,
         kStoredKey | kAad | kRandomized | kMultiPart | kMessageApi | kBatches},
        {"aes-cbc", "AES-CBC without padding", cipher, aes, 64,
         kStoredKey | kDeterministic | kMultiPart},
        {"aes-ctr", "AES-CTR with a 128-bit counter", cipher, aes, 64,
         kStoredKey | kDeterministic | kMultiPart},
        {"aes-ecb", "AES-ECB without padding", cipher, aes, 64,
         kStoredKey | kDeterministic | kMultiPart},
        {"3des-cbc",
         "Three-key 3DES-CBC without padding",
         cipher,
         {{192}},
         64,
         kStoredKey | kDeterministic | kMultiPart},
        {"aes-kw", "AES key wrap, RFC 3394", wrap, aes, 32,
         kStoredKey | kDeterministic},
        {"aes-kwp", "AES key wrap with padding, RFC 5649", wrap, aes, 32,
         kStoredKey | kDeterministic},
        {"hmac-sha256",
         "HMAC-SHA-256",
         signature,
         {{256}},
         64,
         kStoredKey | kSignature | kDeterministic | kMultiPart},
        {"hmac-sha512",
         "HMAC-SHA-512",
         signature,
         {{512}},
         64,
         kStoredKey | kSignature | kDeterministic | kMultiPart},
        {"aes-cmac", "AES-CMAC", signature, aes, 64,
         kStoredKey | kSignature | kDeterministic | kMultiPart},
        {"sha224", "SHA-224", digest, {{0}}, 64, kHash},
        {"sha256", "SHA-256", digest, {{0}}, 64, kHash},
        {"sha384", "SHA-384", digest, {{0}}, 64, kHash},
        {"sha512", "SHA-512", digest, {{0}}, 64, kHash},
        {"random", "Random bytes", generate, {{0}}, 32, kNoKey | kRandomized},
        {"rsa-oaep", "RSA-OAEP encryption", cipher, rsa, 32,
         kStoredKey | kBatches | kOaepHash | kRandomized | kKeyPair},
        {"rsa-pkcs1", "RSA PKCS#1 v1.5 encryption", cipher, rsa, 32,
         kStoredKey | kBatches | kRandomized | kKeyPair},
        {"rsa-aes-wrap", "RSA-OAEP of a fresh AES key, then RFC 5649", wrap,
         rsa, 32, kStoredKey | kBatches | kOaepHash | kRandomized | kKeyPair},
        {"rsa-oaep-wrap", "Key wrap with plain RSA-OAEP", wrap, rsa, 32,
         kStoredKey | kOaepHash | kRandomized | kKeyPair},
        {"rsa-pkcs1-sign", "RSA PKCS#1 v1.5 signature", signature, rsa, 32,
         kStoredKey | kBatches | kSignature | kDeterministic | kKeyPair |
             kMultiPart},
        {"rsa-pss", "RSA-PSS signature", signature, rsa, 32,
         kStoredKey | kBatches | kRandomized | kSignature | kKeyPair |
             kMultiPart},
        {"ecdsa", "ECDSA", signature, curves, 32,
         kStoredKey | kBatches | kSignature | kKeyPair | kMultiPart},
        {"ed25519",
         "Ed25519",
         signature,
         {{256, "Ed25519"}},
         32,
         kStoredKey | kBatches | kSignature | kKeyPair},
        {"ecdh", "ECDH with a fixed peer", {"derive"}, curves, 0, kStoredKey},
        {"aes-keygen", "AES key generation", generate, aes, 0,
         kMakesKeys | kRandomized},
        {"rsa-keygen", "RSA key pair generation", generate, rsa, 0,
         kMakesKeys | kRandomized},
        {"ec-keygen", "EC key pair generation", generate, curves, 0,
         kMakesKeys | kRandomized},
        {"ml-kem",
         "ML-KEM, FIPS 203",
         {"encapsulate", "decapsulate"},
         {{0, "ML-KEM-768"}, {0, "ML-KEM-1024"}},
         0,
         kStoredKey | kRandomized | kKeyPair},
        {"ml-dsa",
         "ML-DSA, FIPS 204",
         signature,
         {{0, "ML-DSA-44"}, {0, "ML-DSA-65"}, {0, "ML-DSA-87"}},
         32,
         kStoredKey | kSignature | kKeyPair},
        {"envelope",
         "A data key from the source, then local AES-GCM",
         cipher,
         {{256}},
         100,
         kStoredKey | kDocuments | kRandomized},
        {"envelope-leased",
         "The same under a cached intermediate key",
         cipher,
         {{256}},
         100,
         kDocuments | kRandomized},
        {"key-lifecycle",
         "List, create, get, rename and delete keys",
         {"all"},
         {{256}},
         0,
         kPopulation | kMakesKeys,
         {"create", "delete", "get", "list", "rename"}},
        {"session",
         "Open a session and close it",
         {"all"},
         {{0}},
         0,
         kNoKey | kSteps,
         {"open", "close"}},
        {"login",
         "Log in and out",
         {"all"},
         {{0}},
         0,
         kNoKey | kSteps | kLogsIn,
         {"login", "logout"}},
        {"visit",
         "A short-lived client, from C_Initialize to C_Finalize",
         {"all"},
         {{0}},
         0,
         kSteps | kLogsIn,
         {"initialize", "open", "login", "find", "operate", "close",
          "finalize"}},
    };
  }());
  return catalogue;
}

const Algorithm* FindAlgorithm(absl::string_view name) {
  for (const Algorithm& algorithm : Catalogue()) {
    if (algorithm.name == name) return &algorithm;
  }
  static const auto& mix =
      *new Algorithm{kMix, "Weighted parts", {kWholeMix}, {{0}}};
  return name == kMix ? &mix : nullptr;
}

}  // namespace p11bench
