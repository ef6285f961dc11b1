#include "src/base/thread_pool.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "src/base/cpu_times.h"
#include "src/base/errors.h"

namespace p11bench {
namespace {

// Since Linux 6.17 a process's futex table is sized by its cores, so each wake
// walks a long chain when 1000 threads sleep. Older kernels refuse the call.
void WidenFutexTable(int threads) {
  constexpr int kFutexHash = 78;  // PR_FUTEX_HASH
  constexpr unsigned long kSetSlots = 1;
  prctl(kFutexHash, kSetSlots, std::bit_ceil(4UL * std::max(threads, 256)), 0UL,
        0UL);
}

}  // namespace

ThreadPool::~ThreadPool() {
  job_ = nullptr;
  for (Thread& thread : threads_) thread.wake.Post();
  for (const Thread& thread : threads_) pthread_join(thread.handle, nullptr);
}

absl::Status ThreadPool::Grow(int count) {
  // Ample for a module, and under the 2 MiB that would draw a huge page.
  constexpr size_t kStackBytes = size_t{1536} * 1024;
  if (std::ssize(threads_) < count) WidenFutexTable(count);
  while (std::ssize(threads_) < count) {
    Thread& thread = threads_.emplace_back();
    thread.pool = this;
    thread.index = static_cast<int>(threads_.size()) - 1;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    const int error =
        pthread_create(&thread.handle, &attributes, &Main, &thread);
    pthread_attr_destroy(&attributes);
    if (error != 0) {
      threads_.pop_back();
      return Failure(
          "this machine gave only ", threads_.size(), " of ", count,
          " threads (", std::strerror(error),
          "); raise `ulimit -u` or lower the source's `workers` option");
    }
  }
  return absl::OkStatus();
}

void ThreadPool::Start(int count, std::function<void(int)> job) {
  job_ = std::move(job);
  {
    const std::lock_guard lock(mutex_);
    running_ = count;
  }
  for (int index = 0; index < count; ++index) threads_[index].wake.Post();
}

bool ThreadPool::WaitFor(Nanos patience) {
  std::unique_lock lock(mutex_);
  return idle_.wait_for(lock, std::chrono::nanoseconds(patience),
                        [this] { return running_ == 0; });
}

absl::Status ThreadPool::Run(int count,
                             const std::function<absl::Status(int)>& job) {
  std::vector<absl::Status> results(count);
  Start(count, [&](int index) { results[index] = job(index); });
  while (!WaitFor(kSecond)) {
  }
  return std::accumulate(results.begin(), results.end(), absl::OkStatus(),
                         &Worse);
}

Nanos ThreadPool::TimeQueued(int count) const {
  Nanos total = 0;
  for (int index = 0; index < count; ++index)
    total += p11bench::TimeQueued(threads_[index].id);
  return total;
}

void* ThreadPool::Main(void* argument) {
  Thread& thread = *static_cast<Thread*>(argument);
  ThreadPool& pool = *thread.pool;
  thread.id = gettid();
  for (thread.wake.Wait(); pool.job_; thread.wake.Wait()) {
    pool.job_(thread.index);
    const std::lock_guard lock(pool.mutex_);
    if (--pool.running_ == 0) pool.idle_.notify_one();
  }
  return nullptr;
}

}  // namespace p11bench
