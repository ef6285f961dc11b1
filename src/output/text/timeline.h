#ifndef P11BENCH_SRC_OUTPUT_TEXT_TIMELINE_H_
#define P11BENCH_SRC_OUTPUT_TEXT_TIMELINE_H_

#include <string>

#include "src/model/results.h"

namespace p11bench {

// The summary's account of outages, and of cases cut short.
std::string TimelineText(const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_TIMELINE_H_
