#include "src/run/followed_runner.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/model/parts.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

constexpr Nanos kFirstBackOff = 50 * kMillisecond;
// Longer would be charged to the device's time to recover.
constexpr Nanos kLongestBackOff = 250 * kMillisecond;

// A source that takes this many logins and then fails has its keys removed each
// time, as every try may leave one.
constexpr int kMostAdoptions = 3;

}  // namespace

absl::StatusOr<std::vector<Reply>> FollowLoad(
    RunnerGroup& runners, const std::vector<request::Prepare>& orders,
    TimelineLog& log, TimelineWatch& watch) {
  std::deque<FollowedRunner> followed;
  for (const request::Prepare& order : orders)
    followed.emplace_back(runners, followed.size(), order, log);
  while (!std::ranges::all_of(followed, &FollowedRunner::done)) {
    // One link's wait holds up the others' reconnecting.
    Nanos patience = (followed.size() > 1 ? 10 : 50) * kMillisecond;
    for (FollowedRunner& runner : followed) {
      runner.Poll(runner.done() ? 0 : std::exchange(patience, 0));
      if (!StatusOf(runner.answer()).ok())
        std::ranges::for_each(followed, &FollowedRunner::GiveUp);
    }
    if (const auto& started = followed.front().started())
      watch.Refresh(started->observation.method);
    runners.listener.on_wait();
  }
  log.End();
  std::vector<Reply> replies;
  replies.reserve(followed.size());
  for (const FollowedRunner& runner : followed)
    replies.push_back(runner.answer());
  absl::StatusOr<std::vector<Reply>> collected =
      runners.Collect(std::move(replies));
  // Adopted keys stay until their runner closes, and many would slow the cases
  // that follow.
  if (std::ranges::any_of(followed, &FollowedRunner::ended_lost) ||
      (ManyKeysOf(orders.front().task) > 0 && log.Of("").reconnects > 0))
    runners.End().IgnoreError();
  return collected;
}

FollowedRunner::FollowedRunner(RunnerGroup& runners, size_t index,
                               request::Prepare order, TimelineLog& log)
    : runners_(runners),
      index_(index),
      link_(*runners.links()[index]),
      order_(std::move(order)),
      log_(log),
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
  if (stage_ == Stage::kBackingOff) {
    SleepFor(std::min(patience, 5 * kMillisecond));
    if (!Ends() && MonotonicNow() >= retry_at_) Connect();
  } else if (stage_ == Stage::kConnecting) {
    if (connection_->is_waiting() && Ends()) return;
    if (const std::optional<absl::Status> ended = connection_->Poll(patience))
      TakeConnection(*ended);
  } else if (!done()) {
    PollRunner(patience);
  }
}

void FollowedRunner::PollRunner(Nanos patience) {
  while (std::optional<Reply> reply = link_.Poll(std::exchange(patience, 0))) {
    if (IsNews(*reply)) {
      TakeNews(*reply);
      continue;
    }
    if (stage_ == Stage::kMeasuring) return TakeAnswer(*std::move(reply));
    stage_ = Stage::kBackingOff;
    retry_at_ = MonotonicNow() + back_off_;
    back_off_ = std::clamp(2 * back_off_, kFirstBackOff, kLongestBackOff);
    return;
  }
}

// Nothing is served meanwhile, and the other runners' steps must close.
void FollowedRunner::PassTime() {
  const Nanos now = Elapsed();
  // No runner is there to notice that this client stood still.
  if (const Nanos gap = MonotonicNow() - polled_at_;
      gap > kSecond / 2 && !done())
    earlier_.paused += gap;
  log_.Take(index_, {.started_at = last_->started_at,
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
  runners_.listener.on_breach(
      {absl::StrCat("in ", order_.name, ", ", text, ", which breaks --stop_if"),
       order_.name});
}

void FollowedRunner::TakeNews(const Reply& news) {
  if (const auto* breach = std::get_if<reply::Breach>(&news))
    runners_.listener.on_breach(*breach);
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
    log_.NoteReconnection(index_, resumed_at_ - connection_->logged_in_at());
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
  log_.Take(index_, progress);
  last_ = progress;
}

void FollowedRunner::TakeAnswer(Reply answer) {
  absl::StatusOr<Observation> observation =
      ReplyAs<Observation>(std::move(answer));
  const absl::Status status = observation.status();
  if (!failure_.ok()) return Fail(Worse(failure_, status));
  if (status.ok()) return Finish(*std::move(observation));
  if (!absl::IsAborted(status) || HasWrongBytes(status) || !started_ ||
      !last_ || IsInterrupted(status))
    return Fail(status);
  Lose(status);
  if (!order_.load.reconnects || RefusesCredential(status) || Stop::requested())
    return Fail(status);
  errors_rule_.IsBroken();
  Send(Stage::kClosing, request::Close{.keeps_stored_keys = true});
}

void FollowedRunner::Lose(const absl::Status& cause) {
  if (is_lost_) return;  // The fresh runner never began.
  const std::string text(cause.message());
  begin_ = std::min(begin_, MonotonicNow() - last_->now);
  if (order_.load.reconnects) CountLost(text);
  log_.NoteLoss(index_, text);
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
  tick.slow = std::exchange(last.inside, {});
  for (SlowCall& call : tick.slow) {
    call.failed = true;
    call.is_inside = false;
  }
  last.ticks = {tick};
  last.through = last.now;
  last.unanswered = 0;
  TakeProgress(last);
}

void FollowedRunner::Connect() {
  order_.goes_on = true;
  if (logins_ >= kMostAdoptions) started_->stored_keys.clear();
  stage_ = Stage::kConnecting;
  connection_.emplace(
      runners_.access(), link_,
      RunnerConnection::Goal{.keys = started_->stored_keys, .order = order_});
}

void FollowedRunner::TakeConnection(const absl::Status& status) {
  if (connection_->logged_in_at() > 0) ++logins_;
  if (HasWrongBytes(status)) return Fail(status);
  if (Ends()) return;
  if (status.ok())
    return Send(
        Stage::kMeasuring,
        request::Measure{.handover = Handover{last_->begin, last_->started_at,
                                              sent_until_}});
  log_.NoteObstacle(index_, std::string(status.message()));
  Send(Stage::kClosing, request::Close{.keeps_stored_keys = true});
}

// Ends the reconnecting, if there is no point in it any more.
bool FollowedRunner::Ends() {
  if (const absl::Status& refusal = runners_.access().refusal; !refusal.ok()) {
    Fail(SourceLost("it could not reconnect: ", refusal));
  } else if (!link_.health().ok()) {
    Fail(link_.health());
  } else if (Stop::requested() || has_given_up_) {
    Fail(Interrupted());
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
  log_.NoteUnfinished(index_, measurement.unfinished.count());
  answer_ = std::move(observation);
  stage_ = Stage::kDone;
}

void FollowedRunner::Fail(const absl::Status& status) {
  // Behind the requests that a stalled source holds, a rate has a backlog.
  if (last_ && last_->unanswered > 0 && order_.load.kind == LoadKind::kRate)
    log_.NoteUnfinished(
        index_, last_->unanswered + DueAfter(last_->last_due, last_->now));
  answer_ = reply::Error{status};
  stage_ = Stage::kDone;
}

}  // namespace p11bench
