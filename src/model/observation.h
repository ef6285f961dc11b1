#ifndef P11BENCH_SRC_MODEL_OBSERVATION_H_
#define P11BENCH_SRC_MODEL_OBSERVATION_H_

#include <array>
#include <map>
#include <string>
#include <vector>

#include "src/model/task.h"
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

}  // namespace p11bench

#endif  // P11BENCH_SRC_MODEL_OBSERVATION_H_
