// How long a run will take, and how much shorter its windows must be to fit a
// time budget. It runs the real schedules on sources that it only imagines.

#ifndef P11BENCH_SRC_SCHEDULE_FORECAST_H_
#define P11BENCH_SRC_SCHEDULE_FORECAST_H_

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "src/model/results.h"
#include "src/model/sweep.h"
#include "src/schedule/pace.h"

namespace p11bench {

// Until it is told a task's pace, it assumes that of ordinary software.
class Forecast {
 public:
  // `in_process` is by source. With no `cores`, requests take no time, which
  // gives the least that a run can take.
  Forecast(std::vector<bool> in_process, int cores)
      : in_process_(std::move(in_process)),
        cores_(cores),
        warm_workers_(in_process_.size()) {}

  // With no pace the source cannot do the task, so its cases take no time.
  void Learn(const Sweep& sweep, const std::optional<Pace>& pace) {
    paces_[KeyOf(sweep.source_index, sweep.base.task)] = pace;
  }
  bool Knows(const Sweep& sweep) const {
    return paces_.contains(KeyOf(sweep.source_index, sweep.base.task));
  }
  // Learns from a trial's row, which says more than sizing did.
  void Learn(const Trial& trial, const Record& row);

  // Many keys: how long the source takes for each of a task's, in seconds.
  void LearnKeys(size_t source, const Task& task, double seconds) {
    key_seconds_[KeysOf(source, task)] = seconds;
  }
  bool KnowsKeys(size_t source, const Task& task) const {
    return key_seconds_.contains(KeysOf(source, task));
  }
  void NoteKeysMade(size_t source, const Task& task);
  // Of those that are not among `counted`, to which they are added.
  double KeySeconds(const Sweep& sweep, std::set<std::string>& counted) const;

  // How long its one burst would take, if that is too long to be run.
  std::optional<double> TooLongBurst(const Trial& trial) const;
  // `trial` as it is to be run, with its windows `scale` times as long as far
  // as they stay useful.
  Trial Fitted(Trial trial, double scale) const;

  // Of trials that are measured together.
  Nanos LengthOf(std::span<const Trial> trials) const;
  // Of what `results` lacks, with windows `scale` times as long.
  Nanos LengthOf(std::span<const SweepGroup> groups, const Results& results,
                 double scale = 1,
                 std::optional<size_t> only_source = std::nullopt) const;

  // The largest scale, up to 1, at which that fits into `time`; nothing if none
  // does.
  std::optional<double> ScaleToFit(std::span<const SweepGroup> groups,
                                   const Results& results, Nanos time) const;

 private:
  // By source.
  struct Seconds {
    std::vector<double> own;
    std::vector<double> second_process;  // Which each has only once.
  };

  static std::string KeyOf(size_t source, const Task& task);
  static std::string KeysOf(size_t source, const Task& task);
  std::optional<Pace> PaceOf(size_t source, const Task& task) const;
  double PacedSeconds(size_t source, const Load& load, double calls) const;
  std::vector<std::vector<Record>> Imagine(std::span<const Trial> trials,
                                           std::vector<double>& seconds) const;
  void ImagineGroup(const SweepGroup& group, const Results& results,
                    double scale, Seconds& seconds);

  std::vector<bool> in_process_;
  int cores_;
  std::map<std::string, std::optional<Pace>> paces_;
  std::map<std::string, double> key_seconds_;
  std::set<std::string> keys_made_;
  std::vector<int> warm_workers_;  // The most that each source has had.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_FORECAST_H_
