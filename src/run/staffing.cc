#include "src/run/staffing.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/plan/catalogue.h"
#include "src/source/primitive.h"

namespace p11bench {

Staffing StaffingFor(const SourceSpec& source, int64_t concurrency,
                     bool computes, int cores) {
  Staffing most = source.workers > 0 ? Staffing{source.workers, "option"}
                  : computes         ? Staffing{cores, "cores"}
                                     : Staffing{kDefaultWorkers, "default"};
  return concurrency <= most.workers ? Staffing{static_cast<int>(concurrency)}
                                     : most;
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

absl::Status CheckMemory(const Plan& plan, int cores, int64_t available) {
  for (const SeriesGroup& group : plan.groups) {
    for (const Series& series : group) {
      const SourceSpec& source = plan.sources[series.source_index];
      if (source.kind == SourceKind::kNull) continue;
      const Case heaviest = series.At(
          *std::max_element(series.levels.begin(), series.levels.end()));
      const int64_t workers = StaffingFor(source, heaviest.load.concurrency,
                                          !source.is_pkcs11(), cores)
                                  .workers;
      // A worker has two outputs and a buffer to check them in, or one buffer
      // to decrypt into; the rest is the payload, samples and references.
      const int64_t buffers = workers * (heaviest.task.Consumes() ? 1 : 3) +
                              std::min<int64_t>(workers, 8) + 4;
      const int64_t needed =
          buffers * static_cast<int64_t>(MessageCapacity(heaviest.task)) +
          heaviest.task.aad_bytes;
      if (needed > available) {
        return UsageError(heaviest.Name(), " needs ", needed >> 20,
                          " MiB of buffers for its ", workers, " workers, and ",
                          available >> 20,
                          " MiB of memory is available; lower --payload, "
                          "--concurrency or the source's workers option");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace p11bench
