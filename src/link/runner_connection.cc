#include "src/link/runner_connection.h"

#include <algorithm>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"

namespace p11bench {
namespace {

// During an outage, how many logins in a row may fail to reach the device.
constexpr int kMostUnheardLogins = 2;

// A URI such as slot-id=0 may have come to mean another token, which must not
// get the PIN.
absl::Status CheckSameToken(const SourceInfo& known, const SourceInfo& found) {
  if (found.label == known.label && found.serial == known.serial)
    return absl::OkStatus();
  return Failure("the source now names another token, ", Quoted(found.label),
                 found.serial == known.serial
                     ? ""
                     : absl::StrCat(", with the serial ", Quoted(found.serial),
                                    " and not ", Quoted(known.serial)));
}

}  // namespace

RunnerConnection::RunnerConnection(SourceAccess& access, RunnerLink& link,
                                   Goal goal)
    : access_(access), link_(link), goal_(std::move(goal)) {
  if (!goal_.is_first) Send(Step::kAttach, request::Attach{});
}

void RunnerConnection::Send(Step step, const Request& request) {
  step_ = step;
  link_.Send(request, goal_.cleans_up);
}

std::optional<absl::Status> RunnerConnection::Poll(Nanos patience) {
  absl::Status status;
  if (is_waiting() && access_.is_logging_in) {
    SleepFor(std::min(patience, 5 * kMillisecond));
  } else if (is_waiting()) {
    status = LogIn();
  } else if (const std::optional<Reply> reply = link_.Poll(patience);
             reply && !IsNews(*reply)) {
    status = Take(*reply);
  }
  return status.ok() && step_ != Step::kDone ? std::nullopt
                                             : std::optional(status);
}

absl::Status RunnerConnection::LogIn() {
  // Another source may have had the same secret refused.
  access_.refusal.Update(access_.credentials.CheckNotRejected(access_.source));
  RETURN_IF_ERROR(access_.refusal);
  if (Stop::requested() && !goal_.cleans_up) return Interrupted();
  access_.is_logging_in = true;
  Send(Step::kLogIn, request::LogIn{});
  return absl::OkStatus();
}

absl::Status RunnerConnection::Take(const Reply& reply) {
  if (step_ == Step::kLogIn) return TakeLogIn(reply);
  const absl::Status status = StatusOf(reply);
  if (access_.credentials.NoteFailure(access_.source, status))
    access_.refusal.Update(status);
  if (step_ == Step::kFindKeys && !absl::IsAborted(status)) {
    // What will not go stays in the account, and is no reason to stop
    // measuring.
    Prepare();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(status);
  if (step_ == Step::kPrepare) {
    step_ = Step::kDone;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const SourceInfo found, ReplyAs<SourceInfo>(reply));
  step_ = Step::kAwaitTurn;
  return CheckSameToken(access_.info, found);
}

absl::Status RunnerConnection::TakeLogIn(const Reply& reply) {
  access_.is_logging_in = false;
  absl::Status status = StatusOf(reply);
  if (access_.credentials.NoteLogIn(access_.source, status,
                                    goal_.order ? kMostUnheardLogins : 0))
    access_.refusal.Update(status);
  RETURN_IF_ERROR(status);
  logged_in_at_ = MonotonicNow();
  SourceInfo& info = access_.info;
  if (const auto* news = std::get_if<reply::LoggedIn>(&reply);
      news != nullptr && info.start_up.empty()) {
    info.start_up = news->start_up;
    if (!news->summary.empty()) info.summary = news->summary;
    info.details.insert(news->details.begin(), news->details.end());
  }
  if (!goal_.keys.empty()) {
    Send(Step::kFindKeys, request::AdoptKeys{goal_.keys});
  } else if (access_.keeps_keys && !goal_.is_first) {
    Send(Step::kFindKeys, request::RemoveOwnKeys{});
  } else {
    Prepare();
  }
  return absl::OkStatus();
}

void RunnerConnection::Prepare() {
  step_ = Step::kDone;
  if (goal_.order) Send(Step::kPrepare, *goal_.order);
}

}  // namespace p11bench
