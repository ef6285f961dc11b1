#ifndef P11BENCH_SRC_RUNNER_SHARED_ACCOUNT_H_
#define P11BENCH_SRC_RUNNER_SHARED_ACCOUNT_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "src/keys/account.h"

namespace p11bench {

// A link's end: an account that its runners can join by `id`.
class SharedAccount {
 public:
  SharedAccount() = default;
  SharedAccount(const SharedAccount&) = delete;
  ~SharedAccount();

  // Does nothing the second time.
  absl::Status Create();

  int64_t id() const { return id_; }
  const KeyAccount* get() const { return account_; }  // Null until created.

 private:
  int64_t id_ = 0;
  KeyAccount* account_ = nullptr;
};

// A runner's end. It lasts as long as the process.
absl::StatusOr<KeyAccount*> JoinAccount(int64_t id);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_SHARED_ACCOUNT_H_
