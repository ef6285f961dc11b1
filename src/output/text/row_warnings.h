#ifndef P11BENCH_SRC_OUTPUT_TEXT_ROW_WARNINGS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_ROW_WARNINGS_H_

#include <vector>

#include "src/schedule/records.h"

namespace p11bench {

// What a reader of `tally`'s record should know. `used` has the timing
// that was really used.
std::vector<Warning> WarningsFor(const Trial& trial, const Load& used,
                                 const CombinedObservation& observation,
                                 const Tally& tally);

// Adds the warnings for its outages and its changes of level.
void WarnOfTimeline(Details& details);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_ROW_WARNINGS_H_
