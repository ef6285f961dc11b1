#ifndef P11BENCH_SRC_LINK_RUNNER_GROUP_H_
#define P11BENCH_SRC_LINK_RUNNER_GROUP_H_

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "src/base/status_macros.h"
#include "src/link/runner_connection.h"
#include "src/link/runner_link.h"
#include "src/sources/spec.h"

namespace p11bench {

// Whoever wants to know what a source's runners are doing.
struct RunnerListener {
  std::function<void()> on_wait = [] {};  // Several times a second.
  std::function<void(const std::string&)> on_preparing =
      [](const std::string&) {};
  std::function<void()> on_prepared = [] {};  // Keys may have been made.
  std::function<void(const reply::Breach&)> on_breach =
      [](const reply::Breach&) {};
};

// All the runners of one source, which are started, asked and ended together.
class RunnerGroup {
 public:
  RunnerGroup(size_t source, const SourceSpec& spec, Links links,
              Credentials& credentials)
      : access_{credentials, source,
                spec.Has(SourceDescriptor::kLeavesObjects)},
        links_(std::move(links)) {}

  // The steps of opening, in order. They are apart so that every source's
  // mistakes are found before any login.
  absl::Status ReadSecrets() {
    return CallAll(request::ReadSecrets{}).status();
  }
  absl::Status Attach(double cap);
  bool lacks_secret() const {
    return info().needs_secret && access_.credentials.Lacks(access_.source);
  }
  absl::Status AskForSecrets(bool only_one);
  absl::Status LogIn() { return Connect({.is_first = true}); }

  // Ends the runners, and says whether all of them were still alive.
  absl::StatusOr<bool> End();
  // Starts fresh ones, which remove what the last ones left.
  absl::Status Restart() { return Connect({.cleans_up = is_closing_}); }
  // One more runner joins for good, unless it cannot be started.
  absl::Status AddRunner();
  bool is_running() const { return is_running_; }
  // From now on a stop cuts no request short. False if it has been called
  // before, or if no runner was ever started.
  bool BeginClosing();

  // Gives the whole cap to the first `active` runners, until another is asked
  // to work. Each counts only its own calls, so at a change all rest for a
  // second.
  void ShareCapAmong(size_t active);

  // Sends requests[i] to runner `first` + i, all at once. Gives their replies,
  // or the failure that says most.
  absl::StatusOr<std::vector<Reply>> Call(const std::vector<Request>& requests,
                                          size_t first = 0);
  // The same in two halves, so that another source can work meanwhile.
  void Send(const std::vector<Request>& requests, size_t first = 0);
  absl::StatusOr<std::vector<Reply>> Await(size_t count, size_t first = 0);
  // The first runner's reply.
  template <typename T = reply::Done>
  absl::StatusOr<T> CallAll(const Request& request) {
    ASSIGN_OR_RETURN(const std::vector<Reply> replies,
                     Call(std::vector(links_.size(), request)));
    return ReplyAs<T>(replies.front());
  }
  // A Call whose requests may make the keys of `task`.
  absl::StatusOr<std::vector<Reply>> CallToSetUp(
      const Task& task, const std::vector<Request>& requests);
  // Ends a Call, for a caller that has polled the links itself.
  absl::StatusOr<std::vector<Reply>> Collect(std::vector<Reply> replies,
                                             size_t first = 0);

  Nanos IdleTime() const { return MonotonicNow() - idle_since_; }
  absl::Status health() const;
  const SourceInfo& info() const { return access_.info; }
  SourceAccess& access() { return access_; }
  const Links& links() const { return links_; }
  size_t size() const { return links_.size(); }

  RunnerListener listener;

 private:
  absl::Status Connect(const RunnerConnection::Goal& goal, size_t first = 0);
  // One runner after another, stopping at the first failure.
  absl::StatusOr<std::vector<Reply>> CallInTurn(
      const std::vector<Request>& requests);
  absl::Status FromLink(size_t link, const absl::Status& status) const;

  SourceAccess access_;
  Links links_;
  size_t sharing_cap_ = links_.size();
  bool is_running_ = false;
  bool is_closing_ = false;
  Nanos idle_since_ = 0;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_LINK_RUNNER_GROUP_H_
