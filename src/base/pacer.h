#ifndef P11BENCH_SRC_BASE_PACER_H_
#define P11BENCH_SRC_BASE_PACER_H_

#include <atomic>
#include <cstdint>
#include <utility>

#include "src/base/clock.h"
#include "src/base/pace_log.h"

namespace p11bench {

// Keeps a runner within its share of --max_rate. A request counts as one call,
// with all that it takes, and so does any other call to the source. A stop cuts
// no wait short, since cleaning up must keep the cap too.
class Pacer {
 public:
  // While it lasts, this thread's calls belong to requests that are counted.
  class InRequest {
   public:
    InRequest() : was_(std::exchange(in_request_, true)) {}
    ~InRequest() { in_request_ = was_; }
    InRequest(const InRequest&) = delete;

   private:
    const bool was_;
  };

  // Comes first. The `log` is that of the runner before this one, if any.
  static void Use(PaceLog& log) { log_ = &log; }
  static void SetCap(double cap) { cap_ = cap; }  // 0 for none.
  static bool is_capped() { return cap_.load(std::memory_order_relaxed) > 0; }

  // Waits for the turn of a call that is not part of a request, and counts it.
  static void AwaitCall();
  // Waits until a load can begin with `calls` at once, and go on at the cap.
  static void AwaitLoad(int64_t calls);

  // For a load, which does its own waiting.
  static Nanos TimeToRoom(int64_t calls);
  static void Count(int64_t calls, Nanos ago = 0);
  static void EndBurst();  // Its calls may have been made until now.

  // A clock that stands still while this thread waits here, for timing calls.
  static Nanos Now() { return MonotonicNow() - waited_; }

 private:
  static inline PaceLog* log_ = nullptr;
  static inline std::atomic<double> cap_ = 0;
  static inline thread_local bool in_request_ = false;
  static inline thread_local Nanos waited_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_PACER_H_
