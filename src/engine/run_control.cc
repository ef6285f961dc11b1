#include "src/engine/run_control.h"

namespace p11bench {
namespace {

// Copies of a Status share a reference count that lives in abseil's own
// library, where ThreadSanitizer cannot see it. So none crosses threads.
absl::Status Unshared(const absl::Status& status) {
  return {status.code(), status.message()};
}

}  // namespace

void RunControl::Advance(Stage stage) {
  if (stage_.load() >= stage) return;
  const std::lock_guard lock(mutex_);
  while (stage_.load() < stage) {
    cpu_times_[stage_] = ProcessCpuTime();
    times_[stage_] = MonotonicNow();
    ++stage_;
  }
}

void RunControl::Stop(const absl::Status& reason) {
  const std::lock_guard lock(mutex_);
  status_.Update(Unshared(reason));
  stopped_ = true;
}

absl::Status RunControl::status() const {
  const std::lock_guard lock(mutex_);
  return Unshared(status_);
}

void RunControl::NoteError(const absl::Status& error) {
  if (absl::IsAborted(error) || absl::IsDataLoss(error)) Stop(error);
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
