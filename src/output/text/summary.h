#ifndef P11BENCH_SRC_OUTPUT_TEXT_SUMMARY_H_
#define P11BENCH_SRC_OUTPUT_TEXT_SUMMARY_H_

#include <string>

#include "src/model/format.h"
#include "src/model/results.h"

namespace p11bench {

// What closes a run: the answers, the sources side by side, capacities,
// warnings, and what was skipped or failed.
std::string SummaryText(const Results& results, const Style& style);

// What may remain on a token, and how to remove it, in several lines.
std::string LeftText(const LeftOnToken& left);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_SUMMARY_H_
