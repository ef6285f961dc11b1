#include "src/run/timeline_watch.h"

#include "src/model/parts.h"
#include "src/model/units.h"

namespace p11bench {

TimelineLog& TimelineWatch::Begin(const Trial& trial, size_t runners) {
  trial_ = trial;
  told_until_ = 0;
  saved_at_ = MonotonicNow();
  TimelineLog& log = log_.emplace(trial.id.load, runners);
  log.on_second = [this](const Step& second) {
    console_.ShowSecond(trial_.id.source, trial_.id.load.duration, second,
                        log_->started_at(), log_->Silence());
    const std::optional<Outage> outage = log_->LatestOutage();
    if (!outage || outage->at < told_until_) return;
    told_until_ = outage->end();
    saved_at_ = 0;
    console_.Note(absl::StrCat(
        FormatTimeOfDay(outage->started_at + outage->length / kMicrosecond),
        " UTC: ", trial_.id.source,
        outage->is_partial() ? " is serving all requests again after "
                             : " is answering again after ",
        FormatRoughly(ToSeconds(outage->length))));
  };
  log.on_obstacle = [this](const std::string& obstacle) {
    console_.ClearProgress();
    Complain(absl::StrCat("note: ", trial_.id.source,
                          " cannot reconnect yet: ", obstacle));
  };
  if (live_ == nullptr) return log;
  log.on_step = [this](const std::string& part, const Step& step) {
    if (const absl::Status written =
            live_->Append(TrialOfPart(trial_, part).Name(), trial_.repetition,
                          log_->started_at(), step);
        !written.ok()) {
      console_.ClearProgress();
      Complain(std::string(written.message()));
    }
  };
  return log;
}

void TimelineWatch::AddPartials(const std::string& reason) {
  if (log_->window() == 0) return;
  for (const auto& [part, errors] : log_->errors_by_part()) {
    const Trial trial = TrialOfPart(trial_, part);
    Partial& partial = results_.partials.emplace_back(
        Partial{.name = trial.Name(),
                .id = trial.id,
                .reason = reason,
                .repetition = trial.repetition,
                .search = trial.search,
                .method = method_,
                .started_at = log_->started_at(),
                .window = ToMicros(log_->window()),
                .errors_by_code = errors,
                .timeline = log_->Of(part)});
    partial.id.task.stored_as = StorageIn(method_);
    for (const Step& step : partial.timeline.steps) {
      partial.requests += step.requests;
      partial.window_errors += step.errors;
    }
  }
}

void TimelineWatch::Refresh(const Method& method) {
  method_ = method;
  // So that even a kill, or a power cut, loses only the last few seconds.
  if (MonotonicNow() - saved_at_ < 5 * kSecond || !file_.IsDue()) return;
  const size_t earlier = results_.partials.size();
  AddPartials("its run was killed, or was still going when this was saved");
  file_.Rewrite(results_).IgnoreError();
  results_.partials.resize(earlier);
  saved_at_ = MonotonicNow();
}

void TimelineWatch::Forget() {
  log_.reset();
  console_.EndSeconds();
}

void TimelineWatch::Keep(const std::string& reason) {
  if (log_) {
    AddPartials(reason);
    // The journal does not hold these.
    file_.Rewrite(results_).IgnoreError();
  }
  Forget();
}

void TimelineWatch::KeepIfItHeldAnOutage(const std::string& reason) {
  log_ && log_->Of("").OutageCount() > 0 ? Keep(reason) : Forget();
}

}  // namespace p11bench
