#ifndef P11BENCH_SRC_SOURCES_SERVICE_REMOTE_KEY_H_
#define P11BENCH_SRC_SOURCES_SERVICE_REMOTE_KEY_H_

#include <deque>
#include <map>
#include <memory>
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
};

// A task's keys. Adding one moves no other.
using RemoteKeys = std::deque<RemoteKey>;
using KeysByKind = std::map<std::string, std::shared_ptr<RemoteKeys>>;

// Every object whose name may be a mark, with that name.
struct Listing {
  RemoteKeys keys;
  int64_t unreadable = 0;  // Objects whose names this client may not read.
};

// A runner's keys as text, for the runner that takes its place.
std::string EncodeKeys(const KeysByKind& keys);
absl::StatusOr<KeysByKind> DecodeKeys(const std::string& text);

}  // namespace p11bench::service

#endif  // P11BENCH_SRC_SOURCES_SERVICE_REMOTE_KEY_H_
