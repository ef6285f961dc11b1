#ifndef P11BENCH_SRC_ENGINE_PAUSE_WATCH_H_
#define P11BENCH_SRC_ENGINE_PAUSE_WATCH_H_

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "src/base/clock.h"
#include "src/base/cpu_times.h"
#include "src/base/machine.h"

namespace p11bench {

// Notices that the whole process stood still: it was stopped or frozen, or its
// virtual machine was. One thread asks after each of its short sleeps.
class PauseWatch {
 public:
  // The pause, if there was one, in a sleep that should have ended at `due`.
  Nanos PausedSince(Nanos due, Nanos now) {
    constexpr Nanos kShortest = 100 * kMillisecond;
    const Nanos queued = std::exchange(queued_, TimeQueued(thread_));
    const Nanos cpu = std::exchange(cpu_, ProcessCpuTime());
    // This thread is also late when it waits behind the busy workers.
    const Nanos paused =
        now - due - std::max(queued_ - queued, (cpu_ - cpu) / cores_);
    return paused >= kShortest ? paused : 0;
  }

 private:
  const pid_t thread_ = gettid();
  const int cores_ = ThisClient().cores;
  Nanos queued_ = TimeQueued(thread_);
  Nanos cpu_ = ProcessCpuTime();
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_PAUSE_WATCH_H_
