#include "src/run/source_control.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/run/staffing.h"

namespace p11bench {
namespace {

// Deaths in a row after which a task, and the whole source, are not tried
// again.
constexpr size_t kDeathsOfATask = 3;
constexpr int kDeathsOfASource = 7;

}  // namespace

absl::Status SourceControl::ReadPin() {
  ASSIGN_OR_RETURN(const std::vector<Json> replies,
                   fleet_.CallAll(index_, {{"do", "read_pin"}}));
  has_pin_ = replies.front().at("has_pin");
  return absl::OkStatus();
}

absl::Status SourceControl::Attach() {
  running_ = true;
  ASSIGN_OR_RETURN(const std::vector<Json> replies,
                   fleet_.CallAll(index_, {{"do", "start"}}));
  ASSIGN_OR_RETURN(info_, Decode<SourceInfo>(replies.front()));
  return absl::OkStatus();
}

absl::Status SourceControl::AskForPin(bool only_one) {
  return fleet_.CallInTurn(index_, {{"do", "ask_pin"},
                                    {"token", info_.details["token"]},
                                    {"only_one", only_one},
                                    {"has_pin_pad", info_.has_pin_pad}});
}

absl::Status SourceControl::LogIn() { return LogIn(/*cleans_up=*/false); }

absl::Status SourceControl::LogIn(bool cleans_up) {
  // In turn, so that a wrong PIN costs one try and not one for each host.
  absl::Status status =
      fleet_.CallInTurn(index_, {{"do", "login"}, {"cleans_up", cleans_up}});
  // A runner that died in the attempt may have spent a try too.
  if (spec_.Has(SourceDescriptor::kLeavesObjects) &&
      (absl::IsPermissionDenied(status) || absl::IsAborted(status))) {
    fleet_.CallAll(index_, {{"do", "reject_pin"}}).IgnoreError();
    given_up_ = status;
  }
  return status;
}

absl::Status SourceControl::Stop() {
  if (!std::exchange(running_, false)) return absl::OkStatus();
  last_good_task_.reset();
  const absl::StatusOr<std::vector<Json>> replies =
      fleet_.CallAll(index_, {{"do", "stop"}});
  const bool all_closed =
      replies.ok() &&
      std::all_of(replies->begin(), replies->end(),
                  [](const Json& reply) { return reply.at("closed") == true; });
  needs_sweep_ |= uses_token_objects_ && !all_closed;
  return replies.status();
}

absl::Status SourceControl::Restart(bool cleans_up) {
  running_ = true;
  ASSIGN_OR_RETURN(
      const std::vector<Json> replies,
      fleet_.CallAll(index_, {{"do", "start"}, {"cleans_up", cleans_up}}));
  // A URI such as slot-id=0 may have come to mean another token.
  ASSIGN_OR_RETURN(SourceInfo found, Decode<SourceInfo>(replies.front()));
  if (found.details["token"] != info_.details["token"] ||
      (!info_.high_availability.value_or(false) &&
       found.details["serial"] != info_.details["serial"])) {
    return Failure("the source now names another token, ",
                   Quoted(found.details["token"]));
  }
  RETURN_IF_ERROR(LogIn(cleans_up));
  if (needs_sweep_)
    RETURN_IF_ERROR(
        fleet_.CallAll(index_, {{"do", "sweep"}, {"cleans_up", true}})
            .status());
  needs_sweep_ = false;
  return absl::OkStatus();
}

absl::Status SourceControl::Guarded(
    const Task& task, const std::function<absl::Status()>& attempt) {
  if (!given_up_.ok())
    return Failure("not tried, the source was given up: ", given_up_.message());
  std::vector<absl::Status>& deaths = deaths_by_task_[TaskName(task)];
  if (deaths.size() >= kDeathsOfATask)
    return Failure("not tried after ", deaths.size(),
                   " deaths in a row: ", deaths.back().message());

  absl::Status status =
      running_ ? absl::OkStatus() : Restart(/*cleans_up=*/false);
  if (!status.ok())
    status = SourceLost("a fresh runner would not start: ", status.message());
  uses_token_objects_ |= task.on_token() &&
                         spec_.Has(SourceDescriptor::kLeavesObjects) &&
                         !spec_.existing_key;
  if (status.ok()) status = attempt();
  // A runner that lost its login sees no private keys, and would report a
  // clean token.
  needs_sweep_ |= uses_token_objects_ && absl::IsAborted(status);
  if (Interruption::requested() && !status.ok()) return Interrupted();

  if (absl::IsAborted(status)) {
    Stop().IgnoreError();
    deaths.push_back(status);
    if (++deaths_in_a_row_ >= kDeathsOfASource)
      given_up_.Update(Annotate(status, "it keeps dying"));
  } else if (absl::IsUnavailable(status) && last_good_task_) {
    // If what worked fails too, the connection broke between cases, and every
    // later one would fail.
    if (!fleet_
             .CallAll(index_,
                      {{"do", "check"}, {"task", Encode(*last_good_task_)}})
             .ok())
      Stop().IgnoreError();
  } else if (status.ok()) {
    last_good_task_ = task;
    deaths.clear();
    deaths_in_a_row_ = 0;
  }
  return status;
}

absl::StatusOr<Json> SourceControl::Check(const Task& task) {
  Json answer;
  RETURN_IF_ERROR(Guarded(task, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(
        const std::vector<Json> replies,
        fleet_.CallAll(index_, {{"do", "check"}, {"task", Encode(task)}}));
    answer = replies.front();
    return absl::OkStatus();
  }));
  return answer;
}

void SourceControl::Blame(const Task& task, const absl::Status& death) {
  blamed_.emplace(TaskName(task), death);
}

// Each rank's part of the load. One with no user or request to its name sits
// out.
std::vector<Json> SourceControl::Shares(const Trial& trial) const {
  const Load& total = trial.subject.load;
  const int clients =
      static_cast<int>(std::min<int64_t>(fleet_.size(), total.concurrency));
  std::vector<Json> requests(fleet_.size());
  for (int rank = 0; rank < clients; ++rank) {
    Load share = total;
    share.concurrency = Share(total.concurrency, clients, rank);
    share.rate = total.rate / clients;
    share.phase = static_cast<double>(rank) / clients;
    requests[rank] = {
        {"do", "prepare"},
        {"name", trial.Name()},
        {"task", Encode(trial.subject.task)},
        {"load", Encode(share)},
        {"judged", !trial.slos.empty()},
        {"clients_on_host", ClientsOnHost(fleet_.clients(), clients, rank)}};
  }
  return requests;
}

absl::StatusOr<CombinedObservation> SourceControl::Measure(const Trial& trial) {
  if (auto blamed = blamed_.extract(TaskName(trial.subject.task)))
    return blamed.mapped();
  std::vector<Observation> observations;
  RETURN_IF_ERROR(Guarded(trial.subject.task, [&]() -> absl::Status {
    std::vector<Json> requests = Shares(trial);
    RETURN_IF_ERROR(fleet_.Call(index_, requests).status());
    for (Json& request : requests) {
      if (!request.is_null()) request = {{"do", "measure"}};
    }
    const absl::StatusOr<std::vector<Json>> replies =
        fleet_.Call(index_, requests, trial.subject.load.Length());
    // It was verified a moment ago, so a refusal now is a failure.
    if (absl::IsUnimplemented(replies.status()))
      return Failure(replies.status().message());
    RETURN_IF_ERROR(replies.status());
    for (const Json& reply : *replies) {
      ASSIGN_OR_RETURN(observations.emplace_back(), Decode<Observation>(reply));
    }
    return absl::OkStatus();
  }));
  return Combine(observations);
}

absl::StatusOr<Json> SourceControl::Ask(const Json& request) {
  ASSIGN_OR_RETURN(const std::vector<Json> replies,
                   fleet_.CallAll(index_, request));
  return replies.front();
}

absl::Status SourceControl::Close() {
  absl::Status status = Annotate(Stop(), "while finalising");
  if (needs_sweep_) {
    const absl::Status swept = Restart(/*cleans_up=*/true);
    Stop().IgnoreError();
    needs_sweep_ = false;
    if (!swept.ok())
      return Failure("token objects may be left (", swept.message(),
                     "); remove them with p11bench clean");
  }
  return status;
}

Json SourceControl::Describe() const {
  Json entry = {{"name", spec_.name},
                {"kind", spec_.descriptor->kind},
                {"spec", spec_.Redacted()}};
  for (const auto& [key, text] : info_.details) entry[key] = text;
  for (const char* option : {"transport", "role"}) {
    if (!spec_.Option(option).empty()) entry[option] = spec_.Option(option);
  }
  if (info_.hardware) {
    entry["hardware"] = *info_.hardware;
    entry["high_availability"] = *info_.high_availability;
  }
  if (info_.max_sessions > 0) entry["max_sessions"] = info_.max_sessions;
  return entry;
}

}  // namespace p11bench
