#ifndef P11BENCH_SRC_CONTROL_SUPERVISED_SOURCE_H_
#define P11BENCH_SRC_CONTROL_SUPERVISED_SOURCE_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "src/analysis/records.h"
#include "src/control/credentials.h"
#include "src/control/runner_link.h"
#include "src/control/shares.h"
#include "src/control/timeline_watch.h"
#include "src/model/results.h"

namespace p11bench {

// One source on all its runners: starts them, replaces those that die, and
// knows when to give up.
class SupervisedSource {
 public:
  SupervisedSource(size_t index, SourceSpec spec, Links links,
                   Credentials& credentials)
      : index_(index),
        spec_(std::move(spec)),
        links_(std::move(links)),
        credentials_(credentials) {}
  SupervisedSource(const SupervisedSource&) = delete;
  ~SupervisedSource();

  // The steps of opening, in order. They are apart so that every source's
  // mistakes are found before any login.
  absl::Status ReadSecrets();
  absl::Status Attach();
  bool lacks_secret() const {
    return info_.needs_secret && credentials_.Lacks(index_);
  }
  absl::Status AskForSecrets(bool only_one);
  absl::Status LogIn();

  absl::StatusOr<Method> Check(const Task& task);
  // A load with a timeline needs a `watch`, and is left with it.
  absl::StatusOr<CombinedObservation> Measure(const Trial& trial,
                                              TimelineWatch* watch = nullptr);

  // The same in turns: Prepare, any number of turns, and then Audit. That gives
  // each runner's sum of the turns that counted.
  absl::Status Prepare(const Trial& trial);
  absl::StatusOr<CombinedObservation> TakeTurn(const Load& load, bool counts);
  absl::StatusOr<std::vector<Observation>> Audit();

  // Requests that failed in a load that has no row count in the task's next.
  void KeepErrors(const Task& task, const Tally& tally);
  void AddUnreportedErrors(const Task& task, Tally& tally);

  // Makes the task's next case fail with a fault that no case has reported.
  void Blame(const Task& task, const absl::Status& fault);

  // These ask the first runner alone.
  absl::StatusOr<Leftovers> Clean(bool all_hosts,
                                  const std::vector<std::string>& tags = {});
  absl::StatusOr<std::vector<SourceInfo>> Discover();

  // Ends the runners, and removes the token objects of any that died.
  absl::Status Close();
  // After that: what may remain. If nobody takes it, the destructor tells it.
  std::optional<LeftOnToken> TakeLeft() { return std::exchange(left_, {}); }
  int64_t keys_stored() const { return keys_stored_; }
  // Before that: what would remain if the run were killed.
  LeftOnToken InUse();

  // If a long wait between its turns is why they failed, what it said then.
  std::string TakeStaleness() { return std::exchange(staleness_, {}); }

  const std::string& breach() const { return breach_; }  // Of `stop_if`.
  // A case that could not even be run breaks every limit.
  void HoldToStopIf(const Trial& trial, const absl::Status& failure);

  std::vector<RunnerShare> Shares(const Load& total) const {
    return SplitLoad(total, links_);
  }

  int64_t runners() const { return std::ssize(links_); }
  bool SharesTokenWith(const SupervisedSource& other) const {
    return !info_.serial.empty() && info_.serial == other.info_.serial;
  }
  SourceEntry Describe() const;
  absl::Status health() const;
  const SourceSpec& spec() const { return spec_; }
  void Rename(const std::string& name) { spec_.name = name; }

  std::function<void()> on_wait;      // Called several times a second.
  std::function<void()> on_prepared;  // When a case's keys have been made.
  std::function<void(const std::string&)> on_preparing;  // Many keys.
  void ForgetListeners() {
    on_wait = on_prepared = nullptr;
    on_preparing = nullptr;
  }
  StopIf stop_if;
  bool is_only_source = false;

 private:
  // Sends requests[i] to runner `first` + i, all at once. Gives their replies,
  // or the failure that says most.
  absl::StatusOr<std::vector<Reply>> Call(const std::vector<Request>& requests,
                                          size_t first = 0);
  // The first runner's reply.
  template <typename T = reply::Done>
  absl::StatusOr<T> CallAll(const Request& request);
  // One runner after another, stopping at the first failure.
  absl::Status CallInTurn(const Request& request);

  // Runs `attempt` on live runners, and keeps count of deaths. Only one that
  // `concludes` its work shows that the task is safe.
  absl::Status Guarded(const Task& task,
                       const std::function<absl::Status()>& attempt,
                       bool concludes = true);
  // Runs `set_up` again on fresh runners if these have gone stale.
  absl::Status Renewing(const Task& task,
                        const std::function<absl::Status()>& set_up);
  bool HasGoneStale(const Task& task, const absl::Status& failure);
  // Removes many keys that were shared out among another number of runners.
  absl::Status MakeRoomFor(const Task& task, size_t runners);
  std::vector<request::Prepare> Orders(const Trial& trial) const;
  absl::Status PrepareRunners(const Trial& trial);
  // In place of a call of Measure, for a load with a timeline.
  absl::StatusOr<std::vector<Reply>> Follow(const Trial& trial,
                                            TimelineLog& log,
                                            TimelineWatch& watch);
  // The replies, or the failure that says most.
  absl::StatusOr<std::vector<Reply>> Answers(std::vector<Reply> replies,
                                             size_t first);
  // Only an Audit `may_lack` one.
  absl::StatusOr<std::vector<Observation>> ObservationsIn(
      absl::StatusOr<std::vector<Reply>> replies, bool may_lack = false) const;
  absl::Status Restart();
  // Says whether all the runners were still alive.
  absl::StatusOr<bool> StopRunners();
  std::vector<Balance> Balances();
  LeftOnToken WithRemedy(LeftOnToken left) const;

  const size_t index_;
  SourceSpec spec_;
  Links links_;
  Credentials& credentials_;
  SourceInfo info_;
  bool running_ = false;
  bool closing_ = false;
  bool restarted_ = false;  // And nothing has been asked of them since.
  Nanos idle_since_ = 0;
  Nanos longest_wait_ = 0;   // In this case.
  std::string renewed_for_;  // The failure that cost this case its runners.
  std::string staleness_;
  std::string breach_;
  std::optional<LeftOnToken> left_;
  int64_t keys_stored_ = 0;
  std::set<std::string> done_tasks_;
  std::optional<Task> last_good_task_;  // Of the present runners.
  bool is_visiting_ = false;  // The first runner must log in again to go on.
  size_t runners_with_many_keys_ = 0;
  absl::Status given_up_;
  int deaths_in_a_row_ = 0;
  std::map<std::string, std::vector<absl::Status>> deaths_by_task_;
  std::map<std::string, absl::Status> blamed_;
  std::map<std::string, std::map<std::string, int64_t>> unreported_errors_;
  Task prepared_task_;
  size_t prepared_runners_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_SUPERVISED_SOURCE_H_
