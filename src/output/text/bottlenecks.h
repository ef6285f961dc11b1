#ifndef P11BENCH_SRC_OUTPUT_TEXT_BOTTLENECKS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_BOTTLENECKS_H_

#include <string>

#include "src/model/results.h"

namespace p11bench {

// What the service adds and which gives out first, in sentences.
std::string BottleneckText(const Bottleneck& bottleneck);

// The summary's section. Empty unless a service and an HSM did the same work.
std::string BottlenecksText(const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_BOTTLENECKS_H_
