// The kernel's account of who had the cores.

#ifndef P11BENCH_SRC_BASE_CPU_TIMES_H_
#define P11BENCH_SRC_BASE_CPU_TIMES_H_

#include <sys/types.h>

#include <string>

#include "src/base/clock.h"

namespace p11bench {

// Since boot, summed over the cores that this process may use.
struct CpuTimes {
  // Without interrupts, which may be this process's, and without processes of
  // lower priority, which give way to it.
  Nanos busy = 0;
  Nanos idle = 0;
  Nanos stolen = 0;
  double runnable = 0;  // Threads for each core just now, besides the caller.
};

// `root` is for tests.
CpuTimes ReadCpuTimes(const std::string& root = "");

// How long one of this process's threads has waited for a core, ever. It does
// not allocate.
Nanos TimeQueued(pid_t thread);

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_CPU_TIMES_H_
