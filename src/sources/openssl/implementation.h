// OpenSSL's algorithms. Each serves the `openssl` source, and is the reference
// that PKCS#11 modules are checked against.

#ifndef P11BENCH_SRC_SOURCES_OPENSSL_IMPLEMENTATION_H_
#define P11BENCH_SRC_SOURCES_OPENSSL_IMPLEMENTATION_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "src/crypto/primitive.h"
#include "src/sources/key_source.h"
#include "src/sources/openssl/keys.h"

namespace p11bench::openssl {

// All that one primitive is made from.
struct Recipe {
  Task task;
  Key key{};
  std::shared_ptr<const Bytes> aad = std::make_shared<const Bytes>();
  size_t iv_bytes = IvCounter::kGcmBytes;
  // ECDSA signatures are PKCS#11's r and s, not DER.
  bool raw_signature = false;
  size_t mac_bytes = SIZE_MAX;  // A longer MAC is cut to this.
  std::string properties{};
  bool sums_all = true;   // Of a stream; see Chunker.
  bool any_salt = false;  // A PSS signature's salt may have any length.
};

using MadePrimitive = absl::StatusOr<std::unique_ptr<Primitive>>;

enum class KeyKind { kNone, kSecret, kPair, kPairAndPeer };

struct Implementation {
  KeyKind key_kind = KeyKind::kNone;
  MadePrimitive (*make)(const Recipe&) = nullptr;
  // Refuses a payload that the algorithm cannot take, on any source.
  absl::Status (*fits)(const Task&) = nullptr;
  const char* answers = nullptr;       // Whose known answers, if not its own.
  const char* variant_wrap = nullptr;  // The row's `wrap` variant.
  bool settles = false;  // Every request needs Settle and Release.
};

// Null if there is none.
const Implementation* FindImplementation(const std::string& algorithm);

absl::Status CheckFits(const Task& task);

PrimitiveFactory Primitives(const Recipe& recipe);
// The same on many keys, of which the first `ready` are fit for timing.
absl::StatusOr<std::unique_ptr<Primitive>> ManyKeyPrimitive(
    const Recipe& recipe, std::function<Key(size_t)> key_at, size_t ready = 0);

// What OpenSSL can do for a source's messages, with all of the key or its
// public half.
Scheme::Reference ReferenceFor(const Task& task, PrimitiveFactory make,
                               bool has_private = true);

// Makes a T and calls its SetUp(recipe).
template <typename T>
MadePrimitive Make(const Recipe& recipe) {
  auto primitive = std::make_unique<T>();
  if (absl::Status status = primitive->SetUp(recipe); !status.ok())
    return status;
  return primitive;
}

// Checks the task's primitive against a vector that another library made.
absl::Status CheckKnownAnswer(const Task& task, const std::string& properties);

}  // namespace p11bench::openssl

#endif  // P11BENCH_SRC_SOURCES_OPENSSL_IMPLEMENTATION_H_
