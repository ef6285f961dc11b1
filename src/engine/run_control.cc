#include "src/engine/run_control.h"

#include "src/base/cause.h"

namespace p11bench {

void RunControl::Advance(Stage stage) {
  if (stage_.load() >= stage) return;
  const std::lock_guard lock(mutex_);
  while (stage_.load() < stage) {
    cpu_times_[stage_] = ProcessCpuTime();
    times_[stage_] = MonotonicNow();
    ++stage_;
  }
}

void RunControl::End(const absl::Status& reason) {
  const std::lock_guard lock(mutex_);
  status_ = Worse(status_, Unshared(reason));
  stopped_ = true;
}

absl::Status RunControl::status() const {
  const std::lock_guard lock(mutex_);
  return Unshared(status_);
}

void RunControl::NoteError(const absl::Status& error) {
  if (absl::IsAborted(error) || absl::IsDataLoss(error)) End(error);
  const std::lock_guard lock(mutex_);
  last_error_ = Unshared(error);
}

void RunControl::AddUnfinished(Nanos age, const std::string& part) {
  const std::lock_guard lock(mutex_);
  unfinished_.Add(age, 1);
  if (!part.empty()) unfinished_parts_[part].Add(age, 1);
}

void RunControl::AddUnfinishedTo(Measurement& total) const {
  total.unfinished.Merge(unfinished_);
  for (const auto& [part, ages] : unfinished_parts_)
    total.unfinished_parts[part].Merge(ages);
}

absl::Status RunControl::last_error() const {
  const std::lock_guard lock(mutex_);
  return Unshared(last_error_);
}

}  // namespace p11bench
