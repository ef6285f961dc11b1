#ifndef P11BENCH_SRC_CONTROL_SUPERVISOR_H_
#define P11BENCH_SRC_CONTROL_SUPERVISOR_H_

#include <map>
#include <optional>
#include <random>
#include <string>

#include "src/control/sources.h"
#include "src/output/console.h"
#include "src/output/results_file.h"

namespace p11bench {

// Gives the sources their cases in turn, and is the only writer of the results.
class Supervisor {
 public:
  Supervisor(Sources& sources, Results& results, ResultsFile& file,
             Console& console)
      : sources_(sources), results_(results), file_(file), console_(console) {}

  // Measures what the results lack, closes the sources and writes the file.
  // With a seed, the order is random. An error means that the file could not be
  // written.
  absl::Status Run(Plan plan, std::optional<uint64_t> seed = std::nullopt);

 private:
  void SettleHash(Plan& plan);
  // False if the run must stop.
  bool RunGroup(const SweepGroup& group);
  void RunTrial(const Trial& trial);
  absl::StatusOr<std::vector<Record>> Measure(const Trial& trial);
  void Add(Record record);
  void AddAbsence(const Trial& trial, const absl::Status& status);
  absl::Status SaveElsewhere(const absl::Status& failure);

  Sources& sources_;
  Results& results_;
  ResultsFile& file_;
  Console& console_;

  std::optional<std::mt19937_64> random_;
  size_t name_width_ = 0;
  size_t planned_trials_ = 0;
  Nanos planned_done_ = 0;
  Nanos planned_left_ = 0;
  bool save_failed_ = false;
  std::map<std::string, std::string> last_skip_;  // By sweep, to say it once.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_SUPERVISOR_H_
