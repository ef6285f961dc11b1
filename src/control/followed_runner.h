#ifndef P11BENCH_SRC_CONTROL_FOLLOWED_RUNNER_H_
#define P11BENCH_SRC_CONTROL_FOLLOWED_RUNNER_H_

#include <functional>
#include <optional>
#include <string>

#include "src/analysis/timeline_log.h"
#include "src/control/credentials.h"
#include "src/control/runner_link.h"
#include "src/engine/stop_rule.h"

namespace p11bench {

// A URI such as slot-id=0 may have come to mean another token, which must not
// get the PIN.
absl::Status CheckSameToken(const SourceInfo& known, const SourceInfo& found);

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
  int unheard_logins = 0;     // In a row.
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
  // True if it was still reconnecting, and so is not fit for another load.
  bool ended_lost() const { return is_lost_ && order_.load.reconnects; }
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
  void LogIn();
  void TakeLogIn(const absl::Status& status);
  void FindKeys();
  void TryAgain(absl::string_view obstacle);
  void PassTime();
  void Breach(const std::string& text);
  int64_t DueAfter(Nanos sent_until, Nanos now) const;
  bool Ends();
  void Finish(Observation observation);
  void Fail(const absl::Status& status);
  Nanos Elapsed() const { return MonotonicNow() - begin_; }

  FollowedLoad& load_;
  const size_t index_;
  RunnerLink& link_;
  request::Prepare order_;
  const TickGrid grid_;

  Stage stage_ = Stage::kMeasuring;
  Reply answer_;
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
  StopRule errors_rule_;  // A runner's own starts afresh with each runner.
  Nanos lost_at_ = 0;
  Nanos polled_at_ = 0;
  int logins_ = 0;  // Since the source last served for a while.
  Nanos back_off_ = 0;
  Nanos retry_at_ = 0;
  Nanos logged_in_at_ = 0;
  Nanos resumed_at_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CONTROL_FOLLOWED_RUNNER_H_
