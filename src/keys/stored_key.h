#ifndef P11BENCH_SRC_KEYS_STORED_KEY_H_
#define P11BENCH_SRC_KEYS_STORED_KEY_H_

#include <map>
#include <string>
#include <vector>

#include "src/model/verified.h"

namespace p11bench {

// A key that outlasts its runner, as the runner that takes its place needs it.
// All is text, with bytes in hexadecimal. Handles mean nothing in another
// process.
struct StoredKey {
  std::string purpose;  // Which tasks it serves, in its source's own terms.
  std::map<std::string, std::string> address;  // How the source finds it.
  Method method{};
  // As much of it as OpenSSL may know. It is a benchmark key, never the user's.
  std::string secret{}, pair{};
  bool has_private = false;
};

using StoredKeys = std::vector<StoredKey>;

}  // namespace p11bench

#endif  // P11BENCH_SRC_KEYS_STORED_KEY_H_
