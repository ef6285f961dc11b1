#ifndef P11BENCH_SRC_RUN_RESULTS_KEEPER_H_
#define P11BENCH_SRC_RUN_RESULTS_KEEPER_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "src/model/results.h"
#include "src/model/sweep.h"
#include "src/output/console.h"
#include "src/output/results_file.h"
#include "src/run/trial_lines.h"
#include "src/runner/messages.h"

namespace p11bench {

// Adds what becomes of each trial to the results, shows it and saves it.
class ResultsKeeper {
 public:
  ResultsKeeper(Results& results, ResultsFile& file, Console& console,
                const StopIf& stop_if);

  // Comes before any trial of the sweep.
  void Expect(const Sweep& sweep);
  const TrialLines& lines() const { return lines_; }

  void Add(const Trial& trial, std::vector<Record> records);
  // Records that a burst was left out, since it would take `seconds`.
  void SkipLongBurst(const Trial& trial, double seconds);
  // A skip or a failure. A trial that was only interrupted is neither.
  void AddAbsence(const Trial& trial, const absl::Status& status);
  // For a failure while the run gets ready: the sweep's next trial takes it.
  void AddEarlyFailure(const Sweep& sweep, const absl::Status& failure);
  // Stops the run. A source's first breach is kept.
  void NoteBreach(const std::string& source, const reply::Breach& breach);

  // Saves what has been added.
  void Save();
  // Writes the whole file, or else a copy in the temporary folder.
  absl::Status Finish();

 private:
  Results& results_;
  ResultsFile& file_;
  Console& console_;
  const bool has_stop_if_;
  TrialLines lines_{results_, console_.style()};
  int resumes_ = 0;
  size_t planned_trials_ = 0;
  std::set<std::string> failed_early_;
  std::map<std::string, reply::Breach> breaches_;  // By source.
  // The journal only appends, so the file must then be rewritten.
  bool has_replaced_rows_ = false;
  bool has_unsaved_wrong_bytes_ = false;
  bool save_failed_ = false;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_RESULTS_KEEPER_H_
