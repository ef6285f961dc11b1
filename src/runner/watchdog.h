#ifndef P11BENCH_SRC_RUNNER_WATCHDOG_H_
#define P11BENCH_SRC_RUNNER_WATCHDOG_H_

#include <atomic>
#include <mutex>
#include <string>

#include "src/base/clock.h"

namespace p11bench {

// A runner's guard. It names the call that crashed or hung, passes on a request
// to stop, and ends the process if the supervisor is gone.
class Watchdog {
 public:
  // Starts its thread. Call it before any other thread exists.
  static Watchdog& Start();

  void Configure(Nanos timeout, const std::string& scratch_folder);

  // Between these two it sends pulses. An idle runner
  // is silent, as nobody is reading.
  void BeginRequest();
  void EndRequest(const std::string& reply);

  // Sends a line ahead of the reply. It never waits for a supervisor that is
  // held up, since the thread that guards the load calls it.
  void Announce(const std::string& line);

  // While it is set, suspending the supervisor (Ctrl-Z) stops the load.
  void SetLoading(bool loading);

  // Skips exit handlers, in which some modules crash.
  [[noreturn]] void Exit(int status);

 private:
  Watchdog() = default;
  [[noreturn]] void Watch();
  void Offer(const std::string& line);  // Needs the lock.

  std::atomic<Nanos> timeout_ = 30 * kSecond;
  std::mutex mutex_;
  std::string scratch_folder_;
  std::string unsent_;
  bool busy_ = false;
  bool loading_ = false;
};

// "SIGSEGV". Safe in a signal handler.
const char* SignalName(int signal);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_WATCHDOG_H_
