// Measures one case on several sources, in turns where that is sound.

#ifndef P11BENCH_SRC_RUN_JOINT_TRIAL_H_
#define P11BENCH_SRC_RUN_JOINT_TRIAL_H_

#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/judge/ratios.h"
#include "src/model/record.h"
#include "src/model/sweep.h"
#include "src/run/sources.h"
#include "src/schedule/turns.h"

namespace p11bench {

using Measured = absl::StatusOr<std::vector<Record>>;

// Requests that failed in a load that has no row count in the task's next row.
class CarriedErrors {
 public:
  void Keep(const CaseId& id, const Tally& tally) {
    errors_[KeyOf(id)].MergeErrors(tally);
  }
  void Forget(const CaseId& id) { errors_.erase(KeyOf(id)); }
  void MoveTo(const CaseId& id, Tally& tally) {
    if (auto errors = errors_.extract(KeyOf(id)))
      tally.MergeErrors(errors.mapped());
  }

 private:
  static std::string KeyOf(const CaseId& id) {
    return id.source + "/" + TaskName(id.task);
  }

  std::map<std::string, Tally> errors_;
};

class JointTrials {
 public:
  // `on_retry` is told of each longer attempt, and why it is made.
  JointTrials(Sources& sources, TimelineWatch& watch,
              std::function<void(const Trial&, const std::string&)> on_retry)
      : sources_(sources), watch_(watch), on_retry_(std::move(on_retry)) {}

  // One result for each trial. The first is the baseline.
  std::vector<Measured> Measure(const std::vector<Trial>& trials);

  CarriedErrors& carried_errors() { return errors_; }

 private:
  using Prepared = absl::StatusOr<PreparedCase>;

  // `prepared` is filled in, and must outlast the player.
  Player Prepare(const Trial& trial, Prepared& prepared);
  std::vector<Observation> Audit(Player& player, Prepared& prepared);
  std::vector<Player> Play(const std::vector<Trial>& trials,
                           std::vector<Measured>& results);
  Measured Conclude(Player& player,
                    const std::vector<Observation>& observations,
                    const std::optional<BusyClient>& busy, int64_t turn_set);
  std::vector<Measured> MeasureAtOnce(const std::vector<Trial>& trials);
  Measured MeasureUnbroken(const Trial& trial, const std::string& distortion);

  Sources& sources_;
  TimelineWatch& watch_;
  const std::function<void(const Trial&, const std::string&)> on_retry_;
  CarriedErrors errors_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_JOINT_TRIAL_H_
