#include "src/run/supervisor.h"

#include <algorithm>
#include <filesystem>
#include <list>
#include <set>

#include "absl/strings/str_format.h"
#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/model/units.h"
#include "src/results/table.h"
#include "src/run/series_job.h"

namespace p11bench {
namespace {

// Removes a case's rows, and those of its parts if it is a mix.
void Withdraw(const Trial& trial, Results& results) {
  std::set<std::string> names = {trial.Name()};
  if (trial.subject.task.operation == "all") {
    for (const Json* row : results.Rows()) {
      Trial part = trial;
      part.subject.task.operation = row->at("operation");
      names.insert(part.Name());
    }
  }
  for (const std::string& name : names) results.RemoveRows(name);
}

}  // namespace

absl::Status Supervisor::Run(const Plan& plan) {
  std::vector<Nanos> estimates;
  for (const SeriesGroup& group : plan.groups) {
    estimates.push_back(0);
    for (const Series& series : group) {
      estimates.back() += SeriesJob::Estimate(series, results_);
      // Room for a search's level and "/step", or an aggregate's suffix.
      for (const std::string& name : series.Names())
        name_width_ = std::max(
            name_width_,
            name.size() + (series.search || series.repetitions > 1 ? 7 : 0));
    }
    planned_left_ += estimates.back();
  }
  console_.Print(
      absl::StrCat("Estimated length: ", FormatLength(ToSeconds(planned_left_)),
                   ", plus making keys and finishing slow bursts.\n\n",
                   TableHeader(name_width_), "\n"));
  fleet_.on_wait = [this] { console_.Refresh(); };
  Save().IgnoreError();

  bool complete = true;
  for (size_t index = 0; index < plan.groups.size() && complete; ++index) {
    const Nanos left_after = planned_left_ - estimates[index];
    complete = RunGroup(plan.groups[index]);
    planned_left_ = left_after;
  }
  fleet_.on_wait = nullptr;
  console_.ClearProgress();
  Save().IgnoreError();  // Before closing, which can hang.

  for (SourceControl& source : sources_) {
    const absl::Status closed = source.Close();
    if (closed.ok()) continue;
    results_.AddFailed({{"name", source.spec().name + "/finalize"},
                        {"source", source.spec().name},
                        {"reason", std::string(closed.message())}});
  }
  results_.context["complete"] = complete;
  const absl::Status saved = Save();
  return saved.ok() ? saved : SaveElsewhere(saved);
}

bool Supervisor::RunGroup(const SeriesGroup& group) {
  std::list<SeriesJob> jobs(group.begin(), group.end());
  while (!jobs.empty()) {
    for (auto job = jobs.begin(); job != jobs.end();) {
      const std::optional<Trial> trial = job->Next(results_);
      job = trial ? std::next(job) : jobs.erase(job);
      if (!trial) continue;
      if (Interruption::requested() || !fleet_.health().ok()) return false;
      RunTrial(*trial);
    }
  }
  return true;
}

absl::StatusOr<std::vector<Json>> Supervisor::Measure(const Trial& trial) {
  // A request can outlast a short window, as an RSA key's generation does.
  constexpr Nanos kLongestExtension = 120 * kSecond;
  for (Trial attempt = trial;;) {
    ASSIGN_OR_RETURN(const CombinedObservation observation,
                     sources_[trial.source_index].Measure(attempt));
    const Tally& tally = observation.total.measurement.whole;
    Nanos& window = attempt.subject.load.duration;
    if (tally.requests() > 0) return RowsOf(trial, window, observation);
    if (tally.window_errors > 0)
      return Failure("no request succeeded: ",
                     tally.errors_by_code.begin()->first);
    if (window >= kLongestExtension)
      return Failure("no request finished within ", FormatDuration(window),
                     "; raise --duration or the load");
    window =
        std::min(kLongestExtension, std::max(4 * window, 100 * kMillisecond));
  }
}

void Supervisor::RunTrial(const Trial& trial) {
  console_.SetProgress(trial.Name(), planned_done_,
                       std::max(planned_left_, trial.subject.load.Length()));
  absl::StatusOr<std::vector<Json>> rows = Measure(trial);
  if (absl::IsCancelled(rows.status()) && Interruption::requested()) return;
  if (!absl::IsUnimplemented(rows.status()))
    planned_done_ += trial.subject.load.Length();
  planned_left_ -= trial.subject.load.Length();
  if (!rows.ok()) Report(trial, rows.status());
  for (Json& row : std::move(rows).value_or(std::vector<Json>())) {
    console_.Print(TableLine(row, name_width_) + "\n");
    for (const Json& aggregate : results_.AddRow(std::move(row)))
      console_.Print(TableLine(aggregate, name_width_) + "\n");
  }
  if (const absl::Status saved = Save();
      !saved.ok() && !std::exchange(save_failed_, true)) {
    console_.ClearProgress();
    Complain(absl::StrCat(saved.message(),
                          "; it keeps its last good version, and is tried "
                          "again after each case"));
  }
}

void Supervisor::Report(const Trial& trial, const absl::Status& status) {
  const std::string reason(status.message());
  Json entry = IdentityOf(trial.subject, trial.Name());
  entry["reason"] = reason;
  // A source that has already done this case has not stopped supporting it.
  const bool skipped = absl::IsUnimplemented(status) && trial.repetition == 0;
  if (skipped) {
    results_.AddSkipped(std::move(entry));
    if (std::exchange(last_skip_[trial.subject.SeriesName()], reason) == reason)
      return;
  } else {
    entry["repetition_index"] = trial.repetition;
    results_.AddFailed(std::move(entry));
    // After wrong bytes, the earlier repetitions cannot be trusted either.
    if (absl::IsDataLoss(status)) Withdraw(trial, results_);
  }
  console_.Print(absl::StrFormat(
      "%-*s %s: %s\n", name_width_,
      skipped ? trial.subject.SeriesName() + ":*" : trial.Name(),
      skipped ? "skipped" : "FAILED", Printable(reason)));
}

absl::Status Supervisor::Save() {
  return file_.Replace(Render(results_, file_format_));
}

absl::Status Supervisor::SaveElsewhere(const absl::Status& failure) {
  std::error_code ignored;
  absl::StatusOr<OutputFile> spare = OutputFile::Check(
      OutputFile::FreshName(std::filesystem::temp_directory_path(ignored)),
      /*may_exist=*/false);
  if (spare.ok() && spare->Replace(results_.ToJson()).ok())
    return Failure(failure.message(), "; the whole results are in ",
                   Quoted(spare->path()), " instead");
  return Failure(failure.message(),
                 "; it holds the cases up to its last good version, and "
                 "--resume measures the rest");
}

}  // namespace p11bench
