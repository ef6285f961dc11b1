#include "src/sources/service/connection.h"

#include <poll.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "src/sources/activity.h"

namespace p11bench::service {

Outcome Service::Noted(Outcome outcome) {
  if (MeaningOf(outcome) != Meaning::kRefused) return outcome;
  refused_call_ = outcome.call;
  refused_code_ = outcome.code;
  return outcome;
}

void Service::NoteWorks(const char* call) {
  const std::lock_guard lock(mutex_);
  working_calls_.insert(call);
}

Meaning Service::MeaningOfForbidden(const char* call) {
  const std::lock_guard lock(mutex_);
  return is_logging_in || working_calls_.contains(call) ? Meaning::kRefused
                                                        : Meaning::kUnsupported;
}

void Service::NoteFailedGreeting(Outcome outcome) {
  const std::lock_guard lock(mutex_);
  failed_greeting_ = outcome;
  greeting_failed_at_ = MonotonicNow();
}

Outcome Service::FailedGreetingSince(Nanos time) {
  const std::lock_guard lock(mutex_);
  return greeting_failed_at_ >= time ? failed_greeting_ : Outcome{};
}

Outcome Connection::OpenIfDemanded() {
  if (!std::exchange(opens_on_demand_, false) || IsOpen()) return {};
  const Nanos asked_at = MonotonicNow();
  const std::lock_guard lock(service_.NextHandshakeTurn());
  RETURN_IF_FAILED(service_.FailedGreetingSince(asked_at));
  ++service_.reconnections;
  const int64_t calls = calls_;
  const Outcome greeted = Greet();
  calls_ = calls;
  if (MeaningOf(greeted) == Meaning::kLost)
    service_.NoteFailedGreeting(greeted);
  return greeted;
}

Outcome Connection::Call(const char* call, bool slow,
                         absl::FunctionRef<Outcome()> exchange) {
  if (service_.added_rtt > 0) SleepFor(service_.added_rtt);
  RETURN_IF_FAILED(service_.refusal());
  const CallScope scope(call, slow);
  ++calls_;
  RETURN_IF_FAILED(service_.Noted(exchange()));
  if (std::exchange(last_good_call_, call) != call) service_.NoteWorks(call);
  return {};
}

bool IsIdle(int socket) {
  pollfd readable{socket, POLLIN, 0};
  return socket >= 0 && poll(&readable, 1, 0) == 0;
}

Outcome ReplyIsTooLong(const char* call) {
  return Fault(call, Meaning::kUnreadable,
               "the reply is far longer than any answer to this request");
}

Outcome ReplyNeverEnds(const char* call) {
  return Fault(call, Meaning::kUnreadable,
               "the reply began, and had not ended 5 s later");
}

Outcome ReplyIsCutShort(const char* call) {
  return Fault(call, Meaning::kUnanswered, "the reply was cut short");
}

Outcome NoReply(const char* call) {
  return Fault(call, Meaning::kUnanswered,
               "the connection was closed with no reply");
}

Outcome CannotConnect(const char* call, absl::string_view peer,
                      absl::string_view reason) {
  return Fault(call, Meaning::kLost, absl::StrCat("cannot connect to ", peer),
               reason);
}

}  // namespace p11bench::service
