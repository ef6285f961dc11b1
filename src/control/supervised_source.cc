#include "src/control/supervised_source.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/control/followed_runner.h"
#include "src/keys/leftovers.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/output/console.h"
#include "src/output/summary.h"

namespace p11bench {
namespace {

// Deaths in a row after which a task, and the whole source, are not tried
// again.
constexpr size_t kDeathsOfATask = 3;
constexpr int kDeathsOfASource = 7;

// A login may expire in any wait that is longer.
constexpr Nanos kLongWait = 200 * kMillisecond;

std::string KeyOf(const Task& task) { return TaskName(task) + task.oaep_hash; }

bool LogsIn(const Task& task) {
  return FindAlgorithm(task.algorithm)->Has(Algorithm::kLogsIn);
}

template <typename T>
absl::StatusOr<T> As(Reply& reply) {
  if (T* value = std::get_if<T>(&reply)) return std::move(*value);
  return SourceLost("the source's process gave an unexpected reply");
}

}  // namespace

SupervisedSource::~SupervisedSource() {
  if (const absl::Status closed = Close(); !closed.ok())
    Complain(absl::StrCat(spec_.name, ": ", closed.message()));
  if (left_) ComplainInLines(LeftText(*left_));
}

absl::StatusOr<std::vector<Reply>> SupervisedSource::Call(
    const std::vector<Request>& requests, size_t first) {
  if (idle_since_ > 0)
    longest_wait_ = std::max(longest_wait_, MonotonicNow() - idle_since_);
  std::vector<size_t> waiting;
  for (const Request& request : requests) {
    waiting.push_back(first + waiting.size());
    links_[waiting.back()]->Send(
        request, closing_ || std::holds_alternative<request::Close>(request) ||
                     std::holds_alternative<request::RemoveOwnKeys>(request));
  }
  std::vector<Reply> replies(requests.size());
  while (!waiting.empty()) {
    Nanos patience = 100 * kMillisecond;
    std::erase_if(waiting, [&](size_t link) {
      std::optional<Reply> reply =
          links_[link]->Poll(std::exchange(patience, 0));
      if (!reply) return false;
      if (const auto* breach = std::get_if<reply::Breach>(&*reply)) {
        if (breach_.empty()) breach_ = breach->text;
      }
      if (const auto* news = std::get_if<reply::Preparing>(&*reply);
          news != nullptr && link == first && on_preparing)
        on_preparing(news->text);
      if (const auto* news = std::get_if<reply::LoggedIn>(&*reply);
          news != nullptr && info_.start_up.empty()) {
        info_.start_up = news->start_up;
        if (!news->summary.empty()) info_.summary = news->summary;
        info_.details.insert(news->details.begin(), news->details.end());
      }
      if (IsNews(*reply)) return false;
      replies[link - first] = *std::move(reply);
      return true;
    });
    if (on_wait) on_wait();
  }
  return Answers(std::move(replies), first);
}

absl::StatusOr<std::vector<Reply>> SupervisedSource::Follow(
    const Trial& trial, TimelineLog& log, TimelineWatch& watch) {
  FollowedLoad load{log,
                    credentials_,
                    index_,
                    info_,
                    spec_.Has(SourceDescriptor::kLeavesObjects),
                    [this](const std::string& text) {
                      if (breach_.empty()) breach_ = text;
                    }};
  std::deque<FollowedRunner> runners;
  for (const request::Prepare& order : Orders(trial))
    runners.emplace_back(load, runners.size(), *links_[runners.size()], order);
  while (!std::ranges::all_of(runners, &FollowedRunner::done)) {
    // One link's wait holds up the others' reconnecting.
    Nanos patience = (runners.size() > 1 ? 10 : 50) * kMillisecond;
    for (FollowedRunner& runner : runners)
      runner.Poll(runner.done() ? 0 : std::exchange(patience, 0));
    if (const auto& started = runners.front().started())
      watch.Refresh(started->observation.method);
    if (on_wait) on_wait();
  }
  log.End();
  if (!load.refusal.ok()) given_up_ = load.refusal;
  std::vector<Reply> replies;
  replies.reserve(runners.size());
  for (const FollowedRunner& runner : runners)
    replies.push_back(runner.answer());
  // Adopted keys stay until their runner closes, and many would slow the cases
  // that follow.
  if (std::ranges::any_of(runners, &FollowedRunner::ended_lost) ||
      (ManyKeysOf(trial.id.task) > 0 && log.Of("").reconnects > 0))
    StopRunners().IgnoreError();
  return Answers(std::move(replies), 0);
}

absl::StatusOr<std::vector<Reply>> SupervisedSource::Answers(
    std::vector<Reply> replies, size_t first) {
  idle_since_ = MonotonicNow();
  absl::Status worst;
  for (size_t index = 0; index < replies.size(); ++index) {
    const auto* error = std::get_if<reply::Error>(&replies[index]);
    if (error == nullptr) continue;
    if (credentials_.NoteFailure(index_, error->status))
      given_up_ = error->status;
    if (Worse(worst, error->status) == worst) continue;
    const RunnerLink& link = *links_[first + index];
    worst =
        link.rank() == 0
            ? error->status
            : Annotate(error->status, absl::StrCat("rank ", link.rank(), " on ",
                                                   link.client().host));
  }
  RETURN_IF_ERROR(worst);
  return replies;
}

template <typename T>
absl::StatusOr<T> SupervisedSource::CallAll(const Request& request) {
  ASSIGN_OR_RETURN(std::vector<Reply> replies,
                   Call(std::vector(links_.size(), request)));
  return As<T>(replies.front());
}

absl::Status SupervisedSource::CallInTurn(const Request& request) {
  for (size_t link = 0; link < links_.size(); ++link)
    RETURN_IF_ERROR(Call({request}, link).status());
  return absl::OkStatus();
}

absl::Status SupervisedSource::ReadSecrets() {
  return CallAll(request::ReadSecrets{}).status();
}

absl::Status SupervisedSource::Attach() {
  running_ = true;
  ASSIGN_OR_RETURN(info_, CallAll<SourceInfo>(request::Attach{}));
  return absl::OkStatus();
}

absl::Status SupervisedSource::AskForSecrets(bool only_one) {
  return CallInTurn(
      request::AskForSecrets{info_.label, only_one, info_.has_pin_pad});
}

absl::Status SupervisedSource::LogIn() {
  absl::Status status = credentials_.CheckNotRejected(index_);
  // In turn, so that a wrong PIN costs one try and not one for each runner.
  if (status.ok()) status = CallInTurn(request::LogIn{});
  if (credentials_.NoteLogIn(index_, status)) given_up_ = status;
  return status;
}

absl::StatusOr<bool> SupervisedSource::StopRunners() {
  if (!std::exchange(running_, false)) return false;
  last_good_task_.reset();
  is_visiting_ = false;
  runners_with_many_keys_ = 0;
  const request::Close close{.may_send_secrets =
                                 credentials_.CheckNotRejected(index_).ok()};
  ASSIGN_OR_RETURN(const std::vector<Reply> replies,
                   Call(std::vector<Request>(links_.size(), close)));
  return std::ranges::all_of(replies, [](const Reply& reply) {
    return std::holds_alternative<reply::Done>(reply);
  });
}

absl::Status SupervisedSource::Restart() {
  running_ = true;
  ASSIGN_OR_RETURN(const SourceInfo found,
                   CallAll<SourceInfo>(request::Attach{}));
  RETURN_IF_ERROR(CheckSameToken(info_, found));
  RETURN_IF_ERROR(LogIn());
  restarted_ = true;
  if (!spec_.Has(SourceDescriptor::kLeavesObjects)) return absl::OkStatus();
  // What will not go stays in the account, and is no reason to stop measuring.
  const absl::Status swept = CallAll(request::RemoveOwnKeys{}).status();
  return absl::IsAborted(swept) ? swept : absl::OkStatus();
}

bool SupervisedSource::HasGoneStale(const Task& task,
                                    const absl::Status& failure) {
  if (absl::IsAborted(failure)) return true;
  if (absl::IsDataLoss(failure) || absl::IsCancelled(failure) ||
      absl::IsResourceExhausted(failure) ||
      (absl::IsUnimplemented(failure) && !done_tasks_.contains(KeyOf(task)) &&
       !CauseOf(failure).code_is_unknown))
    return false;
  // Modules say it in many ways, but then what has worked fails too.
  return last_good_task_
             ? !CallAll<Method>(request::Check{*last_good_task_}).ok()
             : longest_wait_ >= kLongWait;
}

absl::Status SupervisedSource::Renewing(
    const Task& task, const std::function<absl::Status()>& set_up) {
  longest_wait_ = 0;
  renewed_for_.clear();
  staleness_.clear();
  const bool fresh = std::exchange(restarted_, false);
  absl::Status status = set_up();
  if (!status.ok() && !fresh && given_up_.ok() && !Stop::requested() &&
      HasGoneStale(task, status)) {
    // A crash or a hang is the case's own failure.
    const absl::StatusOr<bool> alive = StopRunners();
    if (!alive.value_or(!absl::IsAborted(alive.status()))) return status;
    renewed_for_ = std::string(status.message());
    if (const absl::Status restarted = Restart(); !restarted.ok())
      return SourceLost(renewed_for_,
                        ", and a new process would not start: ", restarted);
    restarted_ = false;
    status = set_up();
  }
  longest_wait_ = 0;
  if (status.ok()) done_tasks_.insert(KeyOf(task));
  // A source that has done a task has not stopped supporting it.
  return absl::IsUnimplemented(status) && done_tasks_.contains(KeyOf(task))
             ? Failure(status)
             : status;
}

absl::Status SupervisedSource::Guarded(
    const Task& task, const std::function<absl::Status()>& attempt,
    bool concludes) {
  // Another source may have had the same PIN refused.
  if (is_visiting_ || LogsIn(task) || spec_.Has(SourceDescriptor::kIsService))
    given_up_.Update(credentials_.CheckNotRejected(index_));
  if (!given_up_.ok())
    return Failure("not tried, since the source could no longer be used: ",
                   given_up_);
  std::vector<absl::Status>& deaths = deaths_by_task_[TaskName(task)];
  if (deaths.size() >= kDeathsOfATask)
    return Failure("not tried, since the source was lost ", deaths.size(),
                   " times in a row: ", deaths.back());

  absl::Status status = running_ ? absl::OkStatus() : Restart();
  if (!status.ok())
    status = SourceLost("a new process would not start: ", status);
  if (status.ok()) status = attempt();
  is_visiting_ = LogsIn(task) || (is_visiting_ && !status.ok());
  if (IsInterrupted(status)) return Interrupted();

  if (absl::IsAborted(status)) {
    const bool waited =
        longest_wait_ >= kLongWait && !CauseOf(status).under_load;
    if (StopRunners().value_or(false) && waited) {
      staleness_ = std::string(status.message());
      unreported_errors_.erase(TaskName(task));
    }
    deaths.push_back(status);
    if (++deaths_in_a_row_ >= kDeathsOfASource)
      given_up_.Update(Annotate(status, "it was lost again and again"));
  } else if (status.ok() && concludes) {
    // Every runner may be asked to do it again, so it must be cheap and send no
    // PIN.
    if (!LogsIn(task)) last_good_task_ = WithFewKeys(task, 1);
    deaths.clear();
    deaths_in_a_row_ = 0;
  }
  return status;
}

absl::Status SupervisedSource::MakeRoomFor(const Task& task, size_t runners) {
  for (const Task& each : Ingredients(task)) {
    if (each.keys > 1 && each.keys < 2 * std::ssize(links_))
      return Unsupported("its ", links_.size(), " processes share the ",
                         each.keys,
                         " keys, and each needs at least 2; raise --keys, or "
                         "lower the processes option");
  }
  // A runner drops its keys by itself only as it starts on another task.
  const size_t before = std::exchange(runners_with_many_keys_,
                                      ManyKeysOf(task) > 0 ? runners : 0);
  return before == 0 || before == runners
             ? absl::OkStatus()
             : CallAll(request::DropKeys{}).status();
}

absl::StatusOr<Method> SupervisedSource::Check(const Task& task) {
  absl::StatusOr<Method> method;
  RETURN_IF_ERROR(Guarded(task, [&] {
    return Renewing(task, [&]() -> absl::Status {
      const size_t runners = LogsIn(task) ? 1 : links_.size();
      RETURN_IF_ERROR(MakeRoomFor(task, runners));
      std::vector<Request> requests;
      while (requests.size() < runners)
        requests.emplace_back(
            request::Check{ShareOfKeys(task, runners, requests.size())});
      ASSIGN_OR_RETURN(std::vector<Reply> replies, Call(requests));
      return (method = As<Method>(replies.front())).status();
    });
  }));
  return method;
}

void SupervisedSource::Blame(const Task& task, const absl::Status& fault) {
  absl::Status& blamed = blamed_[TaskName(task)];
  blamed = Worse(blamed, fault);
}

void SupervisedSource::HoldToStopIf(const Trial& trial,
                                    const absl::Status& failure) {
  if (!stop_if.is_set() || Stop::requested()) return;
  breach_ = absl::StrCat(
      trial.Name(),
      " failed as a whole, which breaks --stop_if: ", failure.message());
  Stop::Request(StopReason::kStopIf);
}

std::vector<request::Prepare> SupervisedSource::Orders(
    const Trial& trial) const {
  std::vector<request::Prepare> orders;
  const std::vector<RunnerShare> shares = Shares(trial.id.load);
  orders.reserve(shares.size());
  for (const RunnerShare& share : shares)
    orders.push_back({trial.Name(),
                      ShareOfKeys(trial.id.task, shares.size(), orders.size()),
                      share.load, !trial.slos.empty(), share.runners_on_host,
                      is_only_source, stop_if});
  return orders;
}

absl::Status SupervisedSource::PrepareRunners(const Trial& trial) {
  const std::vector<request::Prepare> orders = Orders(trial);
  const std::vector<Request> requests(orders.begin(), orders.end());
  prepared_task_ = trial.id.task;
  prepared_runners_ = requests.size();
  RETURN_IF_ERROR(Renewing(trial.id.task, [&] {
    RETURN_IF_ERROR(MakeRoomFor(trial.id.task, requests.size()));
    // SoftHSM can lose a key that it stores while another process is at work.
    if (info_.hardware != false ||
        std::ranges::none_of(Ingredients(trial.id.task), &Task::on_token))
      return Call(requests).status();
    for (size_t link = 0; link < requests.size(); ++link)
      RETURN_IF_ERROR(Call({requests[link]}, link).status());
    return absl::OkStatus();
  }));
  if (on_prepared) on_prepared();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Observation>> SupervisedSource::ObservationsIn(
    absl::StatusOr<std::vector<Reply>> replies, bool may_lack) const {
  // It was verified a moment ago, so a refusal now is a failure.
  if (absl::IsUnimplemented(replies.status())) return Failure(replies.status());
  RETURN_IF_ERROR(replies.status());
  std::vector<Observation> observations;
  for (size_t link = 0; link < replies->size(); ++link) {
    Reply& reply = (*replies)[link];
    if (may_lack && std::holds_alternative<reply::Done>(reply)) continue;
    ASSIGN_OR_RETURN(observations.emplace_back(), As<Observation>(reply));
    observations.back().rank = links_[link]->rank();
    if (renewed_for_.empty()) continue;
    Method& method = observations.back().method;
    method.variant["login"] = "renewed";
    method.fallbacks["a new process and login"] = renewed_for_;
  }
  return observations;
}

absl::StatusOr<CombinedObservation> SupervisedSource::Measure(
    const Trial& trial, TimelineWatch* watch) {
  if (auto blamed = blamed_.extract(TaskName(trial.id.task)))
    return blamed.mapped();
  absl::StatusOr<std::vector<Observation>> observations;
  TimelineLog* log = nullptr;
  RETURN_IF_ERROR(Guarded(trial.id.task, [&] {
    do {
      if (log != nullptr) watch->Keep("the run was suspended");
      // It was suspended while it reconnected.
      if (const absl::Status back = running_ ? absl::OkStatus() : Restart();
          !back.ok())
        return SourceLost("a new process would not start: ", back);
      RETURN_IF_ERROR(PrepareRunners(trial));
      if (trial.id.load.Interval() > 0)
        log = &watch->Begin(trial, prepared_runners_);
      observations = ObservationsIn(
          log != nullptr ? Follow(trial, *log, *watch)
                         : Call(std::vector<Request>(
                               prepared_runners_,
                               request::Measure{trial.id.load.Length()})));
    } while (absl::IsFailedPrecondition(observations.status()));  // Suspended.
    return observations.status();
  }));
  ASSIGN_OR_RETURN(CombinedObservation combined,
                   Combine(*observations, trial.id.load.kind));
  AddUnreportedErrors(trial.id.task, combined.total.measurement.whole);
  if (log == nullptr) return combined;
  for (const auto& [part, errors] : log->errors_by_part())
    combined.timelines[part] = log->Of(part);
  return combined;
}

absl::Status SupervisedSource::Prepare(const Trial& trial) {
  if (auto blamed = blamed_.extract(TaskName(trial.id.task)))
    return blamed.mapped();
  return Guarded(
      trial.id.task, [&] { return PrepareRunners(trial); },
      /*concludes=*/false);
}

absl::StatusOr<CombinedObservation> SupervisedSource::TakeTurn(const Load& load,
                                                               bool counts) {
  if (Stop::requested()) return Interrupted();
  std::vector<Request> requests;
  for (const RunnerShare& share : Shares(load))
    requests.emplace_back(request::Turn{share.load, counts});
  absl::StatusOr<std::vector<Observation>> observations;
  RETURN_IF_ERROR(Guarded(
      prepared_task_,
      [&] { return (observations = ObservationsIn(Call(requests))).status(); },
      /*concludes=*/false));
  ASSIGN_OR_RETURN(CombinedObservation turn, Combine(*observations, load.kind));
  if (turn.total.measurement.whole.requests() > 0) longest_wait_ = 0;
  if (!counts) KeepErrors(prepared_task_, turn.total.measurement.whole);
  return turn;
}

absl::StatusOr<std::vector<Observation>> SupervisedSource::Audit() {
  absl::StatusOr<std::vector<Observation>> observations;
  RETURN_IF_ERROR(Guarded(prepared_task_, [&] {
    return (observations = ObservationsIn(
                Call(std::vector<Request>(prepared_runners_, request::Audit{})),
                /*may_lack=*/true))
        .status();
  }));
  return observations;
}

void SupervisedSource::KeepErrors(const Task& task, const Tally& tally) {
  for (const auto& [code, count] : tally.errors_by_code)
    unreported_errors_[TaskName(task)][code] += count;
}

void SupervisedSource::AddUnreportedErrors(const Task& task, Tally& tally) {
  if (auto errors = unreported_errors_.extract(TaskName(task))) {
    for (const auto& [code, count] : errors.mapped())
      tally.errors_by_code[code] += count;
  }
}

absl::StatusOr<Leftovers> SupervisedSource::Clean(
    bool all_hosts, const std::vector<std::string>& tags) {
  absl::StatusOr<std::vector<Reply>> replies =
      Call({request::Clean{all_hosts, tags}});
  if (absl::IsAborted(replies.status())) StopRunners().IgnoreError();
  RETURN_IF_ERROR(replies.status());
  return As<Leftovers>(replies->front());
}

absl::StatusOr<std::vector<SourceInfo>> SupervisedSource::Discover() {
  return CallAll<std::vector<SourceInfo>>(request::Discover{});
}

std::vector<Balance> SupervisedSource::Balances() {
  std::vector<Balance> balances;
  for (size_t link = 0; link < links_.size(); ++link) {
    absl::StatusOr<std::vector<Reply>> reply = Call({request::Account{}}, link);
    if (reply.ok()) {
      balances.push_back(As<Balance>(reply->front()).value_or(Balance()));
    } else if (spec_.Has(SourceDescriptor::kLeavesObjects)) {
      // Its host is gone, with whatever it had made.
      Balance& unknown = balances.emplace_back();
      unknown.tag = "p11bench-";
      unknown.marked = 1;
      unknown.reason = std::string(reply.status().message());
    }
  }
  return balances;
}

LeftOnToken SupervisedSource::WithRemedy(LeftOnToken left) const {
  left.source = spec_.name;
  if (left.tags.empty()) return left;  // There is no mark to find them by.
  for (const auto& [variable, value] : spec_.environment) {
    if (!credentials_.MayBeSecret(variable))
      absl::StrAppend(&left.command, ShellQuoted(variable), "=",
                      ShellQuoted(value), " ");
  }
  absl::StrAppend(&left.command, "p11bench clean ",
                  ShellQuoted(spec_.Redacted()));
  if (std::ranges::any_of(links_, [&](const auto& link) {
        return link->client().host != links_.front()->client().host;
      }))
    left.command += " --all_hosts";
  return left;
}

LeftOnToken SupervisedSource::InUse() {
  return WithRemedy(WhatIsInUse(Balances()));
}

absl::Status SupervisedSource::Close() {
  if (std::exchange(closing_, true) || idle_since_ == 0)
    return absl::OkStatus();
  absl::Status status = Annotate(StopRunners().status(), "while finalising");
  if (spec_.Has(SourceDescriptor::kNeedsScratchFolder)) return status;
  std::vector<Balance> balances = Balances();
  absl::Status trouble;
  if (std::ranges::any_of(balances, [](const Balance& balance) {
        return balance.needs_search || balance.may_have_kept_session_keys;
      })) {
    trouble = Restart();
    StopRunners().IgnoreError();
    balances = Balances();
  }
  for (const Balance& balance : balances) keys_stored_ += balance.made;
  if (const auto left = WhatIsLeft(balances, std::string(trouble.message())))
    left_ = WithRemedy(*left);
  return status;
}

SourceEntry SupervisedSource::Describe() const {
  return {spec_.name,
          spec_.descriptor->kind,
          spec_.Redacted(),
          spec_.Has(SourceDescriptor::kInProcess),
          info_,
          spec_.Has(SourceDescriptor::kIsService)};
}

absl::Status SupervisedSource::health() const {
  for (const auto& link : links_) RETURN_IF_ERROR(link->health());
  return absl::OkStatus();
}

}  // namespace p11bench
