#include "src/run/supervised_source.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/model/parts.h"
#include "src/output/console.h"
#include "src/output/text/summary.h"
#include "src/run/followed_runner.h"

namespace p11bench {

SupervisedSource::~SupervisedSource() {
  const Closing closing = Close();
  if (!closing.status.ok())
    Complain(absl::StrCat(spec_.name, ": ", closing.status.message()));
  if (closing.left) ComplainInLines(LeftText(*closing.left));
}

absl::Status SupervisedSource::MayTry(const Task& task) {
  SourceAccess& access = runners_.access();
  // Another source may have had the same secret refused.
  if (is_logged_out_ || task.LogsIn() ||
      spec_.Has(SourceDescriptor::kIsService))
    access.refusal.Update(access.credentials.CheckNotRejected(access.source));
  return access.refusal.ok()
             ? losses_.Check(TaskName(task))
             : Failure("not tried, since the source could no longer be used: ",
                       access.refusal);
}

absl::StatusOr<std::string> SupervisedSource::SetUp(
    const Task& task, size_t active,
    const std::function<absl::Status()>& set_up) {
  RETURN_IF_ERROR(MayTry(task));
  absl::StatusOr<std::string> replaced_for =
      preparer_.Prepare(task, active, set_up);
  is_logged_out_ = task.LogsIn() || (is_logged_out_ && !replaced_for.ok());
  runners_.listener.on_prepared();
  RETURN_IF_ERROR(Recover(task, replaced_for.status()));
  return replaced_for;
}

absl::Status SupervisedSource::Recover(const Task& task,
                                       const absl::Status& failure,
                                       Nanos idle_time) {
  if (IsInterrupted(failure)) return Interrupted();
  if (!absl::IsAborted(failure)) return failure;
  const bool were_alive = runners_.End().value_or(false);
  is_logged_out_ = false;
  Cause cause = CauseOf(failure);
  // Wrong bytes must not pass to other tasks as their reason.
  if (cause.kind == Cause::Kind::kWrongBytes) return failure;
  losses_.NoteLoss(TaskName(task), failure);
  cause.after_idling =
      were_alive && idle_time >= kLongIdleTime && !cause.under_load;
  return WithCause(failure, cause);
}

void SupervisedSource::NoteDone(const Task& task) {
  preparer_.NoteDone(task);
  losses_.NoteSuccess(TaskName(task));
}

absl::StatusOr<Method> SupervisedSource::Check(const Task& task) {
  const size_t active = task.LogsIn() ? 1 : runners_.size();
  std::vector<Request> requests;
  while (requests.size() < active)
    requests.emplace_back(
        request::Check{ShareOfKeys(task, active, requests.size())});
  absl::StatusOr<Method> method;
  const auto check = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<Reply> replies,
                     runners_.CallToSetUp(task, requests));
    return (method = ReplyAs<Method>(replies.front())).status();
  };
  RETURN_IF_ERROR(SetUp(task, active, check).status());
  NoteDone(task);
  return method;
}

absl::StatusOr<PreparedCase> SupervisedSource::Prepare(const Trial& trial) {
  if (Stop::requested()) return Interrupted();
  const Task& task = trial.id.task;
  PreparedCase prepared{task};
  const std::vector<RunnerShare> shares = Shares(trial.id.load);
  for (const RunnerShare& share : shares)
    prepared.orders.push_back(
        {trial.Name(), ShareOfKeys(task, shares.size(), prepared.orders.size()),
         share.load, !trial.slos.empty(), share.runners_on_host,
         is_only_source || later_sessions > 0,
         static_cast<int>(Share(later_sessions, std::ssize(runners_.links()),
                                std::ssize(prepared.orders))),
         trial.sought.limit, stop_if, share.cap});
  const std::vector<Request> requests(prepared.orders.begin(),
                                      prepared.orders.end());
  ASSIGN_OR_RETURN(prepared.replaced_for, SetUp(task, requests.size(), [&] {
                     if (trial.id.load.max_rate > 0)
                       runners_.ShareCapAmong(requests.size());
                     return runners_.CallToSetUp(task, requests).status();
                   }));
  return prepared;
}

absl::StatusOr<std::vector<Observation>> SupervisedSource::ObservationsIn(
    absl::StatusOr<std::vector<Reply>> replies,
    const PreparedCase& prepared) const {
  // It was verified a moment ago, so a refusal now is a failure.
  if (absl::IsUnimplemented(replies.status())) return Failure(replies.status());
  RETURN_IF_ERROR(replies.status());
  std::vector<Observation> observations;
  for (size_t link = 0; link < replies->size(); ++link) {
    Reply& reply = (*replies)[link];
    if (std::holds_alternative<reply::NothingCounted>(reply)) continue;
    ASSIGN_OR_RETURN(observations.emplace_back(),
                     ReplyAs<Observation>(std::move(reply)));
    observations.back().rank = runners_.links()[link]->rank();
    if (prepared.replaced_for.empty()) continue;
    Method& method = observations.back().method;
    method.variant["login"] = "renewed";
    method.fallbacks["a new process and login"] = prepared.replaced_for;
  }
  return observations;
}

absl::StatusOr<CombinedObservation> SupervisedSource::Measure(
    const Trial& trial, TimelineWatch* watch) {
  const Load& load = trial.id.load;
  absl::StatusOr<std::vector<Observation>> observations;
  TimelineLog* log = nullptr;
  do {
    if (log != nullptr) watch->Keep("the run was suspended");
    ASSIGN_OR_RETURN(const PreparedCase prepared, Prepare(trial));
    const size_t active = prepared.orders.size();
    if (load.Interval() > 0) log = &watch->Begin(trial, active);
    observations = ObservationsIn(
        log != nullptr ? FollowLoad(runners_, prepared.orders, *log, *watch)
                       : runners_.Call(std::vector<Request>(
                             active, request::Measure{load.Length()})),
        prepared);
  } while (HasCause(observations.status(), Cause::Kind::kSuspended));
  RETURN_IF_ERROR(Recover(trial.id.task, observations.status()));
  NoteDone(trial.id.task);
  ASSIGN_OR_RETURN(CombinedObservation combined,
                   Combine(*observations, load.kind));
  if (log == nullptr) return combined;
  for (const auto& [part, errors] : log->errors_by_part())
    combined.timelines[part] = log->Of(part);
  return combined;
}

void SupervisedSource::Start(const PreparedCase& prepared) {
  runners_.Send(std::vector<Request>(
      prepared.orders.size(),
      request::Measure{prepared.orders.front().load.Length()}));
}

absl::StatusOr<CombinedObservation> SupervisedSource::Finish(
    const PreparedCase& prepared) {
  const absl::StatusOr<std::vector<Observation>> observations =
      ObservationsIn(runners_.Await(prepared.orders.size()), prepared);
  RETURN_IF_ERROR(Recover(prepared.task, observations.status()));
  NoteDone(prepared.task);
  return Combine(*observations);
}

absl::StatusOr<std::vector<Observation>> SupervisedSource::AskBetweenTurns(
    PreparedCase& prepared, const std::vector<Request>& requests) {
  RETURN_IF_ERROR(MayTry(prepared.task));
  prepared.longest_idle_time =
      std::max(prepared.longest_idle_time, runners_.IdleTime());
  absl::StatusOr<std::vector<Observation>> observations =
      ObservationsIn(runners_.Call(requests), prepared);
  RETURN_IF_ERROR(Recover(prepared.task, observations.status(),
                          prepared.longest_idle_time));
  return observations;
}

absl::StatusOr<CombinedObservation> SupervisedSource::TakeTurn(
    PreparedCase& prepared, const Load& load, bool counts) {
  if (Stop::requested()) return Interrupted();
  std::vector<Request> requests;
  for (const RunnerShare& share : Shares(load))
    requests.emplace_back(request::Turn{share.load, counts});
  ASSIGN_OR_RETURN(const std::vector<Observation> observations,
                   AskBetweenTurns(prepared, requests));
  ASSIGN_OR_RETURN(CombinedObservation turn, Combine(observations, load.kind));
  if (turn.total.measurement.whole.requests() > 0)
    prepared.longest_idle_time = 0;
  return turn;
}

absl::StatusOr<std::vector<Observation>> SupervisedSource::Audit(
    PreparedCase& prepared) {
  absl::StatusOr<std::vector<Observation>> observations = AskBetweenTurns(
      prepared, std::vector<Request>(prepared.orders.size(), request::Audit{}));
  if (observations.ok()) NoteDone(prepared.task);
  return observations;
}

absl::StatusOr<Leftovers> SupervisedSource::Clean(
    bool all_hosts, const std::vector<std::string>& tags) {
  const absl::StatusOr<std::vector<Reply>> replies =
      runners_.Call({request::Clean{all_hosts, tags}});
  if (absl::IsAborted(replies.status())) runners_.End().IgnoreError();
  RETURN_IF_ERROR(replies.status());
  return ReplyAs<Leftovers>(replies->front());
}

bool SupervisedSource::SharesTokenWith(const SupervisedSource& other) const {
  const SourceInfo& ours = runners_.info();
  const SourceInfo& theirs = other.runners_.info();
  // An HA group has no lasting serial.
  return ours.high_availability == true
             ? theirs.high_availability == true && ours.label == theirs.label
             : !ours.serial.empty() && ours.serial == theirs.serial;
}

SourceEntry SupervisedSource::Describe() const {
  return {spec_.name,
          spec_.descriptor->kind,
          spec_.Redacted(),
          spec_.Has(SourceDescriptor::kInProcess),
          runners_.info(),
          spec_.Has(SourceDescriptor::kIsService),
          spec_.Has(SourceDescriptor::kNeedsScratchFolder)};
}

}  // namespace p11bench
