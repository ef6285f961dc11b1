// The trials that tell what limits a source, once its peak is known.

#ifndef P11BENCH_SRC_SCHEDULE_CROSS_CHECKS_H_
#define P11BENCH_SRC_SCHEDULE_CROSS_CHECKS_H_

#include <optional>
#include <vector>

#include "src/model/results.h"
#include "src/model/sweep.h"

namespace p11bench {

// Library or appliance? The load that saturated a source, to be shared with one
// more process. `sweeps` are all of that source's. Nothing if the source
// computes here, has not levelled off, or has had this trial.
std::optional<Trial> TwoProcessTrial(const std::vector<Sweep>& sweeps,
                                     const Results& results);

// Service or HSM? Each entry is either the HSM's direct caller alone, or the
// service at its peak together with that caller.
std::vector<std::vector<Trial>> DirectCallerTrials(
    const std::vector<Sweep>& sweeps, const Results& results);

// For a profile: the next trial that times the source's round trip, or tests a
// guess at its engines. `sweep` is any of the source's.
std::optional<Trial> DiagnosisTrial(const Sweep& sweep, bool has_sessions,
                                    const Results& results);

// True if its failure costs only a sentence, and so fails nothing.
inline bool IsOptional(const Trial& trial) {
  return trial.search == SearchRole::kTwoProcesses ||
         trial.search == SearchRole::kDiagnosis;
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_CROSS_CHECKS_H_
