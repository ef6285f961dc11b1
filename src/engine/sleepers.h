#ifndef P11BENCH_SRC_ENGINE_SLEEPERS_H_
#define P11BENCH_SRC_ENGINE_SLEEPERS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "src/base/semaphore.h"

namespace p11bench {

// Idle workers. The last to fall asleep wakes first, since its thread is warm.
// All but count() need the owner's lock.
class Sleepers {
 public:
  explicit Sleepers(int workers) : wakes_(workers), stack_(workers) {}

  int count() const { return count_; }

  // Lets go of the lock until another worker wakes this one.
  void Sleep(int worker, std::unique_lock<std::mutex>& lock) {
    stack_[count_++] = worker;
    lock.unlock();
    wakes_[worker].Wait();
    lock.lock();
    --waking_;
  }

  // Wakes at most two, until `wanted` are on their way. Each of those does the
  // same, so no one request pays for many wake-ups.
  void UnlockAndWake(int64_t wanted, std::unique_lock<std::mutex>& lock) {
    std::array<int, 2> chosen{};
    size_t size = 0;
    for (; size < chosen.size() && waking_ < wanted && count_ > 0; ++waking_)
      chosen[size++] = stack_[--count_];
    lock.unlock();
    for (size_t index = 0; index < size; ++index) wakes_[chosen[index]].Post();
  }

  void WakeAll() {
    for (; count_ > 0; ++waking_) wakes_[stack_[--count_]].Post();
  }

 private:
  std::vector<Semaphore> wakes_;
  std::vector<int> stack_;
  std::atomic<int> count_ = 0;
  int waking_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_SLEEPERS_H_
