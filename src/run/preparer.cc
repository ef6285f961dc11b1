#include "src/run/preparer.h"

#include <utility>

#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/model/parts.h"

namespace p11bench {
namespace {

std::string KeyOf(const Task& task) { return TaskName(task) + task.oaep_hash; }

}  // namespace

absl::Status Preparer::Restart() {
  last_good_task_.reset();
  holders_of_many_keys_ = 0;
  const absl::Status started = runners_.Restart();
  return started.ok() ? started
                      : SourceLost("a new process would not start: ", started);
}

absl::StatusOr<std::string> Preparer::Prepare(
    const Task& task, size_t active,
    const std::function<absl::Status()>& set_up) {
  const bool is_fresh = !runners_.is_running();
  const Nanos idle_time = runners_.IdleTime();
  if (is_fresh) RETURN_IF_ERROR(Restart());
  const auto attempt = [&] {
    const absl::Status room = MakeRoomFor(task, active);
    return room.ok() ? set_up() : room;
  };
  absl::Status status = attempt();
  std::string replaced_for;
  if (!status.ok() && !is_fresh && runners_.access().refusal.ok() &&
      !Stop::requested()) {
    ASSIGN_OR_RETURN(const bool is_stale,
                     HasGoneStale(task, status, idle_time));
    if (is_stale) {
      // A crash or a hang is the case's own failure.
      const absl::StatusOr<bool> were_alive = runners_.End();
      if (!were_alive.value_or(!absl::IsAborted(were_alive.status())))
        return status;
      if (const absl::Status started = Restart(); !started.ok())
        return SourceLost(status, ", and ", started);
      replaced_for = std::string(std::exchange(status, attempt()).message());
    }
  }
  // A source that has done a task has not stopped supporting it.
  if (absl::IsUnimplemented(status) && supported_tasks_.contains(KeyOf(task)))
    return Failure(status);
  RETURN_IF_ERROR(status);
  supported_tasks_.insert(KeyOf(task));
  return replaced_for;
}

void Preparer::NoteDone(const Task& task) {
  // Every runner may be asked to do it again, so it must be cheap and send no
  // PIN.
  if (!task.LogsIn()) last_good_task_ = WithFewKeys(task, 1);
}

absl::Status Preparer::MakeRoomFor(const Task& task, size_t active) {
  for (const Task& each : Ingredients(task)) {
    if (each.keys > 1 && each.keys < 2 * std::ssize(runners_.links()))
      return Unsupported("its ", runners_.size(), " processes share the ",
                         each.keys,
                         " keys, and each needs at least 2; raise --keys, or "
                         "lower the processes option");
  }
  // A runner drops its keys by itself only as it starts on another task.
  const size_t before =
      std::exchange(holders_of_many_keys_, ManyKeysOf(task) > 0 ? active : 0);
  return before == 0 || before == active
             ? absl::OkStatus()
             : runners_.CallAll(request::DropKeys{}).status();
}

absl::StatusOr<bool> Preparer::HasGoneStale(const Task& task,
                                            const absl::Status& failure,
                                            Nanos idle_time) {
  if (HasWrongBytes(failure) || absl::IsCancelled(failure) ||
      absl::IsResourceExhausted(failure) ||
      (absl::IsUnimplemented(failure) &&
       !supported_tasks_.contains(KeyOf(task)) &&
       !CauseOf(failure).code_is_unknown))
    return false;
  if (absl::IsAborted(failure)) return true;
  if (!last_good_task_) return idle_time >= kLongIdleTime;
  // Modules say it in many ways, but then what has worked fails too.
  const std::vector<Request> checks(runners_.size(),
                                    request::Check{*last_good_task_});
  const absl::Status again =
      runners_.CallToSetUp(*last_good_task_, checks).status();
  if (!HasWrongBytes(again)) return !again.ok();
  // They count against that task's algorithm, and not against this one's.
  Cause cause = CauseOf(again);
  if (cause.part.empty()) cause.part = PartName(*last_good_task_);
  return WithCause(Annotate(again, "checking " + cause.part + " again"), cause);
}

}  // namespace p11bench
