#include "src/run/supervisor.h"

#include <algorithm>
#include <memory>

#include "src/base/errors.h"
#include "src/base/groups.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/judge/capacity.h"
#include "src/judge/judge.h"
#include "src/model/units.h"
#include "src/output/text/summary.h"
#include "src/output/text/table.h"
#include "src/run/many_keys.h"
#include "src/run/oaep_hash.h"
#include "src/run/sizing.h"
#include "src/schedule/cross_checks.h"
#include "src/schedule/precision.h"
#include "src/schedule/saturation.h"
#include "src/schedule/sweep_progress.h"

namespace p11bench {
namespace {

// After an interruption or a failure, a source catches up before all go on.
void KeepFurthestBehind(std::vector<Trial>& trials) {
  int least = kMaxRepetitions;
  int repetitions = 0;
  for (const Trial& trial : trials) {
    least = std::min(least, trial.repetition);
    repetitions = std::max(repetitions, trial.repetitions);
  }
  std::erase_if(trials,
                [&](const Trial& trial) { return trial.repetition > least; });
  for (Trial& trial : trials) trial.repetitions = repetitions;
}

}  // namespace

Supervisor::Supervisor(Sources& sources, Results& results, ResultsFile& file,
                       Console& console, const TimeBudget& budget,
                       LiveFile* live)
    : sources_(sources),
      results_(results),
      file_(file),
      console_(console),
      budget_(budget),
      forecast_(TypicalForecast(sources, UsableCores())),
      timelines_(results, file, console, live),
      trials_(sources, timelines_,
              [this](const Trial& attempt, const std::string& why) {
                const Nanos length = attempt.id.load.Length();
                console_.SetProgress(
                    absl::StrCat(attempt.Name(), ", again (", why, ")"),
                    planned_done_, std::max(planned_left_, length), length);
              }) {}

Supervisor::~Supervisor() {
  for (SupervisedSource& source : sources_) source.runners().listener = {};
}

absl::Status Supervisor::Run(Plan plan, std::optional<uint64_t> seed) {
  is_finished_ = std::exchange(results_.context.complete, false);
  if (seed) random_.emplace(*seed);
  for (SupervisedSource& source : sources_) Listen(source);
  if (const absl::Status ready = GetReady(plan); !ready.ok())
    return Refuse(ready);
  file_.Rewrite(results_).IgnoreError();
  file_.ForgetOriginal();

  bool complete = true;
  for (std::span<const SweepGroup> left = plan.groups;
       !left.empty() && complete;) {
    const std::span<const SweepGroup> next =
        left.first(random_ ? left.size() : 1);
    complete = RunGroups(next, left);
    left = left.subspan(next.size());
  }
  if (complete && !is_finished_) {
    FindWhatLimits(plan);
    // The answers say what they lack without those trials.
    complete = !Stop::requested() || Stop::reason() == StopReason::kTimeBudget;
  }
  console_.ClearProgress();
  JudgeResults(results_);
  keeper_.Save();  // Before closing, which can hang.
  CloseSources();
  results_.context.complete = complete;
  return keeper_.Finish();
}

void Supervisor::Listen(SupervisedSource& source) {
  const std::string name = source.spec().name;
  source.runners().listener = {.on_wait =
                                   [this] {
                                     console_.Refresh();
                                     if (budget_.IsSpent(MonotonicNow()))
                                       Stop::Request(StopReason::kTimeBudget);
                                   },
                               .on_preparing =
                                   [this, name](const std::string& text) {
                                     console_.ShowActivity(name + ": " + text);
                                   },
                               .on_prepared =
                                   [this, &source] {
                                     console_.ShowActivity("");
                                     if (tokens_.Update(source))
                                       file_.Rewrite(results_).IgnoreError();
                                   },
                               .on_breach =
                                   [this, name](const reply::Breach& breach) {
                                     keeper_.NoteBreach(name, breach);
                                   }};
}

absl::Status Supervisor::GetReady(Plan& plan) {
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) keeper_.Expect(sweep);
  }
  tokens_.RemoveEarlierKeys();
  // A kill can come at any moment, and only these tags let a later run find the
  // keys.
  if (const absl::Status saved =
          tokens_.ListTags() ? file_.Rewrite(results_) : absl::OkStatus();
      !saved.ok())
    return UsageError(saved,
                      "; no key is made until the file says how to find it");
  console_.Print(
      SettleOaepHash(plan, sources_, keeper_, results_.context.oaep_hash));
  return Announce(plan);
}

absl::Status Supervisor::Refuse(const absl::Status& refusal) {
  const size_t earlier = results_.left_on_token.size() - tokens_.listed();
  CloseSources();
  for (const LeftOnToken& left :
       std::span(results_.left_on_token).subspan(earlier))
    ComplainInLines(LeftText(left));
  // The file is kept only for what must not be forgotten.
  if (results_.left_on_token.size() > earlier || !file_.can_restore() ||
      std::ranges::any_of(results_.failed(), &Absence::has_wrong_bytes)) {
    keeper_.Finish().IgnoreError();
  } else {
    file_.Restore();
  }
  return refusal;
}

void Supervisor::CloseSources() {
  // Closing takes as long as it must, whatever the budget.
  for (SupervisedSource& source : sources_)
    source.runners().listener.on_wait = [] {};
  console_.SetProgress("", 0, 0);
  const std::string closing = tokens_.CloseSources();
  console_.ClearProgress();
  if (!closing.empty()) console_.Print("\n" + closing);
}

absl::Status Supervisor::Announce(const Plan& plan) {
  bool is_open_ended = false;
  bool has_table = false;
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      is_open_ended |= sweep.patience.precision > 0;
      // A search's own lines are apart from the table.
      has_table |= !sweep.search || sweep.repetitions > 1;
    }
  }
  TimeKeyMaking(plan, results_, sources_, forecast_, keeper_);
  SizeUp(plan, results_, budget_.is_set(), sources_, forecast_, keeper_,
         trials_.carried_errors(), [this](const std::string& name) {
           console_.SetProgress("making keys and timing " + name, 0, 0);
         });
  console_.ClearProgress();
  measuring_since_ = MonotonicNow();
  const RoomTrial room(plan, results_, sources_);
  const Nanos extra = room.ExtraTime(forecast_);
  RETURN_IF_ERROR(
      budget_.Fit(forecast_, plan.groups, results_, measuring_since_ + extra));
  planned_left_ = forecast_.LengthOf(plan.groups, results_, budget_.scale());
  const Nanos passed = measuring_since_ - budget_.start();
  console_.Print(absl::StrCat(
      "Estimated length: ",
      FormatLength(ToSeconds(passed + extra + planned_left_)),
      is_open_ended ? " at most" : "",
      passed >= kSecond
          ? ", of which getting ready took " + FormatLength(ToSeconds(passed))
          : "",
      budget_.scale() < 1 ? ". Cases are shortened to fit the time budget" : "",
      ".\n"));
  if (extra >= 2 * kSecond)
    console_.Print(
        "The largest set of keys is made once beforehand, to see that it "
        "fits.\n");
  RETURN_IF_ERROR(room.Run(sources_, forecast_, keeper_));
  planned_left_ = forecast_.LengthOf(plan.groups, results_, budget_.scale());
  measuring_since_ = MonotonicNow();
  console_.Print("\n" + (has_table ? keeper_.lines().Header() : ""));
  return absl::OkStatus();
}

void Supervisor::Refit(std::span<const SweepGroup> groups) {
  const Nanos now = MonotonicNow();
  if (budget_.IsDueForFitting(now)) {
    // The constant steadies the pace while little has been done.
    constexpr Nanos kSteadying = 2 * kSecond;
    const double pace = ToSeconds(now - measuring_since_ + kSteadying) /
                        ToSeconds(planned_done_ + kSteadying);
    budget_.Fit(forecast_, groups, results_, now, pace).IgnoreError();
    planned_left_ = forecast_.LengthOf(groups, results_, budget_.scale());
  }
  results_.context.window_scale =
      std::min(results_.context.window_scale, budget_.scale());
}

bool Supervisor::MustStop() {
  return Stop::requested() || !sources_.front().runners().health().ok();
}

bool Supervisor::RunGroups(std::span<const SweepGroup> groups,
                           std::span<const SweepGroup> all_left) {
  struct Unfinished {
    const SweepGroup* group;
    std::unique_ptr<SweepProgress> progress;
  };
  std::vector<Unfinished> sweeps;
  for (const SweepGroup& group : groups) {
    for (const Sweep& sweep : group)
      sweeps.push_back({&group, std::make_unique<SweepProgress>(sweep)});
  }
  for (size_t next = 0; !sweeps.empty();) {
    next = (random_ ? (*random_)() : next) % sweeps.size();
    SweepProgress& progress = *sweeps[next].progress;
    const std::optional<Trial> trial =
        progress.Next(results_, random_ ? (*random_)() : 0);
    if (!trial) {
      AddCapacities(progress.capacities());
      sweeps.erase(sweeps.begin() + static_cast<ptrdiff_t>(next));
      continue;
    }
    if (MustStop()) {
      for (const Unfinished& sweep : sweeps) {
        if (Stop::reason() == StopReason::kStopIf)
          AddCapacities(sweep.progress->CapacitiesSoFar(results_));
      }
      return false;
    }
    std::vector<Trial> trials;
    for (const Unfinished& sweep : sweeps) {
      if (sweep.group != sweeps[next].group ||
          !(trial->patience.takes_turns || trial->patience.precision > 0))
        continue;
      if (std::optional<Trial> partner =
              sweep.progress->PartnerOf(*trial, results_))
        trials.push_back(*std::move(partner));
    }
    KeepFurthestBehind(trials);
    if (trials.empty()) trials = {*trial};
    Refit(all_left);
    next += trials.size();
    RunTrials(std::move(trials));
  }
  Refit(all_left);
  for (const SweepGroup& group : groups) {
    if (!is_finished_) Saturate(group);
  }
  return !Stop::requested();
}

void Supervisor::AddCapacities(const std::vector<Capacity>& capacities) {
  for (const Capacity& capacity : capacities)
    results_.capacities.push_back(WithCircumstances(capacity, results_));
}

// One source after another, since a pause would let credit come back. Sources
// that compute here have none, and take turns at their peaks.
void Supervisor::Saturate(const SweepGroup& group) {
  for (std::vector<Trial> in_turns;; RunTrials(std::exchange(in_turns, {}))) {
    for (const Sweep& sweep : group) {
      while (const std::optional<Trial> trial =
                 NextToSaturate(sweep, results_)) {
        if (MustStop()) return;
        if (trial->patience.takes_turns) {
          in_turns.push_back(*trial);
          break;
        }
        RunTrials({*trial});
      }
    }
    if (in_turns.empty()) return;
  }
}

void Supervisor::FindWhatLimits(const Plan& plan) {
  std::vector<Sweep> sweeps;
  for (const SweepGroup& group : plan.groups)
    sweeps.insert(sweeps.end(), group.begin(), group.end());
  for (const std::vector<Trial>& trials :
       DirectCallerTrials(sweeps, results_)) {
    if (!MustStop()) RunTrials(trials);
  }
  for (const std::vector<Sweep>& own : GroupBy(sweeps, &Sweep::source_index)) {
    const SupervisedSource& source = sources_[own.front().source_index];
    // A service has no library here, and a PIN pad would ask for its PIN again.
    if (MustStop() || source.lowest_cap > 0 ||
        source.spec().Has(SourceDescriptor::kIsService) ||
        source.runners().info().has_pin_pad)
      continue;
    if (const std::optional<Trial> trial = TwoProcessTrial(own, results_))
      TryOneMoreProcess(*trial);
  }
}

void Supervisor::TryOneMoreProcess(const Trial& trial) {
  SupervisedSource& source = sources_[trial.source_index];
  absl::Status status = source.runners().AddRunner();
  // Only its tag would let a later run find its keys.
  if (status.ok() && tokens_.Update(source)) status = file_.Rewrite(results_);
  status.ok() ? RunTrials({trial}) : NoteUnchecked(trial, status);
}

// The user's own cases stand, so this fails nothing.
void Supervisor::NoteUnchecked(const Trial& trial, const absl::Status& why) {
  if (IsInterrupted(why)) return;
  console_.ClearProgress();
  Complain(
      absl::StrCat("note: ", trial.id.source,
                   " was not measured from one more process: ", why.message()));
}

void Supervisor::RunTrials(std::vector<Trial> trials) {
  std::erase_if(trials, [&](const Trial& trial) {
    const Absence* witness = results_.WrongBytesOf(trial.id);
    if (witness != nullptr)
      keeper_.AddAbsence(
          trial, WithCause(Failure("not measured after ", witness->reason,
                                   " (in ", witness->name, ")"),
                           witness->cause));
    return witness != nullptr;
  });
  if (trials.empty()) return keeper_.Save();
  is_finished_ = false;
  for (Trial& trial : trials) trial = Shortened(trial, budget_.scale());
  const Nanos length = forecast_.LengthOf(trials);
  console_.SetProgress(trials.back().Name(), planned_done_,
                       std::max(planned_left_, length), length);
  std::vector<Measured> measured = trials_.Measure(trials);
  for (const Trial& trial : trials)
    forecast_.NoteKeysMade(trial.source_index, trial.id.task);
  std::vector<std::vector<Record>*> records;
  for (Measured& each : measured) {
    if (each.ok()) records.push_back(&*each);
  }
  const bool cut_short = Stop::requested() && records.size() < trials.size();
  if (!IsPeakRun(trials.front().search))
    HoldToPrecision(trials.front(), results_, records, cut_short);
  if (!records.empty()) planned_done_ += length;
  planned_left_ -= length;

  for (size_t index = 0; index < trials.size(); ++index) {
    Measured& each = measured[index];
    if (each.ok()) {
      keeper_.Add(trials[index], *std::move(each));
    } else if (trials[index].search == SearchRole::kTwoProcesses &&
               !HasWrongBytes(each.status())) {
      NoteUnchecked(trials[index], each.status());
    } else {
      keeper_.AddAbsence(trials[index], each.status());
    }
  }
  console_.Print(keeper_.lines().Ratios(trials));
  keeper_.Save();
}

}  // namespace p11bench
