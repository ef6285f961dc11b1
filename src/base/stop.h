#ifndef P11BENCH_SRC_BASE_STOP_H_
#define P11BENCH_SRC_BASE_STOP_H_

#include <array>
#include <atomic>

#include "src/base/names.h"

namespace p11bench {

enum class StopReason { kNone, kSuspended, kTimeBudget, kStopIf, kSignal };
constexpr auto NamesOf(StopReason) {
  return std::array{"", "suspended", "time-budget", "stop-if", "signal"};
}

// Whether this process has been told to stop, and why. Work that a stop cuts
// short ends with Interrupted(), which any real failure outranks.
class Stop {
 public:
  // The first reason is kept, unless it was only a suspension.
  static void Request(StopReason reason);
  // Safe in a signal handler. The user's signal outranks any other reason.
  static void RequestBySignal(int signal);
  // Ends a stop that was for a suspension, and says whether it was.
  static bool Resume();
  static void ClearForTest();

  static bool requested() { return reason_ != StopReason::kNone; }
  static StopReason reason() { return reason_; }
  static int signal() { return signal_; }  // 0 if none has come.

 private:
  static inline std::atomic<StopReason> reason_ = StopReason::kNone;
  static inline std::atomic<int> signal_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_STOP_H_
