#include "src/schedule/search.h"

#include <algorithm>

#include "src/schedule/limit_search.h"
#include "src/schedule/peak_search.h"

namespace p11bench {

std::unique_ptr<Search> NewSearch(const Load& full, const Slo& slo) {
  // More users never fail to keep up, so nothing but their throughput can tell.
  if (slo == kNoLimit && full.kind == LoadKind::kUsers)
    return std::make_unique<PeakSearch>(full);
  return std::make_unique<LimitSearch>(full, slo);
}

Load FullRun(const Load& full, Nanos latency) {
  Load run = full;
  // Users who start together have short first latencies, so let those pass.
  run.warmup =
      std::max(full.warmup, (latency * 3 / 2) / kMillisecond * kMillisecond);
  return run;
}

Load ShortStep(const Load& full, Nanos latency) {
  Load step = full;
  step.ramp = 0;
  step.duration = std::min(
      full.duration, std::max({full.duration / 15, kSecond,
                               4 * latency / kMillisecond * kMillisecond}));
  step.warmup =
      std::min(full.duration, std::max(100 * kMillisecond, full.think));
  return FullRun(step, latency);
}

}  // namespace p11bench
