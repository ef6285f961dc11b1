// Measures a trial again, for longer, until its row can be relied on.

#ifndef P11BENCH_SRC_SCHEDULE_ATTEMPTS_H_
#define P11BENCH_SRC_SCHEDULE_ATTEMPTS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/model/sweep.h"
#include "src/schedule/records.h"

namespace p11bench {

// No window is lengthened past this, and nor is a warm-up with its window.
inline constexpr Nanos kLongestAttempt = 120 * kSecond;

// Runs one attempt. `why` says what the one before it lacked.
using Attempt = std::function<absl::StatusOr<CombinedObservation>(
    const Trial&, const std::string& why)>;

// The records of the last attempt.
absl::StatusOr<std::vector<Record>> MeasureTrial(const Trial& trial,
                                                 const Attempt& attempt);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_ATTEMPTS_H_
