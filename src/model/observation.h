#ifndef P11BENCH_SRC_MODEL_OBSERVATION_H_
#define P11BENCH_SRC_MODEL_OBSERVATION_H_

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/model/task.h"
#include "src/model/timeline.h"
#include "src/model/verified.h"
#include "src/stats/measurement.h"

namespace p11bench {

// Why a case has fewer workers than requests.
enum class WorkerLimit { kNone, kCores, kSessions, kOption, kDefault, kLogin };
constexpr auto NamesOf(WorkerLimit) {
  return std::array{"", "cores", "sessions", "option", "default", "login"};
}

// Where the token kept the keys, if not where it was asked to.
inline KeyStorage StorageIn(const Method& method) {
  const auto stored = method.variant.find("key_storage");
  return stored == method.variant.end()
             ? KeyStorage::kNone
             : FromName<KeyStorage>(stored->second).value_or(KeyStorage::kNone);
}

// Among a method's fallbacks: what the token said to one more session.
inline constexpr char kFewerSessions[] = "fewer sessions than requests";

// Who used a runner's cores during a load, warm-up included.
struct Contention {
  Nanos length = 0;
  Nanos busy = 0;  // By any process on them, summed over the cores.
  Nanos idle = 0;
  Nanos stolen = 0;     // By the hypervisor.
  Nanos own = 0;        // By this runner.
  Nanos queued = 0;     // That its workers waited for a core.
  double runnable = 0;  // Other processes' threads that wanted each core.
};

// What differs among the parts of a mix.
struct PartFacts {
  Method method;
  bool computes_on_client = false;
  Nanos quickest = 0;  // Of a few requests alone, if it was timed so.
};

// What one runner saw of one trial.
struct Observation {
  Measurement measurement;
  Method method;
  std::map<std::string, double> round_trips;  // By part; "" is the whole.
  std::map<std::string, int64_t> keys_used;   // Likewise, where there are many.
  std::map<std::string, PartFacts> parts;
  bool computes_on_client = false;
  WorkerLimit worker_limit = WorkerLimit::kNone;

  int rank = 0;
  std::string host;
  std::string boot;       // Runners that have the same one share a clock.
  double cpu_budget = 1;  // Cores that the host offers.
  double cores_used = 0;  // Cores that requests kept busy.
  Contention contention;
  std::vector<int64_t>
      output_sketch;     // Prints of outputs that must not repeat.
  double loop_cost = 0;  // Nanoseconds that timing one request costs.
};

// Other work on a client, which took cores that the runners wanted.
struct BusyClient {
  bool by_hypervisor = false;  // And not by other processes.
  double taken = 0;            // The share of the machine's CPU time.
};

// What all the runners of a trial saw together.
struct CombinedObservation {
  Observation total;
  std::vector<double> rank_items_per_second;
  double cpu_utilization = 0;  // Of the busiest host.
  // On some host more threads than cores used up the CPU, so its scheduler,
  // not the source, decided the latencies.
  bool client_saturated = false;
  std::optional<BusyClient> busy_client;
  double core_wait = 0;  // As in a row's Conditions.
  // How much longer the runners' windows took together than the longest alone,
  // if that is enough to matter. Their requests were then not all at once.
  Nanos skew = 0;
  Nanos span = 0;  // The longest that one took from opening to closing.
  std::map<std::string, Timeline> timelines;  // By part, if the load has one.
  double slowest_burst =
      0;  // The longest of the runners' means, in nanoseconds.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_OBSERVATION_H_
