// Runs a load that has a timeline.

#ifndef P11BENCH_SRC_RUN_FOLLOWED_RUNNER_H_
#define P11BENCH_SRC_RUN_FOLLOWED_RUNNER_H_

#include <optional>
#include <string>
#include <vector>

#include "src/engine/stop_rule.h"
#include "src/link/runner_group.h"
#include "src/run/timeline_watch.h"
#include "src/schedule/timeline_log.h"

namespace p11bench {

// In place of a Call of Measure, for runners that have been sent their
// `orders`.
absl::StatusOr<std::vector<Reply>> FollowLoad(
    RunnerGroup& runners, const std::vector<request::Prepare>& orders,
    TimelineLog& log, TimelineWatch& watch);

// Follows one runner through such a load. Under --reconnect it replaces a
// runner that has lost its source, and hands it the load. It never waits for
// long, so the source's other runners go on meanwhile.
class FollowedRunner {
 public:
  // Sends Measure to the runner with this `index`.
  FollowedRunner(RunnerGroup& runners, size_t index, request::Prepare order,
                 TimelineLog& log);

  // Takes what has come within `patience`, and acts on the time.
  void Poll(Nanos patience);
  // Another runner has failed, so there is no point in reconnecting.
  void GiveUp() { has_given_up_ = true; }

  bool done() const { return stage_ == Stage::kDone; }
  // Once it is: all that its runners measured, or why there is no row.
  const Reply& answer() const { return answer_; }
  // True if it was still reconnecting, and so is not fit for another load.
  bool ended_lost() const { return is_lost_ && order_.load.reconnects; }
  const std::optional<reply::Started>& started() const { return started_; }

 private:
  enum class Stage { kMeasuring, kClosing, kBackingOff, kConnecting, kDone };

  void Send(Stage stage, const Request& request);
  void PollRunner(Nanos patience);
  void TakeNews(const Reply& news);
  void TakeProgress(const Progress& progress);
  void TakeAnswer(Reply answer);
  void Lose(const absl::Status& cause);
  void CountLost(const std::string& cause);
  void Connect();
  void TakeConnection(const absl::Status& status);
  void PassTime();
  void Breach(const std::string& text);
  int64_t DueAfter(Nanos sent_until, Nanos now) const;
  bool Ends();
  void Finish(Observation observation);
  void Fail(const absl::Status& status);
  Nanos Elapsed() const { return MonotonicNow() - begin_; }

  RunnerGroup& runners_;
  const size_t index_;
  RunnerLink& link_;
  request::Prepare order_;
  TimelineLog& log_;
  const TickGrid grid_;

  Stage stage_ = Stage::kMeasuring;
  Reply answer_;
  absl::Status failure_;  // That ends it once the runner has answered.
  bool has_given_up_ = false;
  std::optional<reply::Started> started_;
  std::optional<Progress> last_;
  Nanos begin_ = kNever;  // The load's, on this host's clock.

  Measurement present_;  // What the present runner has told.
  Measurement earlier_;  // The sum of those before it.
  bool was_lost_ = false;
  bool is_lost_ = false;
  Nanos sent_until_ = 0;
  Histogram unanswered_;  // Ages at the window's close, if it was lost later.
  StopRule errors_rule_;  // A runner's own starts afresh with each runner.
  Nanos lost_at_ = 0;
  Nanos polled_at_ = 0;

  std::optional<RunnerConnection> connection_;
  int logins_ = 0;  // Since the source last served for a while.
  Nanos back_off_ = 0;
  Nanos retry_at_ = 0;
  Nanos resumed_at_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_FOLLOWED_RUNNER_H_
