#include "src/control/supervisor.h"

#include <algorithm>
#include <filesystem>
#include <memory>

#include "absl/strings/str_join.h"
#include "src/analysis/bottlenecks.h"
#include "src/analysis/capacity.h"
#include "src/analysis/comparisons.h"
#include "src/analysis/play_off.h"
#include "src/analysis/precision.h"
#include "src/analysis/records.h"
#include "src/analysis/sweep_progress.h"
#include "src/base/errors.h"
#include "src/base/machine.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/control/many_keys.h"
#include "src/control/sizing.h"
#include "src/model/units.h"
#include "src/output/results_json.h"
#include "src/output/table.h"

namespace p11bench {
namespace {

// The rows of a sweep that a peak run may follow; empty if they do not allow
// one.
std::vector<Point> RowsForPeakRun(const Sweep& sweep, const Results& results) {
  std::vector<Point> points;
  bool took_turns = false;
  for (const double level : sweep.levels) {
    const Trial peak{.id = sweep.At(level), .search = SearchRole::kPeak};
    const Point& point = results.Repetitions(peak.id.Name());
    if (point.empty() || results.IsFailed(peak.id.Name()) ||
        !results.Repetitions(peak.Name()).empty())
      return {};
    for (const Record* record : point) {
      if (record->details.errors > 0 ||
          record->details.Warns(Warning::Code::kUnbroken))
        return {};
      took_turns |= record->details.turns > 0;
    }
    points.push_back(point);
  }
  return took_turns ? points : std::vector<Point>();
}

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

// The summary rests on a peak run alone, so one that met a bad moment and has
// nothing else to report is worth a second try.
bool WasDisturbed(const std::vector<Measured>& measured,
                  const Results& results) {
  bool disturbed = false;
  for (const Measured& each : measured) {
    if (!each.ok() || each->back().details.errors > 0) return false;
    const Record& run = each->back();
    disturbed |= run.details.Warns(Warning::Code::kClientBusy) ||
                 run.details.Warns(Warning::Code::kClientPaused) ||
                 run.items_per_second <
                     0.6 * ThroughputOf(results.Repetitions(run.id.Name()));
  }
  return disturbed;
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

absl::Status Supervisor::Run(Plan plan, std::optional<uint64_t> seed) {
  results_.context.complete = false;
  for (const Record& record : results_.records())
    resumes_ = std::max(resumes_, record.details.resumes + 1);
  if (seed) random_.emplace(*seed);
  for (SupervisedSource& source : sources_) {
    source.on_wait = [this] { WhileWaiting(); };
    source.on_preparing = [this, &source](const std::string& text) {
      console_.ShowActivity(absl::StrCat(source.spec().name, ": ", text));
    };
    source.on_prepared = [this, &source] {
      console_.ShowActivity("");
      if (tokens_.Note(source) && has_saved_)
        file_.Rewrite(results_).IgnoreError();
    };
  }
  tokens_.Begin(plan);
  SettleHash(plan);
  absl::Status fits = Announce(plan);
  if (!fits.ok()) {
    for (SupervisedSource& source : sources_) source.ForgetListeners();
    return fits;
  }
  file_.Rewrite(results_).IgnoreError();
  has_saved_ = true;

  bool complete = true;
  for (std::span<const SweepGroup> left = plan.groups;
       !left.empty() && complete;) {
    const std::span<const SweepGroup> next =
        left.first(random_ ? left.size() : 1);
    complete = RunGroups(next, left);
    left = left.subspan(next.size());
  }
  console_.ClearProgress();
  CompareSources(results_);
  results_.bottlenecks = FindBottlenecks(results_);
  // Before closing, which can hang.
  file_.Append(results_, planned_trials_).IgnoreError();

  for (SupervisedSource& source : sources_) source.on_wait = nullptr;
  console_.SetProgress("", 0, 0);
  const std::string closing = tokens_.CloseSources();
  for (SupervisedSource& source : sources_) source.ForgetListeners();
  console_.ClearProgress();
  if (!closing.empty()) console_.Print("\n" + closing);
  for (const SupervisedSource& source : sources_) {
    const std::string& name = source.spec().name;
    if (!source.breach().empty())
      results_.AddFailed({name + "/stop_if",
                          {name, "", {}, {}},
                          source.breach(),
                          {Cause::Kind::kStopIf}});
  }
  ran_out_of_time_ = Stop::reason() == StopReason::kTimeBudget && !complete;
  results_.context.complete = complete;
  const absl::Status saved = file_.Rewrite(results_);
  return saved.ok() ? saved : SaveElsewhere(saved);
}

void Supervisor::SettleHash(Plan& plan) {
  std::vector<std::string> lacking;
  std::string& hash = results_.context.oaep_hash;
  if (hash != "sha1" && hash != "sha256") {
    const std::string agreed = AgreeOnHash(plan, sources_, lacking);
    hash = Stop::requested() ? "" : agreed;
  }
  if (hash.empty()) return;
  console_.Print(absl::StrCat(
      "OAEP hash: ", hash == "sha1" ? "SHA-1 (sha1)" : "SHA-256 (sha256)",
      " on every source",
      lacking.empty() ? ""
                      : ", because SHA-256 does not work on " +
                            absl::StrJoin(lacking, " or "),
      ".\n"));
  for (SweepGroup& group : plan.groups) {
    for (Sweep& sweep : group) {
      const auto settle = [&](Task& task) {
        if (task.oaep_hash == kAutoHash) task.oaep_hash = hash;
      };
      settle(sweep.base.task);
      std::ranges::for_each(sweep.base.task.parts, settle);
    }
  }
}

absl::Status Supervisor::Announce(const Plan& plan) {
  bool is_open_ended = false;
  bool has_table = false;
  for (const SweepGroup& group : plan.groups) {
    for (const Sweep& sweep : group) {
      planned_trials_ += sweep.levels.size() * sweep.repetitions;
      is_open_ended |= sweep.patience.precision > 0;
      // A search's own lines are apart from the table.
      has_table |= !sweep.search || sweep.repetitions > 1;
      lines_.MakeRoomFor(sweep);
    }
  }
  TimeKeyMaking(plan, results_, sources_, forecast_);
  SizeUp(plan, results_, budget_.is_set(), sources_, forecast_,
         [this](const std::string& name) {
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
  RETURN_IF_ERROR(room.Run(sources_, forecast_));
  planned_left_ = forecast_.LengthOf(plan.groups, results_, budget_.scale());
  measuring_since_ = MonotonicNow();
  console_.Print("\n" + (has_table ? lines_.Header() : ""));
  return absl::OkStatus();
}

void Supervisor::WhileWaiting() {
  console_.Refresh();
  if (budget_.IsSpent(MonotonicNow()) && !Stop::requested())
    Stop::Request(StopReason::kTimeBudget);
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
  return Stop::requested() || !sources_.front().health().ok();
}

bool Supervisor::RunGroups(std::span<const SweepGroup> groups,
                           std::span<const SweepGroup> all_left) {
  struct Unfinished {
    const SweepGroup* group;
    size_t source_index;
    std::unique_ptr<SweepProgress> progress;
  };
  std::vector<Unfinished> sweeps;
  for (const SweepGroup& group : groups) {
    for (const Sweep& sweep : group)
      sweeps.push_back(
          {&group, sweep.source_index, std::make_unique<SweepProgress>(sweep)});
  }
  for (size_t next = 0; !sweeps.empty();) {
    next = (random_ ? (*random_)() : next) % sweeps.size();
    SweepProgress& progress = *sweeps[next].progress;
    const std::optional<Trial> trial =
        progress.Next(results_, random_ ? (*random_)() : 0);
    if (!trial) {
      for (Capacity capacity : progress.capacities()) {
        capacity.unit_is_group = sources_[sweeps[next].source_index]
                                     .Describe()
                                     .info.high_availability == true;
        results_.capacities.push_back(WithThrottling(
            WithOutages(WithStorage(capacity, results_), results_), results_));
      }
      sweeps.erase(sweeps.begin() + static_cast<ptrdiff_t>(next));
      continue;
    }
    if (MustStop()) return false;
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
  for (const SweepGroup& group : groups) RunPeaks(group);
  return !Stop::requested();
}

void Supervisor::RunPeaks(const SweepGroup& group) {
  if (group.size() < 2 || MustStop()) return;
  std::vector<Trial> trials;
  std::vector<std::vector<Point>> contenders;
  for (const Sweep& sweep : group) {
    const std::vector<Point> rows =
        sweep.HasPeakRun() && sweep.levels == group.front().levels
            ? RowsForPeakRun(sweep, results_)
            : std::vector<Point>();
    const Trial trial{.id = sweep.base,
                      .source_index = sweep.source_index,
                      .search = SearchRole::kPeak,
                      .patience = sweep.patience};
    std::vector<Point> own =
        rows.empty() ? rows
                     : Contenders(rows, Shortened(trial, budget_.scale()));
    if (own.empty()) continue;
    trials.push_back(trial);
    contenders.push_back(std::move(own));
  }
  if (trials.size() < 2) return;
  for (size_t index = 0; index < trials.size(); ++index) {
    Trial& trial = trials[index];
    const absl::StatusOr<double> level =
        trials_.BestLevel(Shortened(trial, budget_.scale()), contenders[index]);
    if (!level.ok())
      sources_[trial.source_index].Blame(trial.id.task, level.status());
    trial.id.load = trial.id.load.AtLevel(
        level.value_or(contenders[index].back().front()->id.load.level()));
  }
  RunTrials(std::move(trials));
}

void Supervisor::RunTrials(std::vector<Trial> trials) {
  std::erase_if(trials, [&](const Trial& trial) {
    const Absence* cause = results_.WrongBytesOf(trial.id);
    if (cause != nullptr)
      AddAbsence(trial, WithCause(Failure("not measured after ", cause->reason,
                                          " (in ", cause->name, ")"),
                                  cause->cause));
    return cause != nullptr;
  });
  if (trials.empty()) return Save(/*withdrew=*/false);
  for (Trial& trial : trials) trial = Shortened(trial, budget_.scale());
  const Nanos length = forecast_.LengthOf(trials);
  console_.SetProgress(trials.back().Name(), planned_done_,
                       std::max(planned_left_, length), length);
  std::vector<Measured> measured = trials_.Measure(trials);
  for (const Trial& trial : trials)
    forecast_.NoteKeysMade(trial.source_index, trial.id.task);
  // Not where the user has bounded the time.
  if (trials.front().search == SearchRole::kPeak && !budget_.is_set() &&
      trials.front().patience.precision == 0 &&
      WasDisturbed(measured, results_))
    measured = trials_.Measure(trials);
  std::vector<std::vector<Record>*> records;
  for (Measured& each : measured) {
    if (each.ok()) records.push_back(&*each);
  }
  const bool cut_short = Stop::requested() && records.size() < trials.size();
  HoldToPrecision(trials.front(), results_, records, cut_short);
  if (!records.empty()) planned_done_ += length;
  planned_left_ -= length;

  bool withdrew = false;
  for (size_t index = 0; index < trials.size(); ++index) {
    const absl::Status status = measured[index].status();
    if (absl::IsCancelled(status) && Stop::requested()) continue;
    if (!status.ok()) AddAbsence(trials[index], status);
    withdrew |= HasWrongBytes(status);
    if (status.ok()) Add(trials[index], *std::move(measured[index]));
  }
  if (withdrew) VoidCapacities(results_);
  console_.Print(lines_.Ratios(trials));
  Save(withdrew);
}

void Supervisor::Save(bool withdrew) {
  // Wrong bytes withdraw records, which a journal cannot say.
  const absl::Status saved = withdrew ? file_.Rewrite(results_)
                                      : file_.Append(results_, planned_trials_);
  if (!saved.ok() && !std::exchange(save_failed_, true)) {
    console_.ClearProgress();
    Complain(absl::StrCat(saved.message(),
                          "; it keeps its last good version, and is tried "
                          "again as the run goes on"));
  }
}

void Supervisor::Add(const Trial& trial, std::vector<Record> records) {
  std::string text;
  std::string parts;  // Of a mix, which stand under the whole.
  for (Record& record : records) {
    record.details.resumes = resumes_;
    const Record& added = results_.Add(std::move(record));
    if (added.search == SearchRole::kPeak) continue;
    std::string& lines = added.mix.empty() ? text : parts;
    if (!console_.style().aggregates_only || added.repetitions == 1)
      lines += lines_.Of(trial, added);
    if (!results_.IsAggregated(added)) continue;
    for (Record& aggregate : AggregatesOf(results_.Repetitions(added.name)))
      lines += lines_.Of(trial, results_.Add(std::move(aggregate)));
  }
  if (!text.empty()) console_.Print(text + parts);
}

void Supervisor::AddAbsence(const Trial& trial, const absl::Status& status) {
  const std::string reason(status.message());
  const size_t withdrawn = results_.withdrawn().size();
  // A source that has already done this case has not stopped supporting it.
  const bool skipped = absl::IsUnimplemented(status) && trial.repetition == 0 &&
                       trial.search != SearchRole::kPeak;
  if (skipped) {
    results_.AddSkipped({trial.Name(), trial.id, reason, CauseOf(status)});
  } else {
    results_.AddFailed(
        {trial.Name(), trial.id, reason, CauseOf(status), trial.repetition});
    sources_[trial.source_index].HoldToStopIf(trial, status);
  }
  console_.Print(lines_.OfAbsence(trial, skipped, reason));
  if (results_.withdrawn().size() > withdrawn)
    console_.Print(absl::StrCat(
        "The earlier figures for ",
        trial.id.task.is_mix() ? "that algorithm" : trial.id.task.algorithm,
        " on ", trial.id.source, " are withdrawn.\n"));
}

absl::Status Supervisor::SaveElsewhere(const absl::Status& failure) {
  std::error_code ignored;
  absl::StatusOr<OutputFile> spare = OutputFile::Check(
      OutputFile::FreshName(std::filesystem::temp_directory_path(ignored)),
      /*may_exist=*/false);
  if (spare.ok() && spare->Replace(ResultsJson(results_, {})).ok())
    return Failure(failure, "; the whole results are in ",
                   Quoted(spare->path()), " instead");
  return Failure(failure,
                 "; it holds the cases up to its last good version, and "
                 "--resume measures the rest");
}

}  // namespace p11bench
