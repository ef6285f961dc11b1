#include "src/judge/client.h"

#include <algorithm>
#include <map>
#include <string>

#include "src/base/groups.h"

namespace p11bench {
namespace {

// The runners of one machine, which must not take each other for strangers.
struct Host {
  Contention seen;  // By the runner that saw the most cores, for longest.
  Nanos own = 0;
  double workers_queued = 0;  // On average, waiting for a core.
  double workers_busy = 0;    // On average, with a request.
};

// By the boot that their runners share. Containers have names of their own, and
// still share the cores.
std::map<std::string, Host> HostsOf(
    const std::vector<Observation>& observations) {
  std::map<std::string, Host> hosts;
  for (const Observation& each : observations) {
    const Contention& seen = each.contention;
    if (seen.length == 0) continue;
    Host& host = hosts[each.boot];
    if (seen.busy + seen.idle >= host.seen.busy + host.seen.idle)
      host.seen = seen;
    host.own += seen.own;
    host.workers_queued += ToSeconds(seen.queued) / ToSeconds(seen.length);
    host.workers_busy +=
        each.measurement.whole.service.sum() /
        static_cast<double>(std::max<Nanos>(1, each.measurement.window));
  }
  return hosts;
}

double ShareOfCores(Nanos time, const Contention& seen) {
  return ToSeconds(time) /
         ToSeconds(std::max<Nanos>(1, seen.busy + seen.idle + seen.stolen));
}

// Of the CPU time that was wanted.
double StolenShare(const Contention& seen) {
  return ToSeconds(seen.stolen) /
         ToSeconds(std::max<Nanos>(1, seen.busy + seen.stolen));
}

std::optional<BusyClient> WhatKeptBusy(const Host& host) {
  const Contention& seen = host.seen;
  if (seen.stolen >= kLeastCpuTime && StolenShare(seen) >= kStolenOfWanted &&
      ToSeconds(seen.stolen) >= kStolenOfLength * ToSeconds(seen.length))
    return BusyClient{true, ShareOfCores(seen.stolen, seen)};

  const Nanos others = seen.busy - host.own;
  if (others < kLeastCpuTime || ShareOfCores(seen.idle, seen) > kIdleEnough)
    return std::nullopt;
  const double taken = ShareOfCores(others, seen);
  const bool held_up =
      taken >= kOthersHoldUp &&
      host.workers_queued >= kWorkersHeldUp * host.workers_busy;
  const bool crowded = taken >= kOthersCrowd && seen.runnable >= kCrowdThreads;
  if (!held_up && !crowded) return std::nullopt;
  return BusyClient{false, taken};
}

}  // namespace

std::optional<BusyClient> FindBusyClient(
    const std::vector<Observation>& observations) {
  for (const auto& [boot, host] : HostsOf(observations)) {
    if (const std::optional<BusyClient> busy = WhatKeptBusy(host)) return busy;
  }
  return std::nullopt;
}

double CoreWaitOf(const std::vector<Observation>& observations) {
  double most = 0;
  for (const auto& [boot, host] : HostsOf(observations)) {
    // Workers also wait for each other, so other work costs them no more than
    // the cores that they did not have, and nothing on a quiet client.
    const double lacked =
        WhatKeptBusy(host)
            ? std::max(0.0, 1 - ShareOfCores(host.own, host.seen))
            : 0;
    const double queued = std::min(
        host.workers_busy > 0 ? host.workers_queued / host.workers_busy : 1,
        lacked);
    // Workers that mostly sleep lose no more time than was stolen in all.
    const double stolen =
        std::min(StolenShare(host.seen),
                 ToSeconds(host.seen.stolen) / ToSeconds(host.seen.length));
    most = std::max(most, 1 - (1 - queued) * (1 - stolen));
  }
  return most;
}

Point Unspoiled(const Point& point) {
  Point clean = Filtered(point, [](const Record* row) {
    return !row->details.is_disturbed() || row->details.errors > 0;
  });
  // One alone shows no scatter, and would be taken for exact.
  if (clean.size() < 2) return point;
  const double slowest =
      std::ranges::min(Mapped(clean, &Record::items_per_second));
  // If most are slower than the client accounts for, the source is to blame.
  const auto unexcused = std::ranges::count_if(point, [&](const Record* row) {
    return row->items_per_second < slowest * (1 - ExcusedShare(row->details));
  });
  return unexcused > std::ssize(clean) ? point : clean;
}

double ExcusedShare(const Details& details) {
  return std::min(kMostExcused,
                  details.conditions.core_wait +
                      details.client_paused / std::max(1.0, details.window));
}

}  // namespace p11bench
