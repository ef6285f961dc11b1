#ifndef P11BENCH_SRC_LINK_RUNNER_CONNECTION_H_
#define P11BENCH_SRC_LINK_RUNNER_CONNECTION_H_

#include <optional>

#include "src/link/credentials.h"
#include "src/link/runner_link.h"

namespace p11bench {

// What all the connections to one source share.
struct SourceAccess {
  Credentials& credentials;
  const size_t source;
  const bool keeps_keys;  // They outlive a runner.
  SourceInfo info{};      // As it was first found.
  bool is_logging_in =
      false;               // One at a time, so that a refusal costs one try.
  absl::Status refusal{};  // Of its secret. No runner logs in after it.
};

// Brings one runner up: attaches, logs in, adopts or removes the keys of the
// runner before it, and prepares. It never waits for long, so that a source's
// other runners can go on meanwhile.
class RunnerConnection {
 public:
  struct Goal {
    bool is_first = false;   // The runner is attached, and had none before it.
    bool cleans_up = false;  // So a stop does not cut it short.
    StoredKeys keys{};       // With none, any that are found are removed.
    std::optional<request::Prepare> order{};  // Of a load that is to go on.
  };

  RunnerConnection(SourceAccess& access, RunnerLink& link, Goal goal);

  // How it ended, once it has.
  std::optional<absl::Status> Poll(Nanos patience);

  // True while the runner has no request in hand, and so may be given up.
  bool is_waiting() const { return step_ == Step::kAwaitTurn; }
  bool is_attaching() const { return step_ == Step::kAttach; }
  Nanos logged_in_at() const { return logged_in_at_; }  // 0 until then.

 private:
  enum class Step { kAttach, kAwaitTurn, kLogIn, kFindKeys, kPrepare, kDone };

  void Send(Step step, const Request& request);
  absl::Status LogIn();
  absl::Status Take(const Reply& reply);
  absl::Status TakeLogIn(const Reply& reply);
  void Prepare();

  SourceAccess& access_;
  RunnerLink& link_;
  const Goal goal_;
  Step step_ = Step::kAwaitTurn;
  Nanos logged_in_at_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_RUNNER_CONNECTION_H_
