#include "src/run/staffing.h"

#include <algorithm>
#include <map>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/crypto/primitive.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

int64_t BufferBytes(const Task& task, int64_t workers) {
  // A worker has two outputs and a buffer to check them in, or one buffer to
  // decrypt into; the rest is the payload, samples and references.
  const int64_t buffers =
      workers * (task.Consumes() ? 1 : 3) + std::min<int64_t>(workers, 8) + 4;
  return buffers * static_cast<int64_t>(MessageCapacity(task)) + task.aad_bytes;
}

absl::Status CheckBuffers(const Case& subject, const SourceSpec& source,
                          const std::vector<Client>& clients) {
  struct Demand {
    int64_t workers = 0;
    int64_t bytes = 0;
  };
  std::map<std::string, Demand> by_host;
  const int64_t active =
      std::min<int64_t>(std::ssize(clients), subject.load.concurrency);
  for (int rank = 0; rank < active; ++rank) {
    const int64_t share = Share(subject.load.concurrency, active, rank);
    const Client& client = clients[rank];
    const int cores =
        std::max(1, client.cores / ClientsOnHost(clients, active, rank));
    const int workers =
        StaffingFor(source, share, source.Has(SourceDescriptor::kInProcess),
                    cores)
            .workers;
    Demand& demand = by_host[client.host];
    demand.workers += workers;
    demand.bytes += BufferBytes(subject.task, workers);
  }
  for (const Client& client : clients) {
    const Demand& demand = by_host[client.host];
    if (demand.bytes <= client.memory) continue;
    return UsageError(subject.Name(), " needs ", demand.bytes >> 20,
                      " MiB of buffers for its ", demand.workers, " workers",
                      clients.size() > 1 ? " on " + Printable(client.host) : "",
                      ", and ", client.memory >> 20,
                      " MiB of memory is available; lower --payload, "
                      "--concurrency or the source's workers option");
  }
  return absl::OkStatus();
}

}  // namespace

Staffing StaffingFor(const SourceSpec& source, int64_t concurrency,
                     bool computes, int cores) {
  Staffing most = source.workers > 0 ? Staffing{source.workers, "option"}
                  : computes         ? Staffing{cores, "cores"}
                                     : Staffing{1000, "default"};
  return concurrency <= most.workers ? Staffing{static_cast<int>(concurrency)}
                                     : most;
}

int ClientsOnHost(const std::vector<Client>& clients, int64_t active,
                  int rank) {
  return static_cast<int>(
      std::ranges::count(clients.begin(), clients.begin() + active,
                         clients[rank].host, &Client::host));
}

Nanos TimerSlackFor(const Load& load, Nanos added_rtt) {
  constexpr int kManyInStep = 16;
  constexpr double kManyASecond = 20'000;
  const Nanos small_beside_delay = added_rtt > 0 ? added_rtt / 50 : kNever;
  if (load.kind == LoadKind::kBurst ||
      (load.kind == LoadKind::kUsers && load.think == 0)) {
    // Only the simulated delays sleep, and they end together.
    return added_rtt > 0 && load.concurrency >= kManyInStep
               ? std::min(100 * kMicrosecond, small_beside_delay)
               : 0;
  }
  const double requests = load.kind == LoadKind::kRate
                              ? load.rate
                              : static_cast<double>(load.concurrency) /
                                    ToSeconds(load.think + added_rtt);
  return requests * (added_rtt > 0 ? 2 : 1) >= kManyASecond
             ? std::min(40 * kMicrosecond, small_beside_delay)
             : 0;
}

absl::Status CheckMemory(const Plan& plan, const std::vector<Client>& clients) {
  for (const SeriesGroup& group : plan.groups) {
    for (const Series& series : group) {
      const SourceSpec& source = plan.sources[series.source_index];
      if (source.Has(SourceDescriptor::kHasNoBuffers)) continue;
      RETURN_IF_ERROR(
          CheckBuffers(series.At(*std::max_element(series.levels.begin(),
                                                   series.levels.end())),
                       source, clients));
    }
  }
  return absl::OkStatus();
}

}  // namespace p11bench
