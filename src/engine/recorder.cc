#include "src/engine/recorder.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace p11bench {

Recorder::Recorder(Operation& operation, LoadKind kind, RunControl& control,
                   bool few)
    : operation_(operation),
      control_(control),
      has_start_lag_(kind == LoadKind::kRate) {
  const auto reserve = [](Tally& tally) {
    tally.latency.Reserve();
    tally.service.Reserve();
    return &tally;
  };
  for (const std::string& name : operation.Parts())
    parts_.push_back(reserve(counts_.parts[name]));
  const bool has_steps = !operation.StepTimes().empty();
  if (!has_steps) mixed_ = operation.Parts();
  timed_ = parts_;
  if (mixed_.empty())
    timed_.assign(std::max<size_t>(1, parts_.size()), reserve(counts_.whole));
  if (has_start_lag_) counts_.start_lag.Reserve();
  detailed_ = has_start_lag_ || has_steps;
  if (few && !has_steps) short_.resize(timed_.size());
}

void Recorder::Follow(const Phases& phases) {
  open_ = phases.open;
  close_ = phases.close;
  next_boundary_ = open_;
}

void Recorder::CrossBoundaries(Nanos now) {
  if (log_ == nullptr) return CrossSlices(now);
  Lock();
  if (log_->TickAt(now) != tick_) MoveAllToLog();
  tick_ = log_->TickAt(now);
  CrossSlices(now);
  next_boundary_ = std::min(next_boundary_, log_->EndOf(tick_));
  Unlock();
}

void Recorder::CrossSlices(Nanos now) {
  control_.OpenWindow();
  if (measuring_)
    counts_.served[slice_] += successes() - successes_before_slice_;
  successes_before_slice_ = successes();
  set_measuring(now < close_);
  if (!measuring_) {
    control_.CloseWindow();
    next_boundary_ = kNever;
    return;
  }
  slice_ = static_cast<int>((now - open_) * kSlices / (close_ - open_));
  next_boundary_ = StartOf(slice_ + 1);
}

void Recorder::RecordWithCare(Nanos due, Nanos start, Nanos end,
                              Outcome outcome) {
  if (log_ == nullptr) return RecordFailure(due, end, outcome);
  Lock();
  has_news_ = true;
  first_due_ = std::min(first_due_, std::max(due, held_until_.load()));
  longest_upkeep_ = std::max(longest_upkeep_, std::exchange(last_upkeep_, 0));
  last_due_ = std::max(last_due_, due);
  due_.store(kNever, std::memory_order_relaxed);
  last_end_ = end;
  if (end - start >= SlowCall::kLeast) [[unlikely]] {
    slow_.push_back(SlowCallOf(start, end));
    slow_.back().failed = !outcome.ok();
  }
  if (outcome.ok()) {
    RecordSuccess(due, start, end);
    first_success_ = std::min(first_success_, end);
    last_success_ = end;
  } else {
    RecordFailure(due, end, outcome);
    last_failure_ = end;
  }
  const bool is_short =
      !short_.empty() && outcome.ok() && end - start < kKeepsLockBelow;
  has_short_times_ |= is_short;
  if (is_short) return;
  locks_from_ = kAlways;
  mutex_.unlock();
}

SlowCall Recorder::SlowCallOf(Nanos start, Nanos end) const {
  SlowCall call{log_->Elapsed(start), log_->Elapsed(end)};
  for (const Interval& served : recent_) {
    if (served.end > 0 && served.start > start - SlowCall::kLeast)
      call.served_before.push_back(log_->Elapsed(served.start));
  }
  return call;
}

void Recorder::Lock() {
  if (locks_from_ == kAlways) {
    mutex_.lock();
    locks_from_ = kKeepsLockBelow;
    return;
  }
  // Catches up with the requests that took the short way.
  last_success_ =
      std::max(last_success_, recent_[(next_recent_ - 1) % recent_.size()].end);
  if (const Nanos due = due_; due != kNever)
    last_due_ = std::max(last_due_, due);
}

void Recorder::Unlock() {
  if (log_ == nullptr || locks_from_ == kAlways) return;
  Lock();
  locks_from_ = kAlways;
  mutex_.unlock();
}

void Recorder::MoveRequestsTo(Tick& tick) {
  Measurement& counts = tick.counts;
  AddTimesTo(counts, has_short_times_);
  if (std::exchange(has_short_times_, false))
    std::ranges::fill(short_, Short());
  counts.whole.MoveFrom(counts_.whole);
  for (auto& [name, part] : counts_.parts) counts.parts[name].MoveFrom(part);
  counts.start_lag.Merge(counts_.start_lag);
  counts_.start_lag.Clear();

  tick.first_success = std::min(
      tick.first_success, log_->Elapsed(std::exchange(first_success_, kNever)));
  tick.last_success = std::max(tick.last_success,
                               log_->Elapsed(std::exchange(last_success_, 0)));
  tick.last_failure = std::max(tick.last_failure,
                               log_->Elapsed(std::exchange(last_failure_, 0)));
  tick.first_due = std::min(tick.first_due,
                            log_->Elapsed(std::exchange(first_due_, kNever)));
  tick.longest_upkeep =
      std::max(tick.longest_upkeep, std::exchange(longest_upkeep_, 0));
  std::ranges::move(slow_, std::back_inserter(tick.slow));
  slow_.clear();
  has_news_ = false;
}

void Recorder::MoveAllToLog() {
  if (measuring_)
    counts_.served[slice_] += successes() - successes_before_slice_;
  successes_before_slice_ = successes();
  log_->Update(tick_, [this](Tick& tick) {
    if (has_news_) MoveRequestsTo(tick);
    tick.counts.MoveWorkerTimesFrom(counts_);
  });
}

void Recorder::Flush() {
  const std::lock_guard lock(mutex_);
  MoveAllToLog();
}

void Recorder::Collect(Nanos resumed, Nanos now, Progress& progress) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    progress.through =
        std::min(progress.through,
                 tick_ == 0 ? 0 : log_->Elapsed(log_->EndOf(tick_ - 1)));
    return;
  }
  if (has_news_)
    log_->Update(tick_, [this](Tick& tick) { MoveRequestsTo(tick); });
  progress.last_due = std::max(progress.last_due, log_->Elapsed(last_due_));
  const Nanos due = log_->Elapsed(due_);
  if (due == kNever) return;
  progress.last_due = std::max(progress.last_due, due);
  const Nanos ready = std::max(due, log_->Elapsed(held_until_));
  progress.oldest_due =
      progress.unanswered++ == 0 ? ready : std::min(progress.oldest_due, ready);
  // The timed path does not store the start, which is as soon as can be.
  const Nanos start =
      std::max({due_.load(), held_until_.load(), last_end_, resumed});
  if (start > now - SlowCall::kLeast) return;
  progress.inside.push_back(SlowCallOf(start, now));
  progress.inside.back().is_inside = true;
}

void Recorder::RecordFailure(Nanos due, Nanos end, Outcome outcome) {
  failures_.store(failures() + 1, std::memory_order_relaxed);
  Tally* part = parts_.empty() ? nullptr : parts_[operation_.part()];
  auto known = std::find_if(
      errors_.begin(), errors_.end(), [&](const ErrorCount& error) {
        return error.outcome.call == outcome.call &&
               error.outcome.code == outcome.code && error.part == part;
      });
  if (known == errors_.end()) {
    const absl::Status error = operation_.Explain(outcome);
    control_.NoteError(error);
    const std::string name(error.message());
    known = errors_.insert(
        known, {outcome, part, &counts_.whole.errors_by_code[name],
                part != nullptr ? &part->errors_by_code[name] : nullptr,
                IsThrottled(error)});
  }
  ++*known->in_whole;
  if (part != nullptr) ++*known->in_part;
  if (known->is_throttling) {
    ++counts_.whole.throttled;
    if (part != nullptr) ++part->throttled;
  }
  if (!measuring_) return RecordUnserved(due, end, /*was_sent=*/true);
  if (has_start_lag_) RecordWaiting(due);
  ++counts_.whole.window_errors;
  if (part != nullptr) ++part->window_errors;
}

void Recorder::RecordWaiting(Nanos due) {
  for (int slice = slice_; slice >= 0 && due < StartOf(slice); --slice)
    ++counts_.waiting[slice];
}

void Recorder::RecordDetail(Nanos due, Nanos start) {
  if (has_start_lag_) {
    counts_.start_lag.Record(start - due);
    RecordWaiting(due);
  }
  const std::span<const Nanos> steps = operation_.StepTimes();
  for (size_t step = 0; step < steps.size(); ++step) {
    parts_[step]->latency.Record(steps[step]);
    parts_[step]->service.Record(steps[step]);
  }
}

void Recorder::RecordUnfinished(Nanos age, bool was_sent) {
  control_.AddUnfinished(
      age, was_sent && !mixed_.empty() ? mixed_[operation_.part()] : "");
}

// The times that are not in `counts_` under every heading that they belong to.
void Recorder::AddTimesTo(Measurement& total, bool with_short_times) const {
  for (size_t part = 0; with_short_times && part < short_.size(); ++part) {
    short_[part].AddTo(total.whole);
    if (!mixed_.empty()) short_[part].AddTo(total.parts[mixed_[part]]);
  }
  for (size_t part = 0; part < mixed_.size(); ++part) {
    total.whole.latency.Merge(parts_[part]->latency);
    total.whole.service.Merge(parts_[part]->service);
  }
}

void Recorder::AddTo(Measurement& total) const {
  total.Merge(counts_);
  AddTimesTo(total, /*with_short_times=*/true);
  if (measuring_ && close_ != kNever)
    total.served[slice_] += successes() - successes_before_slice_;
}

}  // namespace p11bench
