#include "src/runner/shared_state.h"

#include <sys/shm.h>

#include <cerrno>
#include <cstring>
#include <new>

#include "src/base/errors.h"
#include "src/base/status_macros.h"

namespace p11bench {
namespace {

absl::Status CannotShare() {
  return Failure("cannot share memory with the source's process: ",
                 std::strerror(errno));
}

}  // namespace

SharedMemory::~SharedMemory() {
  if (state_ != nullptr) shmdt(state_);
}

// System V's kind needs no descriptor, and no room under `ulimit -f`.
absl::Status SharedMemory::Create() {
  if (state_ != nullptr) return absl::OkStatus();
  const int id = shmget(IPC_PRIVATE, sizeof(SharedState), 0600);
  if (id < 0) return CannotShare();
  const absl::StatusOr<SharedState*> memory = JoinSharedMemory(id);
  // It goes with its last user, and until then Linux lets others join.
  shmctl(id, IPC_RMID, nullptr);
  RETURN_IF_ERROR(memory.status());
  id_ = id;
  state_ = new (*memory) SharedState;
  return absl::OkStatus();
}

absl::StatusOr<SharedState*> JoinSharedMemory(int64_t id) {
  void* memory = shmat(static_cast<int>(id), nullptr, 0);
  if (reinterpret_cast<intptr_t>(memory) == -1) return CannotShare();
  return static_cast<SharedState*>(memory);
}

}  // namespace p11bench
