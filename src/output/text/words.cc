#include "src/output/text/words.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

constexpr double kSlack = 1e-9;

std::string Digits(double steps, int magnitude) {
  return absl::StrFormat("%.*f", std::max(0, -magnitude),
                         steps * std::pow(10, magnitude));
}

// Rounded outwards. `least` is the distance from `low` to "no difference",
// which rounding must not close.
std::string Range(double low, double high, double least, int finest) {
  const int coarse =
      std::max({finest, Magnitude((high - low) / 2),
                std::min(Magnitude(high - low), Magnitude(low) - 1)});
  const int fine = std::clamp(Magnitude(least), finest, coarse);
  const double steps = std::floor(low / std::pow(10, fine) + kSlack);
  const std::string from = Digits(steps, fine);
  std::string to =
      Digits(std::ceil(high / std::pow(10, coarse) - kSlack), coarse);
  if (from == to) return to;
  return absl::StrCat(steps > 0 ? from + " to " : "up to ", to);
}

std::string TwoDigits(double value) {
  const int magnitude = Magnitude(value) - 1;
  return Digits(std::round(value / std::pow(10, magnitude)), magnitude);
}

std::string WithAddedTime(const Estimate& speed,
                          const std::optional<Estimate>& added) {
  return Joined(
      {SpeedText(speed),
       added && !speed.interval->Holds(1) ? AddedTimeText(*added) : ""},
      ", ");
}

}  // namespace

std::string SpeedText(const Estimate& ratio) {
  const bool slower = ratio.value < 1;
  const char* direction = slower ? "slower" : "faster";
  if (!ratio.interval) {
    const double factor = slower ? 1 / ratio.value : ratio.value;
    return factor >= 2
               ? absl::StrCat("about ", TwoDigits(factor), " times ", direction)
               : absl::StrFormat("about %.1f times as fast", ratio.value);
  }
  const double low = slower ? 1 / ratio.interval->high : ratio.interval->low;
  const double high = slower ? 1 / ratio.interval->low : ratio.interval->high;
  if (low <= 1)
    return "no difference found (within " +
           MarginText(std::max(high, 1 / low)) + ")";
  if (ratio.value > 1 / 1.5 && ratio.value < 1.5)
    return absl::StrCat(
        Range(100 * (low - 1), 100 * (high - 1), 100 * (low - 1), -1), "% ",
        direction);
  return absl::StrCat(Range(low, high, low - 1, -2), " times ", direction);
}

std::string BoundedSpeedText(const Ratio& ratio) {
  const Estimate speed{*ratio.value, ratio.interval};
  if (ratio.is_at_least == ratio.is_at_most) return SpeedText(speed);
  const Interval ends =
      ratio.interval.value_or(Interval{speed.value, speed.value});
  const double end = ratio.is_at_least ? ends.low : ends.high;
  const bool settles = ratio.is_at_least == (end > 1);
  const double factor = std::max(end, 1 / end);
  const bool in_percent = factor < 1.5;
  const double figure = in_percent ? 100 * (factor - 1) : factor;
  // Rounded so that it stays true.
  const int magnitude = in_percent ? 0 : Magnitude(figure) - 1;
  const double steps = figure / std::pow(10, magnitude);
  return absl::StrCat(
      settles             ? "at least "
      : ratio.is_at_least ? "at worst "
                          : "at best ",
      Digits(settles ? std::floor(steps) : std::ceil(steps), magnitude),
      in_percent ? "% " : " times ", end > 1 ? "faster" : "slower");
}

std::string MarginText(double factor) {
  return factor < 2
             ? absl::StrFormat("%.0f%%", std::ceil(100 * (factor - 1) - kSlack))
             : absl::StrFormat("a factor of %.0f", std::ceil(factor - kSlack));
}

std::string AddedTimeText(const Estimate& added, bool with_margin) {
  if (!added.interval || (added.interval->Holds(0) && !with_margin)) return "";
  const double half_width = added.interval->high - added.value;
  const int magnitude = std::max(
      -3, Magnitude(std::max(half_width, std::abs(added.value) / 1000)));
  // The smallest unit in which the last digit is not a padding zero.
  const int unit = std::clamp((magnitude + 5) / 3, 0, 3);
  const int shown = magnitude + 3 - 3 * unit;
  const double steps =
      std::round(std::abs(added.value) / std::pow(10, magnitude));
  const double margin =
      std::max(1.0, std::ceil(half_width / std::pow(10, magnitude) - kSlack));
  return absl::StrCat(
      added.value < 0 && steps > 0 ? "saves " : "adds ", Digits(steps, shown),
      " ", std::array{"ns", with_margin ? "µs" : "us", "ms", "s"}[unit],
      If(with_margin, " ± " + Digits(margin, shown)));
}

std::string MillisecondsText(const Estimate& added) {
  const double size = std::abs(added.value) / 1000;
  if (!added.interval) return "about " + TwoDigits(size) + " ms";
  const int magnitude =
      std::max(Magnitude((added.interval->high - added.value) / 1000),
               Magnitude(size) - 2);
  return Digits(std::round(size / std::pow(10, magnitude)), magnitude) + " ms";
}

std::pair<std::string, std::string> PercentChange(const Estimate& ratio) {
  if (!ratio.interval)
    return {absl::StrFormat("%+.1f%%", 100 * (ratio.value - 1)), "none"};
  const double width = ratio.interval->high - ratio.interval->low;
  const int magnitude = std::clamp(Magnitude(width) + 1, -1, 2);
  const auto text = [&](double each) {
    const double step =
        std::pow(10, each > 2 ? magnitude : std::min(magnitude, 0));
    return absl::StrFormat("%+.*f%%", magnitude < 0 ? 1 : 0,
                           std::round(100 * (each - 1) / step) * step);
  };
  return {text(ratio.value),
          text(ratio.interval->low) + " to " + text(ratio.interval->high)};
}

std::string RatioText(const Ratio& ratio) {
  if (!ratio.value) return "";
  const Estimate speed{*ratio.value, ratio.interval};
  if (ratio.is_at_least != ratio.is_at_most) return BoundedSpeedText(ratio);
  if (ratio.interval) return WithAddedTime(speed, ratio.added_time);
  return SpeedText(speed) + (ratio.no_interval == NoInterval::kTooFewTurns
                                 ? " (too few turns)"
                                 : " (measured apart)");
}

std::string RatioText(const LatencyRatio& latency) {
  const std::optional<Interval>& interval = latency.ratio.interval;
  if (!interval)
    return SpeedText({1 / latency.ratio.value}) + ", with no interval";
  return WithAddedTime({1 / latency.ratio.value,
                        Interval{1 / interval->high, 1 / interval->low}},
                       latency.added);
}

}  // namespace p11bench
