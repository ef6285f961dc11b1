#ifndef P11BENCH_SRC_RESULTS_WARNINGS_H_
#define P11BENCH_SRC_RESULTS_WARNINGS_H_

#include <string>
#include <vector>

#include "src/model/task.h"
#include "src/results/observation.h"

namespace p11bench {

struct Warning {
  std::string code;
  std::string message;  // The cause, then the remedy.
};

// What a reader of `tally`'s row should know. `planned_window` is the duration
// that was asked for.
std::vector<Warning> WarningsFor(const Case& measured,
                                 const CombinedObservation& observation,
                                 const Tally& tally,
                                 const std::vector<Slo>& slos,
                                 Nanos planned_window);

}  // namespace p11bench

#endif  // P11BENCH_SRC_RESULTS_WARNINGS_H_
