#ifndef P11BENCH_SRC_RUN_SUPERVISED_SOURCE_H_
#define P11BENCH_SRC_RUN_SUPERVISED_SOURCE_H_

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "src/link/runner_group.h"
#include "src/link/shares.h"
#include "src/model/results.h"
#include "src/run/closing.h"
#include "src/run/loss_count.h"
#include "src/run/preparer.h"
#include "src/run/timeline_watch.h"
#include "src/schedule/records.h"

namespace p11bench {

// A case that a source's runners are ready for.
struct PreparedCase {
  Task task;
  std::vector<request::Prepare> orders{};  // For the runners that take part.
  std::string replaced_for{};   // The failure that cost it its first runners.
  Nanos longest_idle_time = 0;  // Since a request last succeeded.
};

// Measures cases on one source, whatever becomes of its runners.
class SupervisedSource {
 public:
  SupervisedSource(size_t index, SourceSpec spec, Links links,
                   Credentials& credentials)
      : spec_(std::move(spec)),
        runners_(index, spec_, std::move(links), credentials) {}
  SupervisedSource(const SupervisedSource&) = delete;
  // Closes it if nobody has, and tells what may remain.
  ~SupervisedSource();

  absl::StatusOr<Method> Check(const Task& task);
  // A load with a timeline needs a `watch`, and is left with it.
  absl::StatusOr<CombinedObservation> Measure(const Trial& trial,
                                              TimelineWatch* watch = nullptr);

  // The same in turns: Prepare, any number of turns, and then Audit. That gives
  // each runner's sum of the turns that counted.
  absl::StatusOr<PreparedCase> Prepare(const Trial& trial);
  absl::StatusOr<CombinedObservation> TakeTurn(PreparedCase& prepared,
                                               const Load& load, bool counts);
  absl::StatusOr<std::vector<Observation>> Audit(PreparedCase& prepared);

  // Or beside another source: Prepare, Start and Finish. It has no timeline.
  void Start(const PreparedCase& prepared);
  absl::StatusOr<CombinedObservation> Finish(const PreparedCase& prepared);

  // Asks the first runner alone.
  absl::StatusOr<Leftovers> Clean(bool all_hosts,
                                  const std::vector<std::string>& tags = {});
  Closing Close() { return CloseRunners(runners_, spec_); }

  std::vector<RunnerShare> Shares(const Load& total) const {
    return SplitLoad(total, runners_.links());
  }
  bool SharesTokenWith(const SupervisedSource& other) const;
  SourceEntry Describe() const;
  RunnerGroup& runners() { return runners_; }
  const RunnerGroup& runners() const { return runners_; }
  const SourceSpec& spec() const { return spec_; }
  void Rename(const std::string& name) { spec_.name = name; }

  StopIf stop_if;
  double lowest_cap = 0;  // Of its cases. It holds between them.
  bool is_only_source = false;
  int64_t later_sessions = 0;  // The most that its later cases need.

 private:
  // Not OK if the source has been given up for this task.
  absl::Status MayTry(const Task& task);
  absl::StatusOr<std::string> SetUp(
      const Task& task, size_t active,
      const std::function<absl::Status()>& set_up);
  // Ends the runners if `failure` has lost them, and counts that.
  absl::Status Recover(const Task& task, const absl::Status& failure,
                       Nanos idle_time = 0);
  void NoteDone(const Task& task);
  absl::StatusOr<std::vector<Observation>> AskBetweenTurns(
      PreparedCase& prepared, const std::vector<Request>& requests);
  absl::StatusOr<std::vector<Observation>> ObservationsIn(
      absl::StatusOr<std::vector<Reply>> replies,
      const PreparedCase& prepared) const;

  SourceSpec spec_;
  RunnerGroup runners_;
  Preparer preparer_{runners_};
  LossCount losses_;
  bool is_logged_out_ = false;  // By a case, so the next one sends the PIN.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_SUPERVISED_SOURCE_H_
