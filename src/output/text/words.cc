#include "src/output/text/words.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace p11bench {
namespace {

constexpr double kSlack = 1e-9;

// The power of ten of its first digit.
int Magnitude(double value) {
  return static_cast<int>(
      std::floor(std::log10(std::max(value, kSlack)) + kSlack));
}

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

std::string Joined(const std::string& speed,
                   const std::optional<Estimate>& added) {
  const std::string time = added ? AddedTimeText(*added) : "";
  return time.empty() ? speed : absl::StrCat(speed, ", ", time);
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
  if (low <= 1) {
    const double most = std::max(high, 1 / low);
    return absl::StrCat(
        "no difference found (within ",
        most < 2
            ? absl::StrFormat("%.0f%%", std::ceil(100 * (most - 1) - kSlack))
            : absl::StrFormat("a factor of %.0f", std::ceil(most - kSlack)),
        ")");
  }
  if (ratio.value > 1 / 1.5 && ratio.value < 1.5)
    return absl::StrCat(
        Range(100 * (low - 1), 100 * (high - 1), 100 * (low - 1), -1), "% ",
        direction);
  return absl::StrCat(Range(low, high, low - 1, -2), " times ", direction);
}

std::string AddedTimeText(const Estimate& added) {
  if (!added.interval || added.interval->Holds(0)) return "";
  const int magnitude =
      std::max(-3, Magnitude(std::max(added.interval->high - added.value,
                                      std::abs(added.value) / 1000)));
  // The smallest unit in which the last digit is not a padding zero.
  const int unit = std::clamp((magnitude + 5) / 3, 0, 3);
  return absl::StrCat(
      added.value > 0 ? "adds " : "saves ",
      Digits(std::round(std::abs(added.value) / std::pow(10, magnitude)),
             magnitude + 3 - 3 * unit),
      " ", std::array{"ns", "us", "ms", "s"}[unit]);
}

std::string RatioText(const Ratio& ratio) {
  if (!ratio.value) return "";
  const std::string speed = SpeedText({*ratio.value, ratio.interval});
  if (!ratio.interval)
    return absl::StrCat(speed, ratio.no_interval == NoInterval::kTooFewTurns
                                   ? " (too few turns)"
                                   : " (measured apart)");
  return Joined(speed,
                ratio.interval->Holds(1) ? std::nullopt : ratio.added_time);
}

std::string RatioText(const LatencyRatio& latency) {
  Estimate speed{1 / latency.ratio.value};
  if (const std::optional<Interval>& interval = latency.ratio.interval)
    speed.interval = Interval{1 / interval->high, 1 / interval->low};
  if (!speed.interval) return SpeedText(speed) + " (no interval)";
  return Joined(SpeedText(speed),
                speed.interval->Holds(1) ? std::nullopt : latency.added);
}

}  // namespace p11bench
