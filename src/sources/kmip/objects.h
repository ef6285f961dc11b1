// KMIP's operations on objects, in the forms of both 1.4 and 2.0.

#ifndef P11BENCH_SRC_SOURCES_KMIP_OBJECTS_H_
#define P11BENCH_SRC_SOURCES_KMIP_OBJECTS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/sources/kmip/connection.h"
#include "src/sources/service/remote_key.h"

namespace p11bench::kmip {

// Every key that p11bench makes is in this group, so that it can be found
// without reading each of a server's objects.
inline constexpr char kGroup[] = "p11bench";

// What a key is to be.
struct KeyRequest {
  static KeyRequest For(const Task& task);
  bool operator==(const KeyRequest&) const = default;

  uint32_t algorithm = kAes;
  uint32_t bits = 256;
  uint32_t curve = 0;
  uint32_t private_usage = kToEncrypt | kToDecrypt;
  uint32_t public_usage = 0;  // Of a pair.
  bool is_grouped = true;
};

// These take the name from `key`, and fill in its identifiers.
Outcome CreateKey(KmipConnection& line, const KeyRequest& request,
                  service::RemoteKey& key);
// A secret key, or the public half of an RSA pair.
Outcome RegisterKey(KmipConnection& line, const KeyRequest& request,
                    ByteView material, service::RemoteKey& key);

Outcome Activate(KmipConnection& line, const std::string& id);
Outcome Revoke(KmipConnection& line, const std::string& id);
Outcome Destroy(KmipConnection& line, const std::string& id);
Outcome Rename(KmipConnection& line, const std::string& id,
               const std::string& from, const std::string& to);

// A secret key's value, or a public key.
Outcome GetKey(KmipConnection& line, const std::string& id,
               const KeyRequest& request, openssl::Key& key);

struct ObjectFacts {
  std::vector<std::string> names;
  std::optional<uint32_t> state, type, algorithm, bits;
  std::string other_half;

  bool is_destroyed() const {
    return state == kDestroyed || state == kDestroyedCompromised;
  }
  // Its name that starts with `mark` and has no more digits, or else nothing.
  std::string NameFrom(const std::string& mark) const;
};

// Unless `all`, only their names and states. The facts are in each result.
Outcome GetAttributes(KmipConnection& line, std::span<const std::string> ids,
                      bool all = false);
ObjectFacts FactsIn(Item payload);

// At most one of them is set. With none, every object is found.
struct Filter {
  std::string name{}, group{};
  uint32_t type = 0;
};
// One page of what is found, from `offset`.
Outcome Locate(KmipConnection& line, const Filter& filter,
               std::vector<std::string>& ids, size_t offset = 0);

}  // namespace p11bench::kmip

#endif  // P11BENCH_SRC_SOURCES_KMIP_OBJECTS_H_
