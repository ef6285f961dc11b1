#ifndef P11BENCH_SRC_RUNNER_CONTENTION_METER_H_
#define P11BENCH_SRC_RUNNER_CONTENTION_METER_H_

#include <algorithm>

#include "src/base/clock.h"
#include "src/base/cpu_times.h"
#include "src/model/observation.h"

namespace p11bench {

// Who uses the cores, from its making until it is read.
class ContentionMeter {
 public:
  Contention Read() const {
    const CpuTimes now = ReadCpuTimes();
    return {.length = MonotonicNow() - start_,
            .busy = now.busy - times_.busy,
            .idle = now.idle - times_.idle,
            .stolen = now.stolen - times_.stolen,
            .own = ProcessCpuTime() - own_,
            .runnable = std::max(0.0, std::min(now.runnable, times_.runnable))};
  }

 private:
  const Nanos start_ = MonotonicNow();
  const Nanos own_ = ProcessCpuTime();
  const CpuTimes times_ = ReadCpuTimes();
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_CONTENTION_METER_H_
