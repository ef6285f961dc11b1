#include "src/control/followed_runner.h"

#include <algorithm>
#include <utility>

#include "absl/strings/strip.h"
#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

constexpr Nanos kFirstBackOff = 50 * kMillisecond;
// Longer would be charged to the device's time to recover.
constexpr Nanos kLongestBackOff = 250 * kMillisecond;

// A source that takes this many logins and then fails is swept each time, as
// every try may leave a key.
constexpr int kLoginsBeforeSweeping = 3;
// In case a module says "removed" for what the device counted as a wrong PIN.
constexpr int kMostUnheardLogins = 2;

absl::Status StatusOf(const Reply& answer) {
  const auto* error = std::get_if<reply::Error>(&answer);
  return error != nullptr ? error->status : absl::OkStatus();
}

}  // namespace

absl::Status CheckSameToken(const SourceInfo& known, const SourceInfo& found) {
  if (found.label == known.label && found.serial == known.serial)
    return absl::OkStatus();
  return Failure("the source now names another token, ", Quoted(found.label),
                 found.serial == known.serial
                     ? ""
                     : absl::StrCat(", with the serial ", Quoted(found.serial),
                                    " and not ", Quoted(known.serial)));
}

FollowedRunner::FollowedRunner(FollowedLoad& load, size_t index,
                               RunnerLink& link, request::Prepare order)
    : load_(load),
      index_(index),
      link_(link),
      order_(std::move(order)),
      grid_(order_.load),
      errors_rule_(
          {order_.stop_if.errors, {}}, [this](const StopRule::Breach& breach) {
            Breach(absl::StrCat(breach.bad, " of the last ", breach.total,
                                " requests failed as the source was lost"));
          }) {
  Send(Stage::kMeasuring, request::Measure{});
}

void FollowedRunner::Send(Stage stage, const Request& request) {
  stage_ = stage;
  link_.Send(request, /*cleans_up=*/false);
}

void FollowedRunner::Poll(Nanos patience) {
  if (ended_lost() && !Stop::requested()) PassTime();
  polled_at_ = MonotonicNow();
  if (stage_ == Stage::kBackingOff || stage_ == Stage::kAwaitingLogin) {
    SleepFor(std::min(patience, 5 * kMillisecond));
    if (Ends()) return;
    if (stage_ == Stage::kBackingOff && MonotonicNow() >= retry_at_) {
      Send(Stage::kAttaching, request::Attach{});
    } else if (stage_ == Stage::kAwaitingLogin && !load_.logging_in) {
      LogIn();
    }
  } else if (!done()) {
    while (std::optional<Reply> reply =
               link_.Poll(std::exchange(patience, 0))) {
      if (!IsNews(*reply)) {
        TakeAnswer(*std::move(reply));
        break;
      }
      TakeNews(*reply);
    }
  }
}

// Nothing is served meanwhile, and the other runners' steps must close.
void FollowedRunner::PassTime() {
  const Nanos now = Elapsed();
  // No runner is there to notice that this client stood still.
  if (const Nanos gap = MonotonicNow() - polled_at_;
      gap > kSecond / 2 && !done())
    earlier_.paused += gap;
  load_.log.Take(index_, {.started_at = last_->started_at,
                          .now = now,
                          .through = now,
                          .unanswered = DueAfter(sent_until_, now)});
  for (const Slo& slo : order_.stop_if.latencies) {
    if (now - lost_at_ > slo.limit && lost_at_ < grid_.close())
      Breach("the source has been lost for over " + FormatDuration(slo.limit));
  }
}

int64_t FollowedRunner::DueAfter(Nanos sent_until, Nanos now) const {
  if (order_.load.kind != LoadKind::kRate) return order_.load.concurrency;
  return static_cast<int64_t>(order_.load.rate *
                              ToSeconds(std::max<Nanos>(0, now - sent_until)));
}

void FollowedRunner::Breach(const std::string& text) {
  if (Stop::requested()) return;
  load_.on_breach(
      absl::StrCat("in ", order_.name, ", ", text, ", which breaks --stop_if"));
  Stop::Request(StopReason::kStopIf);
}

void FollowedRunner::TakeNews(const Reply& news) {
  if (const auto* breach = std::get_if<reply::Breach>(&news))
    load_.on_breach(breach->text);
  if (const auto* progress = std::get_if<Progress>(&news))
    TakeProgress(*progress);
  if (const auto* started = std::get_if<reply::Started>(&news)) {
    if (started_ && started_->observation.method.variant !=
                        started->observation.method.variant)
      failure_ = Failure(
          "after it reconnected the source used another variant, so its "
          "figures cannot be merged");
    started_ = *started;
  }
}

void FollowedRunner::TakeProgress(const Progress& progress) {
  if (std::exchange(is_lost_, false)) {
    resumed_at_ = MonotonicNow();
    load_.log.NoteReconnection(index_, resumed_at_ - logged_in_at_);
  }
  // The first comes before the load begins.
  if (progress.now > 0)
    begin_ = std::min(begin_, MonotonicNow() - progress.now);
  StopRule::Slice slice{
      std::max<Nanos>(0, progress.now - (last_ ? last_->now : 0))};
  for (const Tick& tick : progress.ticks) {
    present_.Merge(tick.counts);
    slice.successes += tick.counts.whole.requests();
    slice.failures += tick.counts.whole.Errors();
  }
  errors_rule_.Add(slice);
  present_.peak_in_flight = progress.peak_in_flight;
  load_.log.Take(index_, progress);
  last_ = progress;
}

void FollowedRunner::TakeAnswer(Reply answer) {
  if (stage_ != Stage::kMeasuring) return Reconnect(answer);
  if (!failure_.ok()) return Fail(failure_);
  if (auto* observation = std::get_if<Observation>(&answer))
    return Finish(std::move(*observation));
  const absl::Status status = StatusOf(answer);
  if (status.ok())
    return Fail(SourceLost("the source's process gave an unexpected reply"));
  if (!absl::IsAborted(status) || !started_ || !last_ || Stop::requested())
    return Fail(status);
  Lose(status);
  if (!order_.load.reconnects || RefusesCredential(status)) return Fail(status);
  errors_rule_.IsBroken();
  Send(Stage::kClosing, request::Close{.keeps_stored_keys = true});
}

void FollowedRunner::Lose(const absl::Status& cause) {
  if (is_lost_) return;  // The fresh runner never began.
  const std::string text(cause.message());
  begin_ = std::min(begin_, MonotonicNow() - last_->now);
  if (order_.load.reconnects) CountLost(text);
  load_.log.NoteLoss(index_, text);
  sent_until_ = order_.load.kind == LoadKind::kRate
                    ? std::max(sent_until_, last_->last_due)
                    : last_->now;
  // A source that is lost again at once is not back.
  if (MonotonicNow() - resumed_at_ > kSecond) back_off_ = logins_ = 0;
  lost_at_ = last_->now;
  polled_at_ = MonotonicNow();
  const int peak = std::max(earlier_.peak_in_flight, present_.peak_in_flight);
  earlier_.Merge(std::exchange(present_, {}));
  earlier_.peak_in_flight = peak;
  was_lost_ = is_lost_ = true;
}

// Requests that had no answer when their runner went have failed.
void FollowedRunner::CountLost(const std::string& cause) {
  Progress last = *last_;
  if (last.now >= grid_.close()) {
    for (int64_t request = 0; request < last.unanswered; ++request) {
      const Nanos due = last.oldest_due + (last.last_due - last.oldest_due) /
                                              last.unanswered * request;
      if (due < grid_.close()) unanswered_.Add(grid_.close() - due, 1);
    }
  }
  // A crash may have left no time to tell of the request that caused it.
  const int64_t lost =
      std::max<int64_t>(last.unanswered, present_.whole.Errors() == 0 ? 1 : 0);
  Tick tick{.index = grid_.TickAt(last.now), .counts = {}};
  if (lost > 0) {
    tick.last_failure = last.now;
    tick.counts.whole.errors_by_code[cause] = lost;
    if (grid_.InsideWindow(tick.index)) tick.counts.whole.window_errors = lost;
  }
  last.ticks = {tick};
  last.through = last.now;
  last.unanswered = 0;
  TakeProgress(last);
}

void FollowedRunner::LogIn() {
  // Another source may have had the same PIN refused.
  load_.refusal = load_.credentials.CheckNotRejected(load_.source);
  if (!load_.refusal.ok()) return;
  load_.logging_in = true;
  Send(Stage::kLoggingIn, request::LogIn{});
}

void FollowedRunner::TakeLogIn(const absl::Status& status) {
  load_.logging_in = false;
  if (load_.credentials.NoteLogIn(load_.source, status, kMostUnheardLogins))
    load_.refusal = status;
}

void FollowedRunner::FindKeys() {
  order_.goes_on = true;
  logged_in_at_ = MonotonicNow();
  if (++logins_ > kLoginsBeforeSweeping) started_->stored_keys.clear();
  if (!started_->stored_keys.empty()) {
    Send(Stage::kFindingKeys, request::AdoptKeys{started_->stored_keys});
  } else if (load_.leaves_objects) {
    Send(Stage::kFindingKeys, request::RemoveOwnKeys{});
  } else {
    Send(Stage::kPreparing, order_);
  }
}

void FollowedRunner::Reconnect(const Reply& answer) {
  const absl::Status status = StatusOf(answer);
  if (stage_ == Stage::kLoggingIn) TakeLogIn(status);
  if (absl::IsDataLoss(status)) return Fail(status);
  if (RefusesCredential(status)) load_.refusal = status;
  if (Ends()) return;
  if (stage_ == Stage::kClosing) {
    stage_ = Stage::kBackingOff;
    retry_at_ = MonotonicNow() + back_off_;
    back_off_ = std::clamp(2 * back_off_, kFirstBackOff, kLongestBackOff);
    return;
  }
  // What a sweep cannot remove stays in the account.
  if (stage_ == Stage::kFindingKeys ? absl::IsAborted(status) : !status.ok())
    return TryAgain(status.message());
  if (stage_ == Stage::kAttaching) {
    const auto* found = std::get_if<SourceInfo>(&answer);
    if (found == nullptr)
      return TryAgain("the source's process gave an unexpected reply");
    if (const absl::Status same = CheckSameToken(load_.token, *found);
        !same.ok())
      return TryAgain(same.message());
    stage_ = Stage::kAwaitingLogin;
  } else if (stage_ == Stage::kLoggingIn) {
    FindKeys();
  } else if (stage_ == Stage::kFindingKeys) {
    Send(Stage::kPreparing, order_);
  } else {
    Send(Stage::kMeasuring,
         request::Measure{.handover = Handover{last_->begin, last_->started_at,
                                               sent_until_}});
  }
}

void FollowedRunner::TryAgain(absl::string_view obstacle) {
  load_.log.NoteObstacle(index_, std::string(obstacle));
  Send(Stage::kClosing, request::Close{.keeps_stored_keys = true});
}

// Ends the reconnecting, if there is no point in it any more.
bool FollowedRunner::Ends() {
  if (Stop::requested()) {
    Fail(Interrupted());
  } else if (!load_.refusal.ok()) {
    Fail(SourceLost("it could not reconnect: ", load_.refusal));
  } else if (!link_.health().ok()) {
    Fail(link_.health());
  } else if (load_.has_given_up) {
    // Any other runner's failure says more.
    Fail(Suspended());
  } else if (Elapsed() >= grid_.close()) {
    Observation observation = started_->observation;
    Measurement& measurement = observation.measurement;
    measurement.started_at = last_->started_at;
    measurement.unfinished = NeverSent(order_.load, sent_until_);
    measurement.unfinished.Merge(unanswered_);
    observation.cores_used = measurement.busy_cores =
        ToSeconds(earlier_.cpu) / ToSeconds(measurement.window);
    Finish(std::move(observation));
  }
  return done();
}

void FollowedRunner::Finish(Observation observation) {
  Measurement& measurement = observation.measurement;
  if (was_lost_) {
    const int peak =
        std::max({1, measurement.peak_in_flight, earlier_.peak_in_flight});
    measurement.Merge(earlier_);
    measurement.peak_in_flight = peak;
    measurement.opened = last_->begin + grid_.open();
    measurement.closed = last_->begin + grid_.close();
  }
  load_.log.NoteUnfinished(index_, measurement.unfinished.count());
  answer_ = std::move(observation);
  stage_ = Stage::kDone;
}

void FollowedRunner::Fail(const absl::Status& status) {
  // Behind the requests that a stalled source holds, a rate has a backlog.
  if (last_ && last_->unanswered > 0 && order_.load.kind == LoadKind::kRate)
    load_.log.NoteUnfinished(
        index_, last_->unanswered + DueAfter(last_->last_due, last_->now));
  load_.has_given_up = true;
  answer_ = reply::Error{status};
  stage_ = Stage::kDone;
}

}  // namespace p11bench
