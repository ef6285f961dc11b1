#include "src/engine/stop_rule.h"

#include <algorithm>

namespace p11bench {

void StopRule::Add(const Slice& slice) {
  slices_.push_back(slice);
  length_ += slice.length;
  for (; length_ - slices_.front().length >= kSecond; slices_.pop_front())
    length_ -= slices_.front().length;
}

bool StopRule::IsBroken(const Late& overdue, bool ended) {
  Slice sum;
  for (const Slice& slice : slices_) {
    sum.successes += slice.successes;
    sum.failures += slice.failures;
    sum.paused += slice.paused;
    for (size_t index = 0; index < sum.slow.size(); ++index)
      sum.slow[index] += slice.slow[index];
  }
  const double seen = ended ? 1 : std::min(1.0, ToSeconds(length_));
  const auto check = [&](const Breach& breach, double allowed) {
    if (static_cast<double>(breach.bad) * seen >
            allowed * static_cast<double>(breach.total) * (1 + 1e-9) &&
        !std::exchange(broken_, true))
      on_breach_({breach.latency, breach.bad, breach.total, sum.paused});
  };
  check({nullptr, sum.failures, sum.successes + sum.failures}, limits_.errors);
  for (size_t index = 0; index < limits_.latencies.size(); ++index) {
    const Slo& slo = limits_.latencies[index];
    check({&slo, sum.slow[index] + overdue[index],
           sum.successes + overdue[index]},
          1 - slo.percentile / 100);
  }
  return broken_;
}

}  // namespace p11bench
