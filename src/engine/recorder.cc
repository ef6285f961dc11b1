#include "src/engine/recorder.h"

#include <algorithm>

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
  reserve(counts_.whole);
  for (const std::string& name : operation.Parts())
    parts_.push_back(reserve(counts_.parts[name]));
  if (has_start_lag_) counts_.start_lag.Reserve();
  detailed_ = has_start_lag_ || !parts_.empty();
  if (few) short_ = std::make_unique<Short>();
}

void Recorder::Follow(const Phases& phases) {
  open_ = phases.open;
  close_ = phases.close;
  next_boundary_ = open_;
}

void Recorder::CrossBoundaries(Nanos now) {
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

void Recorder::RecordFailure(Nanos due, Nanos end, Outcome outcome) {
  failures_.store(failures() + 1, std::memory_order_relaxed);
  Tally* part = parts_.empty() ? nullptr : parts_[operation_.LastPart()];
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
                part != nullptr ? &part->errors_by_code[name] : nullptr});
  }
  ++*known->in_whole;
  if (part != nullptr) ++*known->in_part;
  if (!measuring_) return RecordUnserved(due, end);
  if (has_start_lag_) RecordWaiting(due);
  ++counts_.whole.window_errors;
  if (part != nullptr) ++part->window_errors;
}

void Recorder::RecordWaiting(Nanos due) {
  for (int slice = slice_; slice >= 0 && due < StartOf(slice); --slice)
    ++counts_.waiting[slice];
}

void Recorder::RecordDetail(Nanos due, Nanos start, Nanos end) {
  if (has_start_lag_) {
    counts_.start_lag.Record(start - due);
    RecordWaiting(due);
  }
  if (parts_.empty()) return;
  Tally& part = *parts_[operation_.LastPart()];
  part.latency.Record(end - due);
  part.service.Record(end - start);
}

void Recorder::AddTo(Measurement& total) const {
  total.Merge(counts_);
  if (short_ != nullptr) {
    short_->prompt.AddTo(total.whole.latency);
    short_->prompt.AddTo(total.whole.service);
    short_->service.AddTo(total.whole.service);
  }
  if (measuring_ && close_ != kNever)
    total.served[slice_] += successes() - successes_before_slice_;
}

}  // namespace p11bench
