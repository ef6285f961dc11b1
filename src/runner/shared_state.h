#ifndef P11BENCH_SRC_RUNNER_SHARED_STATE_H_
#define P11BENCH_SRC_RUNNER_SHARED_STATE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "src/base/pace_log.h"
#include "src/keys/account.h"

namespace p11bench {

// What passes from a link's runner to the next, even after a crash.
struct SharedState {
  KeyAccount account;
  PaceLog pace;
};

// A link's end: memory that its runners can join by `id`.
class SharedMemory {
 public:
  SharedMemory() = default;
  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory();

  // Does nothing the second time.
  absl::Status Create();
  int64_t id() const { return id_; }
  const SharedState* get() const { return state_; }  // Null until created.

 private:
  int64_t id_ = 0;
  SharedState* state_ = nullptr;
};

// A runner's end. It lasts as long as the process.
absl::StatusOr<SharedState*> JoinSharedMemory(int64_t id);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_SHARED_STATE_H_
