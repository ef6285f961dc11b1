#ifndef P11BENCH_SRC_CONTROL_SUPERVISOR_H_
#define P11BENCH_SRC_CONTROL_SUPERVISOR_H_

#include <optional>
#include <random>
#include <span>
#include <string>

#include "src/control/joint_trial.h"
#include "src/control/sources.h"
#include "src/control/time_budget.h"
#include "src/control/token_watch.h"
#include "src/control/trial_lines.h"
#include "src/output/console.h"
#include "src/output/results_file.h"

namespace p11bench {

// Gives the sources their cases in turn, and is the only writer of the results.
class Supervisor {
 public:
  Supervisor(Sources& sources, Results& results, ResultsFile& file,
             Console& console, const TimeBudget& budget,
             LiveFile* live = nullptr);

  // Measures what the results lack, closes the sources and writes the file.
  // With a seed, the order is random. An error means that the plan does not fit
  // the time budget, and nothing was measured; or that the file could not be
  // written.
  absl::Status Run(Plan plan, std::optional<uint64_t> seed = std::nullopt);

  bool ran_out_of_time() const { return ran_out_of_time_; }

 private:
  void SettleHash(Plan& plan);
  absl::Status Announce(const Plan& plan);
  void WhileWaiting();
  void Refit(std::span<const SweepGroup> groups);
  bool MustStop();
  // Their sweeps take it in turn to measure a case. False if the run must stop.
  bool RunGroups(std::span<const SweepGroup> groups,
                 std::span<const SweepGroup> all_left);
  void RunPeaks(const SweepGroup& group);
  void RunTrials(std::vector<Trial> trials);

  void Save(bool withdrew);
  void Add(const Trial& trial, std::vector<Record> records);

  void AddAbsence(const Trial& trial, const absl::Status& status);
  absl::Status SaveElsewhere(const absl::Status& failure);

  Sources& sources_;
  Results& results_;
  ResultsFile& file_;
  Console& console_;

  TimeBudget budget_;
  Forecast forecast_;
  TimelineWatch timelines_;
  JointTrials trials_;
  TokenWatch tokens_{sources_, results_};
  TrialLines lines_{results_, console_.style()};
  std::optional<std::mt19937_64> random_;
  int resumes_ = 0;

  size_t planned_trials_ = 0;
  Nanos measuring_since_ = 0;
  Nanos planned_done_ = 0;
  Nanos planned_left_ = 0;
  bool ran_out_of_time_ = false;
  bool has_saved_ = false;  // A plan that does not fit leaves no file.
  bool save_failed_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_SUPERVISOR_H_
