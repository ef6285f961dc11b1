// What became of each case of a source, and whether it is now failing.

#ifndef P11BENCH_SRC_JUDGE_OUTCOMES_H_
#define P11BENCH_SRC_JUDGE_OUTCOMES_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "src/model/results.h"

namespace p11bench {

// Some repetitions may be measured and others fail.
struct CaseOutcome {
  bool has_failures() const { return failure != nullptr || errors > 0; }
  // A search chose this load, so another search is not expected to have it.
  bool was_searched() const {
    return !rows.empty() && rows.front()->search == SearchRole::kConfirm;
  }
  bool is_expected_again() const { return !rows.empty() && !was_searched(); }

  CaseId id;
  std::string name;
  Point rows{};
  const Absence* failure = nullptr;  // It may be that it broke --stop_if.
  const Absence* skip = nullptr;
  bool was_cut_short = false;
  int64_t requests = 0, errors = 0;
  std::set<std::string> error_codes{};
};

// Without the steps of a search.
std::vector<CaseOutcome> OutcomesOf(const Results& results,
                                    const std::string& source);

// True if the case was measured before, and now is not or has new failures.
bool NowFails(const CaseOutcome& before, const CaseOutcome& after);

// The entry that says that the source broke --stop_if. Null if it did not.
const Absence* StopOf(const Results& results, const std::string& source);

// True if `stop` came in the same case as `id`, of whichever source. With
// `at_any_load`, in the same sweep.
bool StoppedIn(const Absence* stop, CaseId id, bool at_any_load = false);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_OUTCOMES_H_
