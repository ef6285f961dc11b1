#ifndef P11BENCH_SRC_BASE_INTERRUPTION_H_
#define P11BENCH_SRC_BASE_INTERRUPTION_H_

#include <atomic>
#include <csignal>

namespace p11bench {

// Whether this process has been asked to stop, and by which signal.
class Interruption {
 public:
  // A spent time budget and a broken --stop_if end a run as a signal would.
  static constexpr int kOutOfTime = SIGALRM;
  static constexpr int kStopIf = SIGUSR1;

  // Safe in a signal handler.
  static void Request(int signal) { signal_.store(signal); }

  // Forgets a request, if `signal` made it, and says whether it had.
  static bool Withdraw(int signal) {
    return signal_.compare_exchange_strong(signal, 0);
  }

  static bool requested() { return signal_.load() != 0; }
  static int signal() { return signal_.load(); }

 private:
  static inline std::atomic<int> signal_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_INTERRUPTION_H_
