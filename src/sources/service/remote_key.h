#ifndef P11BENCH_SRC_SOURCES_SERVICE_REMOTE_KEY_H_
#define P11BENCH_SRC_SOURCES_SERVICE_REMOTE_KEY_H_

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "src/sources/openssl/keys.h"

namespace p11bench::service {

// A key or a pair that a service holds.
struct RemoteKey {
  std::string name;  // Of one that we made: its mark. Empty once it is gone.
  // Where the service gives its objects identifiers. Either may be empty.
  std::string id{}, public_id{};
  int64_t version = 1;
  std::optional<openssl::Key> known{};  // As much of it as OpenSSL can have.
  std::map<std::string, std::string> fallbacks{};
  // Until the service has shown it, "not found" may only mean that its reads
  // lag behind its writes.
  bool is_new = false;
};

// A task's keys. Adding one moves no other.
using RemoteKeys = std::deque<RemoteKey>;

// The objects of a service whose names are marks.
struct MarkedKeys {
  RemoteKeys keys;
  int64_t unreadable = 0;  // As in a Listing.
  bool may_be_cut = false;
};

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_REMOTE_KEY_H_
