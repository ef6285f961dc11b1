#include "src/judge/client.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"

namespace p11bench {
namespace {

// The runners of one machine, which must not take each other for strangers.
struct Host {
  Contention seen;  // By the runner that saw the most cores, for longest.
  Nanos own = 0;
  double workers_queued = 0;  // On average, waiting for a core.
  double workers_busy = 0;    // On average, with a request.
};

std::string WhatKeptBusy(const Host& host) {
  // The kernel counts in hundredths of a second.
  constexpr Nanos kLeast = 50 * kMillisecond;
  const Contention& seen = host.seen;
  const auto share = [&](Nanos time) {
    return ToSeconds(time) / ToSeconds(seen.busy + seen.idle + seen.stolen);
  };
  if (seen.stolen >= std::max(kLeast, seen.length / 10) &&
      seen.stolen >= (seen.busy + seen.stolen) * 3 / 20)
    return absl::StrFormat(
        "the hypervisor took %.0f%% of this machine's CPU time",
        100 * share(seen.stolen));
  const Nanos others = seen.busy - host.own;
  if (others < kLeast || share(seen.idle) > 0.2) return "";
  const bool held_up =
      share(others) >= 0.15 && host.workers_queued >= 0.1 * host.workers_busy;
  const bool crowded = share(others) >= 0.6 && seen.runnable >= 2;
  return held_up || crowded
             ? absl::StrFormat(
                   "other processes took %.0f%% of this machine's CPU time",
                   100 * share(others))
             : "";
}

}  // namespace

std::string WhatKeptClientBusy(const std::vector<Observation>& observations) {
  std::map<std::string, Host> hosts;
  for (const Observation& each : observations) {
    const Contention& seen = each.contention;
    if (seen.length == 0) continue;
    // Containers have names of their own, and still share the cores.
    Host& host = hosts[each.boot];
    if (seen.busy + seen.idle >= host.seen.busy + host.seen.idle)
      host.seen = seen;
    host.own += seen.own;
    host.workers_queued += ToSeconds(seen.queued) / ToSeconds(seen.length);
    host.workers_busy += each.measurement.whole.service.sum() /
                         static_cast<double>(each.measurement.window);
  }
  for (const auto& [boot, host] : hosts) {
    if (std::string cause = WhatKeptBusy(host); !cause.empty()) return cause;
  }
  return "";
}

}  // namespace p11bench
