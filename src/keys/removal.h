// Finds keys by their marks and removes them, on a token or a service alike.

#ifndef P11BENCH_SRC_KEYS_REMOVAL_H_
#define P11BENCH_SRC_KEYS_REMOVAL_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/keys/account.h"
#include "src/model/source_info.h"

namespace p11bench {

// An object that may bear a mark.
struct ListedKey {
  std::vector<std::string> marks;  // Such as its label and its ID.
  std::string name;                // For a person. A pair's halves share it.
  bool is_stored = true;
  // Checks that the object is still this one, and destroys it. False if it was
  // gone already.
  std::function<absl::StatusOr<bool>()> destroy;
};

struct Listing {
  std::vector<ListedKey> keys;  // In the order in which to destroy them.
  Census others{};
  int64_t unreadable = 0;   // Objects whose names this client may not read.
  bool may_be_cut = false;  // The source may hold more than it has listed.
  // Fails if the client has since lost its right to see keys.
  std::function<absl::Status()> confirm = [] { return absl::OkStatus(); };
};

using Lister = std::function<absl::StatusOr<Listing>()>;

// Removes the keys with `tag`, and settles their account. None may be in use.
// A key that will not go stays in the account, and is no failure.
absl::Status RemoveTaggedKeys(const Lister& list, const std::string& tag,
                              KeyAccount& account);

// The policy of `clean`: removes the keys of runs that have ended, or only
// those with `tags`. Only their user knows whether other hosts' runs have.
absl::StatusOr<Leftovers> RemoveLeftovers(const Lister& list, bool all_hosts,
                                          const std::vector<std::string>& tags);

}  // namespace p11bench

#endif  // P11BENCH_SRC_KEYS_REMOVAL_H_
