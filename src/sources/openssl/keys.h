#ifndef P11BENCH_SRC_SOURCES_OPENSSL_KEYS_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_KEYS_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "src/crypto/bytes.h"
#include "src/keys/stored_key.h"
#include "src/model/task.h"
#include "src/sources/openssl/common.h"

namespace p11bench::openssl {

using SharedKey = std::shared_ptr<EVP_PKEY>;

inline SharedKey Share(EVP_PKEY* key) { return {key, Free{}}; }

struct Key {
  Bytes secret{};    // A symmetric key, or what ECDH must derive.
  SharedKey pair{};  // Perhaps only the public half.
  SharedKey peer{};  // For ECDH.
  bool has_private = true;
};

// A context that generates keys of the task's size, curve or parameter set.
absl::StatusOr<Owned<EVP_PKEY_CTX>> NewGenerator(const Task& task,
                                                 const std::string& properties);
absl::StatusOr<SharedKey> GeneratePair(const Task& task,
                                       const std::string& properties);

// A pair whose private half only opens a source's outputs. An RSA key of more
// primes does that three times as fast, and its public half is like any other.
absl::StatusOr<SharedKey> GenerateOpeningPair(const Task& task);

// A context on a copy of `key`: workers that shared one would share its locks
// and its blinding state.
absl::StatusOr<Owned<EVP_PKEY_CTX>> NewContext(const SharedKey& key,
                                               const std::string& properties);

// Public keys from a token's attributes; null if OpenSSL does not accept them.
SharedKey RsaPublicKey(ByteView modulus, ByteView exponent);
SharedKey PublicKeyOfSet(const std::string& parameter_set, ByteView encoded);

// The reverse: an RSA number by its OSSL_PKEY_PARAM name; a point or a raw key.
Bytes RsaNumber(const SharedKey& key, const char* name);
Bytes EncodedPublicKey(const SharedKey& key);

// A public or private key in PEM or DER; null if it is neither. PKCS#1 does not
// say what `type` it is.
SharedKey DecodeKey(ByteView encoded, const char* type = nullptr);
// DER that DecodeKey reads without a type.
Bytes EncodeKey(const Key& key);
Bytes Pkcs1PublicKey(const SharedKey& key);

// Adds what is `known` of a key to its description, and takes it out again.
StoredKey WithKnownKey(StoredKey stored, const std::optional<Key>& known);
std::optional<Key> KnownKeyOf(const StoredKey& stored);

absl::StatusOr<Bytes> SharedSecret(const SharedKey& own, const SharedKey& peer);

// OpenSSL's own providers only compute. Any other may front a device.
bool IsForeign(const OSSL_PROVIDER* provider);

// The name of the provider that would make the task's keys, if it is foreign.
std::string ForeignKeyMaker(const Task& task, const std::string& properties);

// Properties under which keys stay in memory, whatever OPENSSL_CONF prefers.
std::string OwnProperties(const Task& task);

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_KEYS_H_
