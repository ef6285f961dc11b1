#ifndef P11BENCH_SRC_SCHEDULE_SWEEP_PROGRESS_H_
#define P11BENCH_SRC_SCHEDULE_SWEEP_PROGRESS_H_

#include <optional>
#include <vector>

#include "src/model/results.h"
#include "src/model/sweep.h"
#include "src/schedule/limit_search.h"

namespace p11bench {

// Says what a sweep still needs, by looking at the results so far. A fresh run
// and a resumed one therefore take the same path.
class SweepProgress {
 public:
  explicit SweepProgress(Sweep sweep) : sweep_(std::move(sweep)) {}

  // The next trial that `results` lacks. A sweep, but no search, starts to look
  // `skip` levels further on.
  std::optional<Trial> Next(const Results& results, size_t skip = 0);

  // The next trial that this sweep lacks at `trial`'s level.
  std::optional<Trial> PartnerOf(const Trial& trial,
                                 const Results& results) const;

  // Complete once Next has returned nothing.
  const std::vector<Capacity>& capacities() const { return capacities_; }

  // For a run that --stop_if has ended: what the loads that passed have shown.
  std::vector<Capacity> CapacitiesSoFar(const Results& results);

 private:
  std::optional<Trial> NextOfSearch(const Results& results);
  std::optional<Trial> ConfirmPeak(Saturation saturation,
                                   const Results& results);
  std::optional<Trial> IfMissing(const Load& load, SearchRole role,
                                 const Results& results) const;

  const Sweep sweep_;
  std::vector<Capacity> capacities_;
  size_t levels_done_ = 0;
  std::optional<LimitSearch> search_;
  bool measured_a_step_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_SWEEP_PROGRESS_H_
