#ifndef P11BENCH_SRC_BASE_THREAD_POOL_H_
#define P11BENCH_SRC_BASE_THREAD_POOL_H_

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "absl/status/status.h"
#include "src/base/clock.h"
#include "src/base/semaphore.h"

namespace p11bench {

// Threads that outlive a case, so that a module's set-up for each thread is
// paid once.
class ThreadPool {
 public:
  ThreadPool() = default;
  ~ThreadPool();

  // Starts threads until there are `count`.
  absl::Status Grow(int count);

  // Runs job(0) to job(count - 1), each on its own thread, and does not wait.
  void Start(int count, std::function<void(int)> job);

  // True once those jobs have all returned.
  bool WaitFor(Nanos patience);

  // Starts, waits, and returns the failure that says most.
  absl::Status Run(int count, const std::function<absl::Status(int)>& job);

  // How long the first `count` threads have waited for a core, ever.
  Nanos TimeQueued(int count) const;

 private:
  struct Thread {
    ThreadPool* pool = nullptr;
    int index = 0;
    pthread_t handle{};
    pid_t id = 0;
    Semaphore wake;
  };
  static void* Main(void* argument);

  std::deque<Thread> threads_;
  std::function<void(int)> job_;  // Empty tells the threads to end.
  std::mutex mutex_;
  std::condition_variable idle_;
  int running_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_THREAD_POOL_H_
