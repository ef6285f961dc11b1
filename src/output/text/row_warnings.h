// What a reader of one row should know: each cause, and then its remedy.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_ROW_WARNINGS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_ROW_WARNINGS_H_

#include <optional>
#include <string>
#include <vector>

#include "src/judge/steadiness.h"
#include "src/model/sweep.h"

namespace p11bench {

struct RowFacts {
  const Trial& trial;
  const Load& used;  // With the timing that was really used.
  const CombinedObservation& observation;
  const Tally& tally;
  const Histogram& unfinished;
  const Details& details;
  const std::optional<Unsteady>& unsteady;
};

std::vector<Warning> WarningsFor(const RowFacts& facts);

// The messages for a row that is not steady, and for one with overdue requests.
std::string UnsteadyText(Steadiness steadiness, const std::string& cause);
std::string OverdueText(const Histogram& unfinished);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_ROW_WARNINGS_H_
