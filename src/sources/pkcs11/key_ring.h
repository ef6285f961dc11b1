#ifndef P11BENCH_SRC_SOURCES_PKCS11_KEY_RING_H_
#define P11BENCH_SRC_SOURCES_PKCS11_KEY_RING_H_

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "src/sources/pkcs11/key_ref.h"
#include "src/sources/pkcs11/owned_object.h"
#include "src/sources/pkcs11/token.h"

namespace p11bench::pkcs11 {

// The many keys of a task, all made in one way. They go with it.
struct KeyRing {
  using Progress = std::function<void(const std::string&)>;

  ~KeyRing();

  Progress on_progress;  // Removing them can take as long as making them.
  // Makes the key with this index, unless it is there.
  std::function<absl::Status(size_t)> add;
  std::vector<CaseKey> keys;
  std::vector<std::unique_ptr<OwnedObject>> objects;  // Of all but the first.
};

// Keeps the making of many keys from filling a token that says how much memory
// it has free.
class RoomGauge {
 public:
  RoomGauge(Token& token, int64_t wanted) : token_(token), wanted_(wanted) {}

  // Before each key from the second on. kResourceExhausted if they would take
  // more than nine tenths of what was free at the start.
  absl::Status Check(int64_t made);

  // For a token that refused a key after it had `made` some. kResourceExhausted
  // only if its code says that it is full.
  absl::Status Full(int64_t made, const absl::Status& refusal) const;

 private:
  Token& token_;
  const int64_t wanted_;
  std::optional<std::array<CK_ULONG, 2>> at_start_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_KEY_RING_H_
