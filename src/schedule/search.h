#ifndef P11BENCH_SRC_SCHEDULE_SEARCH_H_
#define P11BENCH_SRC_SCHEDULE_SEARCH_H_

#include <memory>
#include <optional>
#include <vector>

#include "src/judge/limits.h"
#include "src/model/findings.h"
#include "src/model/load.h"

namespace p11bench {

// Chooses loads; the caller measures them. The same evidence gives the same
// choices, so a resumed run replays its steps from the file.
class Search {
 public:
  struct Step {
    Load load;
    bool confirming = false;  // A full-length run, which alone can answer.
  };

  virtual ~Search() = default;

  // Nothing once the answer is known.
  virtual std::optional<Step> Next() const = 0;

  // Takes the result of Next: one row for a step, each repetition to confirm.
  virtual void Take(const std::vector<Evidence>& repetitions) = 0;

  virtual Capacity Answer() const = 0;
};

// `full` has the confirming runs' timing, and the highest level to try.
std::unique_ptr<Search> NewSearch(const Load& full, const Slo& slo);

// The timing of a step, and of a confirming run, whose requests are expected
// to take `latency`.
Load ShortStep(const Load& full, Nanos latency);
Load FullRun(const Load& full, Nanos latency);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_SEARCH_H_
