#ifndef P11BENCH_SRC_SOURCES_PKCS11_SOURCE_H_
#define P11BENCH_SRC_SOURCES_PKCS11_SOURCE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/key_source.h"

namespace p11bench::pkcs11 {

// Given a scratch folder, it makes a throw-away token there.
std::unique_ptr<KeySource> NewSource(const SourceSpec& spec,
                                     const SourceResources& resources);

// The CK_USER_TYPE that the option `role` means.
absl::StatusOr<uint64_t> UserType(const std::string& role);

// The tokens of p11-kit's registered modules, with a "uri" among their details.
// Logs in to none.
absl::StatusOr<std::vector<SourceInfo>> ListTokens();

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_SOURCE_H_
