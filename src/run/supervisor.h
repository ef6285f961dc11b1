#ifndef P11BENCH_SRC_RUN_SUPERVISOR_H_
#define P11BENCH_SRC_RUN_SUPERVISOR_H_

#include <optional>
#include <random>
#include <span>

#include "src/output/console.h"
#include "src/output/results_file.h"
#include "src/run/joint_trial.h"
#include "src/run/results_keeper.h"
#include "src/run/sources.h"
#include "src/run/time_budget.h"
#include "src/run/time_left.h"
#include "src/run/token_watch.h"

namespace p11bench {

// Gives the sources their cases in turn.
class Supervisor {
 public:
  Supervisor(Sources& sources, Results& results, ResultsFile& file,
             Console& console, const TimeBudget& budget,
             LiveFile* live = nullptr);
  ~Supervisor();

  // Measures what the results lack, closes the sources and writes the file.
  // With a seed, the order is random. A usage error means that the plan was
  // refused, and nothing was measured; any other that the file could not be
  // written.
  absl::Status Run(Plan plan, std::optional<uint64_t> seed = std::nullopt);

 private:
  void Listen(SupervisedSource& source);
  absl::Status GetReady(Plan& plan);
  absl::Status Announce(const Plan& plan);
  absl::Status Refuse(const absl::Status& refusal);
  bool MustStop();
  // Their sweeps take it in turn to measure a case. False if the run must stop.
  bool RunGroups(std::span<const SweepGroup> groups,
                 std::span<const SweepGroup> all_left);
  void AddCapacities(const std::vector<Capacity>& capacities);
  void SpendSpareTime(const Plan& plan);
  void FindWhatLimits(const Plan& plan);
  void Diagnose(const Sweep& sweep);
  void TryOneMoreProcess(const std::vector<Sweep>& sweeps);
  void NoteUnchecked(const Trial& trial, const absl::Status& why);
  void RunTrials(std::vector<Trial> trials);
  void CloseSources();

  Sources& sources_;
  Results& results_;
  ResultsFile& file_;
  Console& console_;

  TimeBudget budget_;
  Forecast forecast_;
  TimeLeft time_left_{forecast_, budget_, results_, console_};
  TimelineWatch timelines_;
  JointTrials trials_;
  TokenWatch tokens_{sources_, results_};
  ResultsKeeper keeper_{results_, file_, console_, sources_.front().stop_if};
  std::optional<std::mt19937_64> random_;

  bool is_finished_ = false;  // It resumes a whole run, and has added nothing.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SUPERVISOR_H_
