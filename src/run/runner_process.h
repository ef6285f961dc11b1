#ifndef P11BENCH_SRC_RUN_RUNNER_PROCESS_H_
#define P11BENCH_SRC_RUN_RUNNER_PROCESS_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/run/protocol.h"

namespace p11bench {

// A supervisor's handle on one runner. Destroying it kills the process.
class RunnerProcess {
 public:
  // The runner gets our environment, less `unset`, plus `set`.
  static absl::StatusOr<std::unique_ptr<RunnerProcess>> Spawn(
      const std::map<std::string, std::string>& set,
      const std::vector<std::string>& unset);
  ~RunnerProcess() { Kill(); }

  // Sends a request and waits for its reply, calling `on_wait` now and then.
  // kAborted, with the cause, if the runner died. An interruption stops the
  // request unless it `cleans_up`.
  absl::StatusOr<Json> Call(const Json& request, Nanos timeout, bool cleans_up,
                            const std::function<void()>& on_wait);

  bool alive() const { return process_ > 0; }

 private:
  RunnerProcess(pid_t process, int socket)
      : process_(process), socket_(socket) {}

  // Ends the process and any that it started, and says how it had ended.
  std::string Kill();

  pid_t process_;
  int socket_;
  MessageReader reader_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_RUNNER_PROCESS_H_
