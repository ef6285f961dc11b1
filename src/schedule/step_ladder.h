#ifndef P11BENCH_SRC_SCHEDULE_STEP_LADDER_H_
#define P11BENCH_SRC_SCHEDULE_STEP_LADDER_H_

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "src/model/timeline.h"
#include "src/stats/measurement.h"

namespace p11bench {

// Some requests, by part of the mix. "" is the whole.
using Tallies = std::map<std::string, Tally>;

void MergeTallies(const Tallies& from, Tallies& into);

Step StepOf(const Tally& tally, Nanos at, Nanos length);

// Keeps a timeline within kMostSteps by merging steps in twos, fours and so on.
// Percentiles cannot be merged later, so every rung is built from the start,
// and the finest is dropped when it is full.
class StepLadder {
 public:
  static constexpr size_t kMostSteps = 1000;

  // For at most `count` steps.
  explicit StepLadder(int64_t count);

  // The next step ends at `end`, from the window's opening.
  void Add(const Tallies& tallies, Nanos end);

  std::vector<Step> Of(const std::string& part) const;
  Nanos end() const { return end_; }

 private:
  struct Rung {
    int64_t size;  // In steps.
    std::vector<std::map<std::string, Step>> closed{};
    Tallies open{};
    Nanos open_from = 0;
  };

  std::deque<Rung> rungs_;
  int64_t count_ = 0;
  Nanos end_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_STEP_LADDER_H_
