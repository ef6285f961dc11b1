// Why a profiled source is no faster. It is taken for some engines behind a
// network, so that a request's time is its round trips and one engine's time,
// and the peak is the engines over that time. docs/methods.md has the method.

#ifndef P11BENCH_SRC_JUDGE_DIAGNOSIS_H_
#define P11BENCH_SRC_JUDGE_DIAGNOSIS_H_

#include <optional>
#include <string>
#include <vector>

#include "src/judge/saturation.h"

namespace p11bench {

// The case that opens and closes sessions, which takes a device no work.
CaseId IdleCallsLike(const CaseId& id);

// If there are so many engines, a burst of that size is served in one go, and a
// burst of one more is not.
struct EngineGuess {
  CaseId Burst(int64_t size) const;

  CaseId id;  // Of a task that shows it well.
  int64_t engines = 0;
  double latency = 0;      // Of one request, in microseconds.
  double engine_time = 0;  // The part of `latency` that an engine works.
};

// True if some task filled it, so that there may be engines to find.
bool FillsDevice(const std::string& source, const Results& results);

// From the peaks of `source`. Nothing unless its device limits them.
std::optional<EngineGuess> GuessEngines(const std::string& source,
                                        const Results& results);

// `results` has its peaks.
std::vector<Diagnosis> Diagnose(const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_DIAGNOSIS_H_
