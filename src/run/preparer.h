#ifndef P11BENCH_SRC_RUN_PREPARER_H_
#define P11BENCH_SRC_RUN_PREPARER_H_

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "src/link/runner_group.h"

namespace p11bench {

// A login may expire in any wait that is longer.
inline constexpr Nanos kLongIdleTime = 200 * kMillisecond;

// Gets a source's runners ready for a task. It starts them if they have ended,
// and replaces them once if their sessions or logins have gone stale.
class Preparer {
 public:
  explicit Preparer(RunnerGroup& runners) : runners_(runners) {}

  // `set_up` sends the task to the first `active` runners. The result is the
  // failure for which they were replaced, or is empty.
  absl::StatusOr<std::string> Prepare(
      const Task& task, size_t active,
      const std::function<absl::Status()>& set_up);

  // The present runners have done this task from start to end.
  void NoteDone(const Task& task);

 private:
  absl::Status Restart();
  absl::Status MakeRoomFor(const Task& task, size_t active);
  absl::StatusOr<bool> HasGoneStale(const Task& task,
                                    const absl::Status& failure,
                                    Nanos idle_time);

  RunnerGroup& runners_;
  std::set<std::string> supported_tasks_;
  // Of the present runners.
  std::optional<Task> last_good_task_;
  size_t holders_of_many_keys_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_PREPARER_H_
