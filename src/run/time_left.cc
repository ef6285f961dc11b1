#include "src/run/time_left.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "src/base/status_macros.h"
#include "src/output/text/table.h"

namespace p11bench {

absl::Status TimeLeft::Announce(std::span<const SweepGroup> groups,
                                Nanos extra) {
  is_open_ended_ = std::ranges::any_of(groups, [](const SweepGroup& group) {
    return group.front().patience.precision > 0;
  });
  RETURN_IF_ERROR(
      budget_.Fit(forecast_, groups, results_, MonotonicNow() + extra));
  left_ = forecast_.LengthOf(groups, results_, budget_.scale());
  const Nanos passed = MonotonicNow() - budget_.start();
  announced_ = passed + extra + left_;
  console_.Print(absl::StrCat(
      "Estimated length: ", FormatLength(ToSeconds(announced_)),
      is_open_ended_ ? " at most" : "",
      passed >= kSecond
          ? ", of which getting ready took " + FormatLength(ToSeconds(passed))
          : "",
      budget_.scale() < 1 ? ". Cases are shortened to fit the time budget" : "",
      ".\n"));
  return absl::OkStatus();
}

void TimeLeft::Start() {
  started_ = last_done_at_ = MonotonicNow();
  next_revision_ = started_ + kSecond;
}

double TimeLeft::Slowness() const {
  // This steadies it while little has been done. That the first cases were
  // quick says still less, since a device's own time cannot shrink.
  const Nanos spent = last_done_at_ - started_;
  const Nanos steadying =
      3 * kSecond + (spent < done_ ? std::max<Nanos>(0, left_) / 2 : 0);
  return ToSeconds(spent + steadying) / ToSeconds(done_ + steadying);
}

void TimeLeft::Revise(std::span<const SweepGroup> left) {
  const Nanos now = MonotonicNow();
  if (now < next_revision_) return;
  budget_.Fit(forecast_, left, results_, now, Slowness()).IgnoreError();
  left_ = forecast_.LengthOf(left, results_, budget_.scale());
  // A huge plan takes a while to forecast, which must not slow the run.
  next_revision_ = now + std::max(kSecond, 50 * (MonotonicNow() - now));
}

void TimeLeft::Show(const std::string& doing, Nanos length) {
  constexpr double kNotableChange = 1.3;
  constexpr Nanos kNotableTime = 15 * kSecond;
  const Nanos passed = MonotonicNow() - budget_.start();
  const Nanos left =
      length +
      FromSeconds(Slowness() * ToSeconds(std::max<Nanos>(0, left_ - length)));
  const auto [shorter, longer] = std::minmax({announced_, passed + left});
  if (ToSeconds(longer) > kNotableChange * ToSeconds(shorter) &&
      longer - shorter > kNotableTime &&
      passed - announced_at_ > kNotableTime) {
    announced_at_ = passed;
    announced_ = passed + left;
    console_.Print(
        absl::StrCat("Revised estimate: ", FormatLength(ToSeconds(announced_)),
                     is_open_ended_ ? " at most" : "", ", of which ",
                     FormatLength(ToSeconds(left)), " is left.\n"));
  }
  console_.SetProgress(doing, MonotonicNow() - started_, left, length);
}

void TimeLeft::NoteDone(Nanos length) {
  last_done_at_ = MonotonicNow();
  done_ += length;
  left_ -= length;
}

}  // namespace p11bench
