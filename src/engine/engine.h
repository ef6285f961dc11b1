#ifndef P11BENCH_SRC_ENGINE_ENGINE_H_
#define P11BENCH_SRC_ENGINE_ENGINE_H_

#include <functional>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "src/base/operation.h"
#include "src/base/thread_pool.h"
#include "src/engine/stop_rule.h"
#include "src/model/load.h"
#include "src/stats/measurement.h"
#include "src/stats/progress.h"

namespace p11bench {

// Where a load that has lost its process is to go on.
struct Handover {
  Nanos begin = 0;  // As its Progress gave these two.
  int64_t started_at = 0;
  // Requests due until this long after `begin` have been sent. A user's next
  // one is due then.
  Nanos sent_until = 0;
};

struct EngineOptions {
  // The source computes on the calling thread, and there is a core for each
  // worker: each gets a lane of its own.
  bool lanes = false;
  Nanos timer_slack = 0;      // How late the workers' sleeps may end.
  Nanos lead = kMillisecond;  // For the first thread to wake before the load.
  // The case ends if requests fail, and none succeeds, for this long.
  Nanos failure_patience = 5 * kSecond;
  StopRule* stop_rule = nullptr;  // A breach ends the load as Ctrl-C would.
  // Needs a load that has a timeline. It must not block.
  std::function<void(const Progress&)> on_progress{};
  std::optional<Handover> handover{};
};

// Runs `load` with a worker for each operation.
absl::StatusOr<Measurement> RunLoad(const Load& load,
                                    std::span<Operation* const> operations,
                                    ThreadPool& pool,
                                    const EngineOptions& options);

// The ages, when the window closes, of the requests that are due after a
// handover that never takes place.
Histogram NeverSent(const Load& load, Nanos sent_until);

// What timing one request costs, in nanoseconds.
double MeasureLoopCost();

}  // namespace p11bench

#endif  // P11BENCH_SRC_ENGINE_ENGINE_H_
