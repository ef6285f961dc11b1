#ifndef P11BENCH_SRC_CONTROL_FOLLOWED_RUNNER_H_
#define P11BENCH_SRC_CONTROL_FOLLOWED_RUNNER_H_

#include <functional>
#include <optional>
#include <string>

#include "src/analysis/timeline_log.h"
#include "src/control/credentials.h"
#include "src/control/runner_link.h"

namespace p11bench {

// What the runners of one load share.
struct FollowedLoad {
  TimelineLog& log;
  Credentials& credentials;
  size_t source;
  const SourceInfo& token;
  bool leaves_objects;
  std::function<void(const std::string&)> on_breach;

  bool logging_in = false;    // One at a time, so that a refusal costs one try.
  absl::Status refusal{};     // Of a login. No runner logs in after it.
  bool has_given_up = false;  // The load will get no row.
};

// Follows one runner through a load that has a timeline. Under --reconnect it
// replaces a runner that has lost its source, and hands it the load. It never
// waits, so the source's other runners go on meanwhile.
class FollowedRunner {
 public:
  // The runner has been sent `order`, and is sent Measure.
  FollowedRunner(FollowedLoad& load, size_t index, RunnerLink& link,
                 request::Prepare order);

  // Takes what has come within `patience`, and acts on the time.
  void Poll(Nanos patience);

  bool done() const { return stage_ == Stage::kDone; }
  // Once it is: all that its runners measured, or why there is no row.
  const Reply& answer() const { return answer_; }
  // True if there is a row, but the runner is not fit for another case.
  bool ended_lost() const { return ended_lost_; }
  const std::optional<reply::Started>& started() const { return started_; }

 private:
  enum class Stage {
    kMeasuring,
    kClosing,
    kBackingOff,
    kAttaching,
    kAwaitingLogin,
    kLoggingIn,
    kFindingKeys,
    kPreparing,
    kDone
  };

  void Send(Stage stage, const Request& request);
  void TakeNews(const Reply& news);
  void TakeProgress(const Progress& progress);
  void TakeAnswer(Reply answer);
  void Lose(const absl::Status& cause);
  void CountLost(const std::string& cause);
  void Reconnect(const Reply& answer);
  void TryAgain();
  bool Ends();
  void Finish(Observation observation);
  void Fail(const absl::Status& status);
  Nanos Elapsed() const { return MonotonicNow() - begin_; }

  FollowedLoad& load_;
  const size_t index_;
  RunnerLink& link_;
  const request::Prepare order_;
  const TickGrid grid_;

  Stage stage_ = Stage::kMeasuring;
  Reply answer_;
  bool ended_lost_ = false;
  absl::Status failure_;  // That ends it once the runner has answered.
  std::optional<reply::Started> started_;
  std::optional<Progress> last_;
  Nanos begin_ = kNever;  // The load's, on this host's clock.

  Measurement present_;  // What the present runner has told.
  Measurement earlier_;  // The sum of those before it.
  bool was_lost_ = false;
  bool is_lost_ = false;
  Nanos sent_until_ = 0;
  Histogram unanswered_;  // Ages at the window's close, if it was lost later.
  Nanos back_off_ = 0;
  Nanos retry_at_ = 0;
  Nanos logged_in_at_ = 0;
  Nanos resumed_at_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_FOLLOWED_RUNNER_H_
