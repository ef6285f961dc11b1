// A token's stored keys, for the runner that takes this one's place.

#ifndef P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "src/keys/stored_key.h"
#include "src/sources/pkcs11/key_ref.h"

namespace p11bench::pkcs11 {

StoredKey ToStoredKey(const std::string& purpose, const CaseKey& key);
// It has no handles until a KeyFinder has found it.
CaseKey FromStoredKey(const StoredKey& stored);

// Finds such keys again. A search for each would take a token a time that grows
// with the square of their number.
class KeyFinder {
 public:
  // False if the key is no longer on the token. If it is `one_of_many`, all the
  // token's objects are read, once.
  absl::StatusOr<bool> Find(Session& session, CaseKey& key, bool one_of_many);

 private:
  // By the template that finds each, as text.
  std::optional<std::map<std::string, CK_OBJECT_HANDLE>> listed_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_
