// Finds keys on a server, and changes nothing.

#ifndef P11BENCH_SRC_SOURCES_KMIP_KEY_SEARCH_H_
#define P11BENCH_SRC_SOURCES_KMIP_KEY_SEARCH_H_

#include <string>
#include <vector>

#include "src/sources/kmip/objects.h"

namespace p11bench::kmip {

// The keys of every run of p11bench. It keeps `longest_page` up to date: an
// answer that is shorter than an earlier one has not been cut.
absl::StatusOr<service::MarkedKeys> ListMarkedKeys(KmipConnection& line,
                                                   size_t& longest_page);

struct ExistingKey {
  service::RemoteKey key;
  std::string kind;  // "AES-256", "RSA-2048", "P-256"
};

// By its name, or else its identifier. Either may be that of half a pair. Only
// a public half is read.
absl::StatusOr<ExistingKey> FindExistingKey(KmipConnection& line,
                                            const std::string& name);

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_KEY_SEARCH_H_
