// The order of a run's trials. A run and its forecast both follow it.

#ifndef P11BENCH_SRC_SCHEDULE_AGENDA_H_
#define P11BENCH_SRC_SCHEDULE_AGENDA_H_

#include <memory>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "src/schedule/sweep_progress.h"

namespace p11bench {

// The sweeps of some groups take it in turn to measure a case.
class Agenda {
 public:
  // With `random`, they do so in random order.
  explicit Agenda(std::span<const SweepGroup> groups,
                  std::mt19937_64* random = nullptr);

  // The trials to measure together next. None once every sweep is done.
  std::vector<Trial> Next(const Results& results);

  // Of the sweeps that have ended since the last call.
  std::vector<Capacity> TakeCapacities() {
    return std::exchange(capacities_, {});
  }
  // Of the others, for a run that --stop_if has ended.
  std::vector<Capacity> CapacitiesSoFar(const Results& results);

 private:
  struct Unfinished {
    const SweepGroup* group;
    std::unique_ptr<SweepProgress> progress;
  };

  std::mt19937_64* random_;
  std::vector<Unfinished> sweeps_;
  size_t next_ = 0;
  std::vector<Capacity> capacities_;
};

// The next trials that saturate a group's sources, once its own cases are done.
// Empty when none is left.
std::vector<Trial> NextToSaturate(const SweepGroup& group,
                                  const Results& results);

// Whether `trials` are measured in turns, and not each in one window.
inline bool AreInTurns(std::span<const Trial> trials) {
  const Patience& patience = trials.front().patience;
  return patience.takes_turns && (trials.size() > 1 || patience.precision > 0);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_AGENDA_H_
