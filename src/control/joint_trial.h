// Measures one case on several sources, in turns where that is sound.

#ifndef P11BENCH_SRC_CONTROL_JOINT_TRIAL_H_
#define P11BENCH_SRC_CONTROL_JOINT_TRIAL_H_

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/analysis/ratios.h"
#include "src/analysis/turns.h"
#include "src/control/sources.h"
#include "src/model/record.h"
#include "src/model/sweep.h"

namespace p11bench {

using Measured = absl::StatusOr<std::vector<Record>>;

class JointTrials {
 public:
  // `on_retry` is told of each longer attempt, and why it is made.
  JointTrials(Sources& sources, TimelineWatch& watch,
              std::function<void(const Trial&, const std::string&)> on_retry)
      : sources_(sources), watch_(watch), on_retry_(std::move(on_retry)) {}

  // One result for each trial. The first is the baseline.
  std::vector<Measured> Measure(const std::vector<Trial>& trials);

  // The level at which the trial's source is fastest.
  absl::StatusOr<double> BestLevel(Trial trial,
                                   const std::vector<Point>& contenders);

 private:
  Player Prepare(const Trial& trial);
  std::vector<Player> Play(const std::vector<Trial>& trials,
                           std::vector<Measured>& results);
  void Conclude(std::vector<Player>& players, Nanos own_cpu,
                std::vector<Measured>& results);
  Measured MeasureUnbroken(const Trial& trial, const std::string& distortion);

  Sources& sources_;
  TimelineWatch& watch_;
  const std::function<void(const Trial&, const std::string&)> on_retry_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_JOINT_TRIAL_H_
