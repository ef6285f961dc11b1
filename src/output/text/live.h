#ifndef P11BENCH_SRC_OUTPUT_TEXT_LIVE_H_
#define P11BENCH_SRC_OUTPUT_TEXT_LIVE_H_

#include <deque>
#include <string>

#include "src/model/format.h"
#include "src/model/timeline.h"

namespace p11bench {

// A running load, in words and in a small chart.

// "500/s, p99 1.20 ms, 3 errors". `silence` is how long nothing has succeeded,
// if that is unusual.
std::string SecondText(const Step& second, Nanos silence, const Style& style);

// A letter for each of the last `width` seconds' throughput, in plain ASCII
// unless `unicode`. One with errors and no success is an x.
std::string Sparkline(const std::deque<Step>& seconds, size_t width,
                      bool unicode);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_LIVE_H_
