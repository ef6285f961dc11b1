#ifndef P11BENCH_SRC_ANALYSIS_SEARCH_H_
#define P11BENCH_SRC_ANALYSIS_SEARCH_H_

#include <optional>
#include <vector>

#include "src/analysis/judge.h"
#include "src/model/load.h"

namespace p11bench {

// Finds the largest load that meets a limit: grows, bisects, then confirms
// with a full-length run, stepping down until one holds. It only chooses
// loads; the caller measures them. The same evidence gives the same choices,
// so a resumed run replays its steps from the file.
class CapacitySearch {
 public:
  struct Step {
    Load load;
    bool confirming = false;
  };

  // `full` has the confirming run's timing, and the highest level to try.
  CapacitySearch(const Load& full, const Slo& slo);

  // The timing of a step that steers the search.
  static Load ShortStep(const Load& full, const Slo& slo);

  // Nothing once the answer is known.
  std::optional<Step> Next() const;

  // Takes the result of Next: one row for a step, each repetition to confirm.
  void Take(const std::vector<Evidence>& repetitions);

  Capacity Answer() const;

 private:
  enum class Stage { kStepping, kConfirming, kDone };

  void TakeStep(const Evidence& evidence);
  void TakeConfirmation();
  bool ContradictsFailure(const Evidence& confirming) const;
  JudgedLoad Assess(const std::vector<Evidence>& repetitions) const;

  Load full_;
  Slo slo_;
  Stage stage_ = Stage::kStepping;
  double level_;
  double passed_ = 0;      // The highest level that passed, or 0.
  double failed_ = 0;      // The lowest that failed, or 0.
  bool doubtful_ = false;  // No second step has borne that failure out.
  bool failure_contradicted_ =
      false;  // The confirming run says it was a stall.
  double passed_items_per_second_ = 0;
  int retreats_ = 0;
  std::vector<JudgedLoad> tried_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_ANALYSIS_SEARCH_H_
