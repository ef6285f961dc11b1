#include "src/control/supervisor.h"

#include <algorithm>
#include <filesystem>
#include <memory>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/analysis/attempts.h"
#include "src/analysis/capacity.h"
#include "src/analysis/comparisons.h"
#include "src/analysis/sweep_progress.h"
#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/model/units.h"
#include "src/output/results_json.h"
#include "src/output/table.h"

namespace p11bench {

absl::Status Supervisor::Run(Plan plan, std::optional<uint64_t> seed) {
  results_.context.complete = false;
  SettleHash(plan);
  if (seed) {
    random_.emplace(*seed);
    SweepGroup all;
    for (const SweepGroup& group : plan.groups)
      all.insert(all.end(), group.begin(), group.end());
    plan.groups = {all};
  }
  std::vector<Nanos> estimates;
  for (const SweepGroup& group : plan.groups) {
    estimates.push_back(0);
    for (const Sweep& sweep : group) {
      estimates.back() += EstimateLength(sweep, results_);
      planned_trials_ += sweep.levels.size() * sweep.repetitions;
      // Room for a search's level and "/step", or an aggregate's suffix.
      for (const std::string& name : sweep.Names())
        name_width_ = std::max(
            name_width_,
            name.size() + (sweep.search || sweep.repetitions > 1 ? 7 : 0));
    }
    planned_left_ += estimates.back();
  }
  console_.Print(
      absl::StrCat("Estimated length: ", FormatLength(ToSeconds(planned_left_)),
                   ", plus making keys and finishing slow bursts.\n\n",
                   TableHeader(name_width_, console_.style())));
  for (SupervisedSource& source : sources_)
    source.on_wait = [this] { console_.Refresh(); };
  file_.Rewrite(results_).IgnoreError();

  bool complete = true;
  for (size_t index = 0; index < plan.groups.size() && complete; ++index) {
    const Nanos left_after = planned_left_ - estimates[index];
    complete = RunGroup(plan.groups[index]);
    planned_left_ = left_after;
  }
  console_.ClearProgress();
  CompareSources(results_);
  // Before closing, which can hang.
  file_.Append(results_, planned_trials_).IgnoreError();

  for (SupervisedSource& source : sources_) source.on_wait = nullptr;
  for (SupervisedSource& source : sources_) {
    const std::string& name = source.spec().name;
    if (const absl::Status closed = source.Close(); !closed.ok())
      results_.AddFailed({name + "/finalize",
                          {name, "", {}, {}},
                          std::string(closed.message())});
  }
  results_.context.complete = complete;
  const absl::Status saved = file_.Rewrite(results_);
  return saved.ok() ? saved : SaveElsewhere(saved);
}

void Supervisor::SettleHash(Plan& plan) {
  std::vector<std::string> lacking;
  std::string& hash = results_.context.oaep_hash;
  if (hash != "sha1" && hash != "sha256") {
    const std::string agreed = AgreeOnHash(plan, sources_, lacking);
    hash = Interruption::requested() ? "" : agreed;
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
      if (sweep.base.task.oaep_hash == kAutoHash)
        sweep.base.task.oaep_hash = hash;
    }
  }
}

bool Supervisor::RunGroup(const SweepGroup& group) {
  std::vector<std::unique_ptr<SweepProgress>> sweeps;
  for (const Sweep& sweep : group)
    sweeps.push_back(std::make_unique<SweepProgress>(sweep));
  for (size_t turn = 0; !sweeps.empty();) {
    turn = (random_ ? (*random_)() : turn) % sweeps.size();
    const std::optional<Trial> trial =
        sweeps[turn]->Next(results_, random_ ? (*random_)() : 0);
    if (!trial) {
      std::ranges::copy(sweeps[turn]->capacities(),
                        std::back_inserter(results_.capacities));
      sweeps.erase(sweeps.begin() + static_cast<ptrdiff_t>(turn));
      continue;
    }
    if (Interruption::requested() || !sources_.front().health().ok())
      return false;
    RunTrial(*trial);
    ++turn;
  }
  return true;
}

absl::StatusOr<std::vector<Record>> Supervisor::Measure(const Trial& trial) {
  if (const Absence* cause = results_.WrongBytesOf(trial.id))
    return Failure("not measured after ", cause->reason, " (in ", cause->name,
                   ")");
  return MeasureTrial(trial, [&](const Trial& attempt, const std::string& why) {
    if (!why.empty())
      console_.SetProgress(absl::StrCat(trial.Name(), ", again (", why, ")"),
                           planned_done_,
                           std::max(planned_left_, attempt.id.load.Length()));
    return sources_[trial.source_index].Measure(attempt);
  });
}

void Supervisor::RunTrial(const Trial& trial) {
  const Nanos length = trial.id.load.Length();
  console_.SetProgress(trial.Name(), planned_done_,
                       std::max(planned_left_, length));
  absl::StatusOr<std::vector<Record>> records = Measure(trial);
  const absl::Status status = records.status();
  if (absl::IsCancelled(status) && Interruption::requested()) return;
  if (!absl::IsUnimplemented(status)) planned_done_ += length;
  planned_left_ -= length;
  if (!status.ok()) AddAbsence(trial, status);
  if (absl::IsDataLoss(status)) VoidCapacities(results_);
  for (Record& record : std::move(records).value_or(std::vector<Record>()))
    Add(std::move(record));
  // Wrong bytes withdraw records, which a journal cannot say.
  const absl::Status saved = absl::IsDataLoss(status)
                                 ? file_.Rewrite(results_)
                                 : file_.Append(results_, planned_trials_);
  if (!saved.ok() && !std::exchange(save_failed_, true)) {
    console_.ClearProgress();
    Complain(absl::StrCat(saved.message(),
                          "; it keeps its last good version, and is tried "
                          "again as the run goes on"));
  }
}

void Supervisor::Add(Record record) {
  const Style& style = console_.style();
  const Record& added = results_.Add(std::move(record));
  if (!style.aggregates_only || added.repetitions == 1)
    console_.Print(TableLine(added, name_width_, style));
  if (!results_.IsAggregated(added)) return;
  for (Record& aggregate : AggregatesOf(results_.Repetitions(added.name)))
    console_.Print(
        TableLine(results_.Add(std::move(aggregate)), name_width_, style));
}

void Supervisor::AddAbsence(const Trial& trial, const absl::Status& status) {
  const std::string reason(status.message());
  const size_t withdrawn = results_.withdrawn().size();
  // A source that has already done this case has not stopped supporting it.
  const bool skipped = absl::IsUnimplemented(status) && trial.repetition == 0;
  if (skipped) {
    results_.AddSkipped({trial.Name(), trial.id, reason});
    if (std::exchange(last_skip_[trial.id.SweepName()], reason) == reason)
      return;
  } else {
    results_.AddFailed({trial.Name(), trial.id, reason, trial.repetition});
  }
  console_.Print(
      absl::StrFormat("%-*s %s: %s\n", name_width_,
                      skipped ? trial.id.SweepName() + ":*" : trial.Name(),
                      skipped ? "skipped" : "FAILED", Printable(reason)));
  if (results_.withdrawn().size() > withdrawn)
    console_.Print(absl::StrCat("The earlier figures for ",
                                trial.id.task.algorithm, " on ",
                                trial.id.source, " are withdrawn.\n"));
}

absl::Status Supervisor::SaveElsewhere(const absl::Status& failure) {
  std::error_code ignored;
  absl::StatusOr<OutputFile> spare = OutputFile::Check(
      OutputFile::FreshName(std::filesystem::temp_directory_path(ignored)),
      /*may_exist=*/false);
  if (spare.ok() && spare->Replace(ResultsJson(results_, {})).ok())
    return Failure(failure.message(), "; the whole results are in ",
                   Quoted(spare->path()), " instead");
  return Failure(failure.message(),
                 "; it holds the cases up to its last good version, and "
                 "--resume measures the rest");
}

}  // namespace p11bench
