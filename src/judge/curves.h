// Results by sweep, and which sweeps are like for like.

#ifndef P11BENCH_SRC_JUDGE_CURVES_H_
#define P11BENCH_SRC_JUDGE_CURVES_H_

#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "src/model/results.h"

namespace p11bench {

// What was measured of one sweep, without the repetitions that were spoiled.
struct Curve {
  CaseId id;         // Of one of its cases.
  std::string name;  // Its sweep's.
  size_t source_index = 0;
  bool searched = false;
  std::map<double, Point>
      points{};  // By level. Of a search, the confirming runs.
  std::map<double, Point> steps{};
};

// In the order that they were measured.
std::vector<Curve> CurvesOf(const Results& results);

// What must agree for two sweeps to be compared.
std::string WorkOf(CaseId id);

// What may differ between two that are compared. Defaults sort first.
inline auto SetupOf(const CaseId& id) {
  return std::tuple(id.task.key_storage, id.task.key_lookup, id.task.added_rtt,
                    id.task.hash_chosen ? id.task.oaep_hash : "", id.processes,
                    id.task.api, id.task.mix_setup);
}

// Whether two set-ups conflict, and then in how many settings they differ. A
// setting that one lacks conflicts with nothing. If `one_is_in_process`, it
// also lacks a network and a choice of API.
std::pair<bool, int> Distance(const CaseId& ours, const CaseId& theirs,
                              bool one_is_in_process);

// Among the `peers` that did the same work: the first source's set-up that is
// most like `ours`. That source's other set-ups are held against its own first,
// to show what they cost. Null for the baseline itself.
const CaseId* BaselineOf(const CaseId& ours,
                         const std::vector<const CaseId*>& peers,
                         const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_CURVES_H_
