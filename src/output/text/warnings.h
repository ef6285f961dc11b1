// The rows' warnings, gathered for the summary.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_WARNINGS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_WARNINGS_H_

#include <string>

#include "src/model/results.h"

namespace p11bench {

// True if it follows from how the run was set up, and not from anything that
// went wrong. It would be on row after row, so the console says it only once.
bool IsOfSetUp(const Warning& warning, const Details& details);

// The summary's sections of warnings and of notes on the set-up. Empty if there
// are neither.
std::string WarningsText(const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_WARNINGS_H_
