// How long a run will take, and how much shorter its windows must be to fit a
// time budget.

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

namespace p11bench {

// How fast a source does a task.
struct Pace {
  double BurstSeconds(double size) const;

  double request_seconds = 0;  // Of one alone.
  double per_second = 0;       // The most, with many at once.
  bool computes_on_client = true;
};

// `trial` with its windows `scale` times as long, as far as they stay useful.
Trial Shortened(Trial trial, double scale);

// Until it is told a task's pace, it assumes that of ordinary software.
class Forecast {
 public:
  // `in_process` is by source. With no `cores`, requests take no time, which
  // gives the least that a run can take.
  Forecast(std::vector<bool> in_process, int cores)
      : in_process_(std::move(in_process)), cores_(cores) {}

  void Learn(const Sweep& sweep, const Pace& pace) {
    paces_[KeyOf(sweep.source_index, sweep.base.task)] = pace;
  }
  // The source cannot do the task, so its cases take no time.
  void RuleOut(const Sweep& sweep) {
    paces_[KeyOf(sweep.source_index, sweep.base.task)] = std::nullopt;
  }
  bool Knows(const Sweep& sweep) const {
    return paces_.contains(KeyOf(sweep.source_index, sweep.base.task));
  }

  // Many keys: how long the source takes for each of a task's, in seconds.
  void LearnKeys(size_t source, const Task& task, double seconds) {
    key_seconds_[KeysOf(source, task)] = seconds;
  }
  bool KnowsKeys(size_t source, const Task& task) const {
    return key_seconds_.contains(KeysOf(source, task));
  }
  void NoteKeysMade(size_t source, const Task& task);
  // Of those that are not among `counted`, to which they are added.
  // How long --max_rate makes so many `calls` outside a load take.
  double PacedSeconds(size_t source, const Load& load, double calls) const;
  double KeySeconds(const Sweep& sweep, std::set<std::string>& counted) const;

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
  static std::string KeyOf(size_t source, const Task& task);
  static std::string KeysOf(size_t source, const Task& task);
  std::optional<Pace> PaceOf(size_t source, const Task& task) const;
  double Seconds(const Trial& trial, bool in_turns) const;
  double SweepSeconds(const Sweep& sweep, bool in_turns, const Results& results,
                      double scale) const;
  double SearchSeconds(const Sweep& sweep, const Results& results,
                       double scale) const;

  std::vector<bool> in_process_;
  int cores_;
  std::map<std::string, std::optional<Pace>> paces_;
  std::map<std::string, double> key_seconds_;
  std::set<std::string> keys_made_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_FORECAST_H_
