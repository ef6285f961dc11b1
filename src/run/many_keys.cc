#include "src/run/many_keys.h"

#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/crypto/mix.h"
#include "src/model/parts.h"
#include "src/schedule/sweep_progress.h"

namespace p11bench {
namespace {

// Sweeps that still need a trial, in order.
std::vector<const Sweep*> Unfinished(const Plan& plan, const Results& results) {
  std::vector<const Sweep*> sweeps;
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      if (results.WrongBytesOf(sweep.base) == nullptr &&
          SweepProgress(sweep).Next(results))
        sweeps.push_back(&sweep);
    }
  }
  return sweeps;
}

bool HasManyKeys(const Plan& plan) {
  return std::ranges::any_of(plan.groups, [](const SweepGroup& group) {
    return ManyKeysOf(group.front().base.task) > 0;
  });
}

// Parts may share their keys, which only the token can tell.
int64_t FewestKeysOf(const Task& task) {
  return std::ranges::max(Ingredients(task), {}, &Task::keys).keys;
}

// A lack of room is for the RoomTrial to report, and a refusal for the case.
absl::Status Try(const Task& task, const Sweep& sweep, SupervisedSource& source,
                 ResultsKeeper& keeper) {
  absl::Status status = source.Check(task).status();
  if (!absl::IsUnimplemented(status) && !absl::IsResourceExhausted(status))
    keeper.AddEarlyFailure(sweep,
                           task.weight > 0 ? InPart(task, status) : status);
  return status;
}

}  // namespace

void TimeKeyMaking(const Plan& plan, const Results& results, Sources& sources,
                   Forecast& forecast, ResultsKeeper& keeper) {
  if (!HasManyKeys(plan)) return;
  for (const Sweep* sweep : Unfinished(plan, results)) {
    SupervisedSource& source = sources[sweep->source_index];
    for (const Task& task : Ingredients(sweep->base.task)) {
      // An RSA key can take seconds.
      const int64_t few = task.key_bits >= 2048 ? 3 : 33;
      if (task.keys <= 5 * few ||
          forecast.KnowsKeys(sweep->source_index, task) || Stop::requested())
        continue;
      if (!Try(WithFewKeys(task, 1), *sweep, source, keeper).ok()) break;
      const Nanos start = MonotonicNow();
      if (!Try(WithFewKeys(task, few * std::ssize(source.runners().links())),
               *sweep, source, keeper)
               .ok())
        break;
      forecast.LearnKeys(
          sweep->source_index, task,
          ToSeconds(MonotonicNow() - start) /
              static_cast<double>((few - 1) *
                                  std::ssize(source.runners().links())));
    }
  }
}

RoomTrial::RoomTrial(const Plan& plan, const Results& results,
                     const Sources& sources) {
  if (!HasManyKeys(plan)) return;
  for (const Sweep* sweep : Unfinished(plan, results)) {
    const size_t source = sweep->source_index;
    first_.emplace(source, sweep);
    if (sources[source].spec().Has(SourceDescriptor::kLeavesObjects))
      largest_first_[source].push_back(sweep);
  }
  for (auto& [source, sweeps] : largest_first_)
    std::ranges::stable_sort(sweeps, std::greater(), [](const Sweep* sweep) {
      return FewestKeysOf(sweep->base.task);
    });
}

Nanos RoomTrial::ExtraTime(const Forecast& forecast) const {
  double seconds = 0;
  for (const auto& [source, sweeps] : largest_first_) {
    std::set<std::string> none;
    if (sweeps.front() != first_.at(source))
      seconds += forecast.KeySeconds(*sweeps.front(), none);
  }
  return static_cast<Nanos>(seconds * kSecond);
}

absl::Status RoomTrial::Run(Sources& sources, Forecast& forecast,
                            ResultsKeeper& keeper) const {
  for (const auto& [index, sweeps] : largest_first_) {
    int64_t known_to_fit = 0;
    std::vector<Task> tried;
    for (const Sweep* sweep : sweeps) {
      const Task& task = sweep->base.task;
      if (Stop::requested() || ManyKeysOf(task) <= known_to_fit ||
          Lists(tried, task))
        continue;
      tried.push_back(task);
      // One key first: it shows whether every part can be done, and whether the
      // token keeps marks.
      if (!Try(WithFewKeys(task, 1), *sweep, sources[index], keeper).ok())
        continue;
      const absl::Status status = Try(task, *sweep, sources[index], keeper);
      if (absl::IsResourceExhausted(status))
        return UsageError(sweep->base.source, " has no room for ",
                          TaskName(task), ": ", status.message());
      if (status.ok())
        known_to_fit = std::max(known_to_fit, FewestKeysOf(task));
    }
    if (!tried.empty() && tried.back() == first_.at(index)->base.task)
      forecast.NoteKeysMade(index, tried.back());
  }
  return absl::OkStatus();
}

}  // namespace p11bench
