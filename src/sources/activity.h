// Which module call each thread is in, so that a crash or a hang has a name.

#ifndef P11BENCH_SRC_SOURCES_ACTIVITY_H_
#define P11BENCH_SRC_SOURCES_ACTIVITY_H_

#include <atomic>
#include <cstdint>
#include <string_view>

#include "src/base/operation.h"
#include "src/base/pacer.h"

namespace p11bench {

// Every call to a source is made within one. It waits for the call's turn under
// --max_rate, and then marks the current thread as inside the call.
class CallScope {
 public:
  struct alignas(kCacheLine) Slot {
    std::atomic<const char*> call = nullptr;
    std::atomic<bool> slow = false;
    std::atomic<uint64_t> returns = 0;
  };

  // A `slow` call makes keys or waits for a person, and gets a longer limit.
  explicit CallScope(const char* call, bool slow = false)
      : slot_(current_ != nullptr ? *current_ : Register()) {
    // A call such as C_EncryptInit counts with the one that follows it.
    if (Pacer::is_capped() && !std::string_view(call).ends_with("Init"))
        [[unlikely]]
      Pacer::AwaitCall();
    slot_.slow.store(slow, std::memory_order_relaxed);
    slot_.call.store(call, std::memory_order_relaxed);
  }
  ~CallScope() {
    slot_.call.store(nullptr, std::memory_order_relaxed);
    slot_.returns.store(slot_.returns.load(std::memory_order_relaxed) + 1,
                        std::memory_order_relaxed);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  // This thread's call, or null. Safe in a signal handler.
  static const char* CurrentCall() {
    return current_ == nullptr ? nullptr : current_->call.load();
  }

  // Gives this thread its slot now, rather than inside its first request.
  static Slot& Register();

 private:
  static inline thread_local Slot* current_ = nullptr;
  Slot& slot_;
};

struct Activity {
  uint64_t returns = 0;  // Calls that have returned, on all threads.
  const char* outstanding =
      nullptr;  // One that has not; a slow one if there is any.
  bool slow = false;
};

Activity CurrentActivity();

}  // namespace p11bench

#endif  // P11BENCH_SRC_SOURCES_ACTIVITY_H_
