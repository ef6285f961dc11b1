#ifndef P11BENCH_SRC_RUN_SERIES_JOB_H_
#define P11BENCH_SRC_RUN_SERIES_JOB_H_

#include <optional>
#include <vector>

#include "src/analysis/search.h"
#include "src/config/plan.h"
#include "src/results/results.h"
#include "src/results/row.h"

namespace p11bench {

// Says what a series still needs, by looking at the results so far. A fresh run
// and a resumed one therefore take the same path.
class SeriesJob {
 public:
  explicit SeriesJob(const Series& series) : series_(series) {}

  // The next trial that `results` lacks. When there is none, adds the series's
  // capacities; do not call it again.
  std::optional<Trial> Next(Results& results);

  // Roughly how long what `results` lacks will take, without set-up.
  static Nanos Estimate(const Series& series, const Results& results);

 private:
  std::optional<Trial> NextOfSweep(Results& results);
  std::optional<Trial> NextOfSearch(Results& results);
  Trial TrialOf(const Load& load, const std::string& search) const;
  Json CapacityEntry(const Slo& slo, const Capacity& capacity) const;

  const Series& series_;
  size_t position_ =
      0;  // Of the level in a sweep, or of the limit in a search.
  std::optional<CapacitySearch> search_;
  bool measured_a_step_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SERIES_JOB_H_
