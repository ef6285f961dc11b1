#ifndef P11BENCH_SRC_SCHEDULE_PEAK_SEARCH_H_
#define P11BENCH_SRC_SCHEDULE_PEAK_SEARCH_H_

#include <optional>
#include <vector>

#include "src/schedule/search.h"

namespace p11bench {

// Finds the highest throughput of a closed loop: adds users until twice in a
// row that gains nothing, then confirms the fewest that came near the best.
class PeakSearch final : public Search {
 public:
  explicit PeakSearch(const Load& full) : full_(full) {}

  std::optional<Step> Next() const override;
  void Take(const std::vector<Evidence>& repetitions) override;
  Capacity Answer() const override;

 private:
  void TakeStep(const JudgedLoad& step);

  Load full_;
  double level_ = 1;
  bool confirming_ = false;
  bool done_ = false;
  double best_ = 0;     // The steps' highest throughput.
  int flat_steps_ = 0;  // The latest, which did not beat it.
  std::vector<JudgedLoad> steps_, runs_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_PEAK_SEARCH_H_
