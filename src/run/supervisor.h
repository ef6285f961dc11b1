#ifndef P11BENCH_SRC_RUN_SUPERVISOR_H_
#define P11BENCH_SRC_RUN_SUPERVISOR_H_

#include <string>

#include "src/model/format.h"
#include "src/results/output_file.h"
#include "src/results/results.h"
#include "src/run/console.h"
#include "src/run/source_set.h"

namespace p11bench {

// Gives the sources their cases in turn, and is the only writer of the results.
class Supervisor {
 public:
  Supervisor(SourceSet& sources, Fleet& fleet, Results& results,
             OutputFile& file, Format file_format, Console& console)
      : sources_(sources),
        fleet_(fleet),
        results_(results),
        file_(file),
        file_format_(file_format),
        console_(console) {}

  // Measures what the results lack, closes the sources and writes the file.
  // An error means that the file could not be written.
  absl::Status Run(const Plan& plan);

 private:
  // False if the run must stop.
  bool RunGroup(const SeriesGroup& group);
  void RunTrial(const Trial& trial);
  absl::StatusOr<std::vector<Json>> Measure(const Trial& trial);
  void Report(const Trial& trial, const absl::Status& status);
  absl::Status Save();
  absl::Status SaveElsewhere(const absl::Status& failure);

  SourceSet& sources_;
  Fleet& fleet_;
  Results& results_;
  OutputFile& file_;
  const Format file_format_;
  Console& console_;

  size_t name_width_ = 0;
  Nanos planned_done_ = 0;
  Nanos planned_left_ = 0;
  bool save_failed_ = false;
  std::map<std::string, std::string> last_skip_;  // By series, to say it once.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SUPERVISOR_H_
