#ifndef P11BENCH_SRC_SOURCES_PKCS11_SOURCE_H_
#define P11BENCH_SRC_SOURCES_PKCS11_SOURCE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/key_source.h"

namespace p11bench::pkcs11 {

// `run_tag` starts the label of every object that it makes.
std::unique_ptr<KeySource> NewSource(const SourceSpec& spec,
                                     const std::string& run_tag);

// The tokens of p11-kit's registered modules, with a "uri" among their details.
// Logs in to none.
absl::StatusOr<std::vector<SourceInfo>> ListTokens();

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_SOURCE_H_
