// Comparisons in words, with only the digits that their intervals support.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_WORDS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_WORDS_H_

#include <string>

#include "src/model/findings.h"
#include "src/stats/intervals.h"

namespace p11bench {

// For a ratio of speeds: "38 to 41 times slower", "2 to 4% faster",
// "no difference found (within 3%)", or with no interval "about 40 times
// slower".
std::string SpeedText(const Estimate& ratio);

// For microseconds with an interval: "adds 10 us", "saves 0.12 ms". Empty if it
// may be none.
std::string AddedTimeText(const Estimate& added);

// Both of those, or why there is no interval. Empty if the ratio is withheld.
std::string RatioText(const Ratio& ratio);
std::string RatioText(const LatencyRatio& latency);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_WORDS_H_
