#include "src/run/results_keeper.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "src/base/errors.h"
#include "src/base/stop.h"
#include "src/base/text.h"
#include "src/judge/capacity.h"
#include "src/output/json/results.h"
#include "src/output/text/answers.h"
#include "src/schedule/records.h"
#include "src/schedule/sweep_progress.h"

namespace p11bench {

ResultsKeeper::ResultsKeeper(Results& results, ResultsFile& file,
                             Console& console, const StopIf& stop_if)
    : results_(results),
      file_(file),
      console_(console),
      has_stop_if_(stop_if.is_set()) {
  for (const Record& record : results_.records())
    resumes_ = std::max(resumes_, record.details.resumes + 1);
}

void ResultsKeeper::Expect(const Sweep& sweep) {
  planned_trials_ += sweep.levels.size() * sweep.repetitions;
  lines_.MakeRoomFor(sweep);
}

void ResultsKeeper::Add(const Trial& trial, std::vector<Record> records) {
  std::string text;
  std::string parts;  // Of a mix, which stand under the whole.
  for (Record& record : records) {
    record.details.resumes = resumes_;
    const size_t before = results_.records().size();
    const Record& added = results_.Add(std::move(record));
    has_replaced_rows_ |= results_.records().size() <= before;
    if (IsPeakRun(added.search)) continue;
    std::string& lines = added.mix.empty() ? text : parts;
    if (!console_.style().aggregates_only || added.repetitions == 1)
      lines += lines_.Of(trial, added);
    if (!results_.IsAggregated(added)) continue;
    for (Record& aggregate : AggregatesOf(results_.Repetitions(added.name)))
      lines += lines_.Of(trial, results_.Add(std::move(aggregate)));
  }
  if (!text.empty() && lines_.ShowsRows()) console_.Print(text + parts);
}

void ResultsKeeper::AddAbsence(const Trial& trial, const absl::Status& status) {
  if (IsInterrupted(status) && Stop::requested()) return;
  const std::string reason(status.message());
  // A source that has already done this case has not stopped supporting it.
  if (absl::IsUnimplemented(status) && trial.repetition == 0 &&
      (!IsPeakRun(trial.search) ||
       results_.CasesOf(trial.id.SweepName()).empty())) {
    results_.AddSkipped({trial.Name(), trial.id, reason, CauseOf(status)});
    if (lines_.ShowsRows())
      console_.Print(lines_.OfAbsence(trial, /*skipped=*/true, reason));
    return;
  }
  Cause cause = CauseOf(status);
  cause.kind = std::max(cause.kind, Cause::Kind::kError);
  const size_t withdrawn = results_.withdrawn().size();
  const bool was_void = results_.WrongBytesOf(trial.id) != nullptr;
  results_.AddFailed({trial.Name(), trial.id, reason, cause, trial.repetition});
  console_.Print(lines_.OfAbsence(trial, /*skipped=*/false, reason));
  if (has_stop_if_ && !Stop::requested())
    NoteBreach(
        trial.id.source,
        {absl::StrCat(trial.Name(),
                      " failed as a whole, which breaks --stop_if: ", reason),
         trial.Name()});
  if (!HasWrongBytes(status) || was_void) return;
  has_unsaved_wrong_bytes_ = true;
  VoidCapacities(results_);
  if (results_.withdrawn().size() > withdrawn)
    console_.Print(absl::StrCat("The earlier figures for ",
                                trial.id.task.is_mix() || !cause.part.empty()
                                    ? "that algorithm"
                                    : trial.id.task.algorithm,
                                " on ", trial.id.source, " are withdrawn.\n"));
}

void ResultsKeeper::SkipLongBurst(const Trial& trial, double seconds) {
  const std::string reason = absl::StrCat(
      "a burst of ", trial.id.load.concurrency, " would take about ",
      FormatLength(seconds), "; name it with --concurrency to run it");
  results_.AddSkipped(
      {trial.Name(), trial.id, reason, {Cause::Kind::kTooLong}});
  console_.Print(lines_.OfName(trial.Name(), /*skipped=*/true, reason));
}

void ResultsKeeper::AddEarlyFailure(const Sweep& sweep,
                                    const absl::Status& failure) {
  if (failure.ok() || IsInterrupted(failure)) return;
  const std::optional<Trial> next = SweepProgress(sweep).Next(results_);
  // One trial is enough for a fault that several steps of getting ready meet.
  const bool is_first = failed_early_.insert(sweep.base.SweepName()).second;
  if (HasWrongBytes(failure) ? results_.WrongBytesOf(sweep.base) != nullptr
                             : !next || !is_first)
    return;
  AddAbsence(next.value_or(Trial{.id = sweep.At(sweep.levels.front())}),
             failure);
  Save();
}

void ResultsKeeper::NoteBreach(const std::string& source,
                               const reply::Breach& breach) {
  breaches_.try_emplace(source, breach);
  Stop::Request(StopReason::kStopIf);
}

void ResultsKeeper::Save() {
  const absl::Status saved = std::exchange(has_unsaved_wrong_bytes_, false)
                                 ? file_.SaveWrongBytes(results_)
                             : std::exchange(has_replaced_rows_, false)
                                 ? file_.Rewrite(results_)
                                 : file_.Append(results_, planned_trials_);
  if (saved.ok() || std::exchange(save_failed_, true)) return;
  console_.ClearProgress();
  Complain(absl::StrCat(saved.message(),
                        "; it keeps its last good version, and is tried again "
                        "as the run goes on"));
}

absl::Status ResultsKeeper::Finish() {
  for (const auto& [source, breach] : breaches_)
    results_.AddFailed({source + "/stop_if",
                        {source, "", {}, {}},
                        breach.text,
                        {Cause::Kind::kStopIf},
                        std::nullopt,
                        breach.trial});
  WriteAnswers(results_);
  const absl::Status failure = file_.Rewrite(results_);
  if (failure.ok()) return absl::OkStatus();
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
