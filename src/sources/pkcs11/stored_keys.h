#ifndef P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_
#define P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/key_ref.h"

namespace p11bench::pkcs11 {

// A runner's stored keys as text, for the runner that takes its place.

// Kind, size, parameter set, uses, and whether it is a token object.
using KeyName = std::tuple<std::string, int, std::string,
                           std::vector<CK_ATTRIBUTE_TYPE>, bool>;

// Handles are left out: they mean nothing in another process.
std::string EncodeKeys(const std::map<KeyName, CaseKey>& keys);
absl::StatusOr<std::map<KeyName, CaseKey>> DecodeKeys(const std::string& text);

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_STORED_KEYS_H_
