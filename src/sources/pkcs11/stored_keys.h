#ifndef P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/key_ref.h"

namespace p11bench::pkcs11 {

// A runner's stored keys as text, for the runner that takes its place.

// Kind, size, parameter set, uses, and whether it is a token object.
using KeyName = std::tuple<std::string, int, std::string,
                           std::vector<CK_ATTRIBUTE_TYPE>, bool>;

// A template's types and values.
using SearchBytes = std::vector<std::pair<CK_ATTRIBUTE_TYPE, Bytes>>;

// Finds such keys again. A search for each would take a token a time that grows
// with the square of their number.
class KeyFinder {
 public:
  // False if the key is no longer on the token. If it is `one_of_many`, all the
  // token's objects are read, once.
  absl::StatusOr<bool> Find(Session& session, CaseKey& key, bool one_of_many);

 private:
  std::optional<std::map<SearchBytes, CK_OBJECT_HANDLE>> listed_;
};

// Handles are left out: they mean nothing in another process.
std::string EncodeKeys(const std::map<KeyName, CaseKey>& keys);
absl::StatusOr<std::map<KeyName, CaseKey>> DecodeKeys(const std::string& text);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_
