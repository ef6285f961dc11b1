#include "src/run/supervisor.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/base/groups.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/judge/capacity.h"
#include "src/judge/judge.h"
#include "src/output/text/summary.h"
#include "src/run/many_keys.h"
#include "src/run/oaep_hash.h"
#include "src/run/sizing.h"
#include "src/schedule/agenda.h"
#include "src/schedule/cross_checks.h"
#include "src/schedule/precision.h"

namespace p11bench {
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
                time_left_.Show(
                    absl::StrCat(attempt.Name(), ", again (", why, ")"),
                    attempt.id.load.Length());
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
    // A second process needs room for its own.
    KeepSessionsFor({}, sources_);
    // First, since a second process would share every later load.
    if (budget_.is_set()) SpendSpareTime(plan);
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
  KeepSessionsFor(plan.groups, sources_);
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
  TimeKeyMaking(plan, results_, sources_, forecast_, keeper_);
  SizeUp(plan, results_, budget_.is_set(), sources_, forecast_, keeper_,
         trials_.carried_errors(), [this](const std::string& name) {
           console_.SetProgress("making keys and timing " + name, 0, 0);
         });
  console_.ClearProgress();
  const RoomTrial room(plan, results_, sources_);
  const Nanos extra = room.ExtraTime(forecast_);
  RETURN_IF_ERROR(time_left_.Announce(plan.groups, extra));
  if (extra >= 2 * kSecond)
    console_.Print(
        "The largest set of keys is made once beforehand, to see that it "
        "fits.\n");
  RETURN_IF_ERROR(room.Run(sources_, forecast_, keeper_));
  time_left_.Start();
  if (keeper_.lines().ShowsRows())
    console_.Print("\n" + keeper_.lines().Header());
  return absl::OkStatus();
}

bool Supervisor::MustStop() {
  return Stop::requested() || !sources_.front().runners().health().ok();
}

bool Supervisor::RunGroups(std::span<const SweepGroup> groups,
                           std::span<const SweepGroup> all_left) {
  KeepSessionsFor(all_left, sources_);
  Agenda agenda(groups, random_ ? &*random_ : nullptr);
  while (true) {
    std::vector<Trial> trials = agenda.Next(results_);
    AddCapacities(agenda.TakeCapacities());
    if (trials.empty()) break;
    if (MustStop()) {
      if (Stop::reason() == StopReason::kStopIf)
        AddCapacities(agenda.CapacitiesSoFar(results_));
      return false;
    }
    time_left_.Revise(all_left);
    RunTrials(std::move(trials));
  }
  for (const SweepGroup& group : groups) {
    for (std::vector<Trial> trials;
         !is_finished_ && !MustStop() &&
         !(trials = NextToSaturate(group, results_)).empty();) {
      time_left_.Revise(all_left);
      RunTrials(trials);
    }
  }
  return !Stop::requested();
}

void Supervisor::AddCapacities(const std::vector<Capacity>& capacities) {
  for (const Capacity& capacity : capacities)
    results_.capacities.push_back(WithCircumstances(capacity, results_));
}

// Each round gives the least certain comparison as many repetitions again, or
// as many as its share of the time holds.
void Supervisor::SpendSpareTime(const Plan& plan) {
  UnclearCases unclear(plan.groups, results_);
  // The checks that follow may have to be repeated at full length.
  const Nanos kept =
      4 * forecast_.LengthOf(plan.groups, results_, budget_.scale());
  while (!MustStop()) {
    std::vector<Trial> trials =
        unclear.Next(results_, budget_.Left(MonotonicNow()) - kept);
    if (trials.empty()) return;
    for (; trials.front().repetition < trials.front().repetitions &&
           !MustStop();) {
      RunTrials(trials);
      for (Trial& trial : trials) {
        const Point& rows = results_.Repetitions(trial.Name());
        if (std::ssize(rows) != ++trial.repetition) return;
        trial.repetitions = rows.back()->repetitions;
      }
    }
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
    if (source.lowest_cap > 0) continue;
    if (own.front().is_profile()) Diagnose(own.front());
    // A service has no library here, and a PIN pad would ask for its PIN again.
    if (!source.spec().Has(SourceDescriptor::kIsService) &&
        !source.runners().info().has_pin_pad)
      TryOneMoreProcess(own);
  }
}

void Supervisor::Diagnose(const Sweep& sweep) {
  const bool has_sessions =
      sources_[sweep.source_index].spec().Has(SourceDescriptor::kHasSessions);
  for (std::optional<Trial> trial;
       !MustStop() &&
       (trial = DiagnosisTrial(sweep, has_sessions, results_));) {
    RunTrials({*trial});
    if (results_.Repetitions(trial->Name()).empty()) return;
  }
}

void Supervisor::TryOneMoreProcess(const std::vector<Sweep>& sweeps) {
  std::optional<Trial> trial = TwoProcessTrial(sweeps, results_);
  if (!trial || MustStop()) return;
  SupervisedSource& source = sources_[trial->source_index];
  absl::Status status = source.runners().AddRunner();
  // Only its tag would let a later run find its keys.
  if (status.ok() && tokens_.Update(source)) status = file_.Rewrite(results_);
  if (!status.ok()) return NoteUnchecked(*trial, status);
  RunTrials({*trial});
  trial = TwoProcessTrial(sweeps, results_);
  if (trial && trial->repetition > 0 && !MustStop()) RunTrials({*trial});
}

// The user's own cases stand, so this fails nothing.
void Supervisor::NoteUnchecked(const Trial& trial, const absl::Status& why) {
  if (IsInterrupted(why)) return;
  console_.ClearProgress();
  Complain(
      absl::StrCat("note: ", trial.id.source,
                   trial.search == SearchRole::kTwoProcesses
                       ? " was not measured from one more process: "
                       : " was not tested for its round trip and engines: ",
                   why.message()));
}

void Supervisor::RunTrials(std::vector<Trial> trials) {
  std::erase_if(trials, [&](const Trial& trial) {
    const Absence* witness = results_.WrongBytesOf(trial.id);
    if (witness != nullptr)
      keeper_.AddAbsence(
          trial, WithCause(Failure("not measured after ", witness->reason,
                                   " (in ", witness->name, ")"),
                           witness->cause));
    const std::optional<double> seconds = forecast_.TooLongBurst(trial);
    if (witness == nullptr && seconds) keeper_.SkipLongBurst(trial, *seconds);
    return witness != nullptr || seconds;
  });
  if (trials.empty()) return keeper_.Save();
  is_finished_ = false;
  for (Trial& trial : trials) trial = forecast_.Fitted(trial, budget_.scale());
  results_.context.window_scale =
      std::min(results_.context.window_scale, budget_.scale());
  const Nanos length = forecast_.LengthOf(trials);
  time_left_.Show(trials.back().Name(), length);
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
  time_left_.NoteDone(length);

  for (size_t index = 0; index < trials.size(); ++index) {
    Measured& each = measured[index];
    if (each.ok()) {
      forecast_.Learn(trials[index], each->back());
      keeper_.Add(trials[index], *std::move(each));
    } else if (IsOptional(trials[index]) && !HasWrongBytes(each.status())) {
      NoteUnchecked(trials[index], each.status());
    } else {
      keeper_.AddAbsence(trials[index], each.status());
    }
  }
  console_.Print(keeper_.lines().Ratios(trials));
  keeper_.Save();
}

}  // namespace p11bench
