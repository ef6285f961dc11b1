#ifndef P11BENCH_SRC_RUNNER_REQUEST_FACTS_H_
#define P11BENCH_SRC_RUNNER_REQUEST_FACTS_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "src/sources/key_source.h"

namespace p11bench {

// What a few requests, one at a time, tell about a task.
struct RequestFacts {
  std::map<std::string, double> round_trips;  // By part; "" is the whole.
  bool blocks = false;
  Nanos quickest = kNever;  // For a mix, the mean of its parts'.
  std::map<std::string, RequestFacts> parts{};  // Of a mix.
};

absl::StatusOr<RequestFacts> RequestFactsOf(const KeySource& source,
                                            const Task& task,
                                            const PreparedTask& prepared);

// Ends a request that is outside any measurement.
absl::Status WholeRequest(Operation& operation, Outcome ran);

inline bool EndsCase(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsDataLoss(status);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_REQUEST_FACTS_H_
