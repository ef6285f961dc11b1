// Comparisons in words, with only the digits that their intervals support.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_WORDS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_WORDS_H_

#include <string>
#include <utility>

#include "src/model/findings.h"

namespace p11bench {

// For a ratio of speeds: "38 to 41 times slower", "2 to 4% faster",
// "no difference found (within 3%)", or with no interval "about 40 times
// slower".
std::string SpeedText(const Estimate& ratio);

// The same for a ratio that has a value. On a lower bound it gives only the end
// that is known: "at least 3 times faster", "at worst 2.6 times slower".
std::string BoundedSpeedText(const Ratio& ratio);

// For microseconds with an interval: "adds 10 us", "saves 0.12 ms". Empty if it
// may be none, unless it is to have its margin: "adds 0.12 ms ± 0.02".
std::string AddedTimeText(const Estimate& added, bool with_margin = false);

// Its size alone: "0.012 ms", or with no interval "about 4.1 ms".
std::string MillisecondsText(const Estimate& added);

// Rounded up: "3%", "a factor of 4".
std::string MarginText(double factor);

// The change and its interval, with fewer digits the wider that is: "-11.5%"
// and "-12.0% to -10.9%".
std::pair<std::string, std::string> PercentChange(const Estimate& ratio);

// The speed and the added time, or why there is no interval. Empty if the ratio
// is withheld.
std::string RatioText(const Ratio& ratio);
std::string RatioText(const LatencyRatio& latency);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_WORDS_H_
