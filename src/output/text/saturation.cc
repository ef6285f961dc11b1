#include "src/output/text/saturation.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/units.h"
#include "src/output/text/capacity.h"
#include "src/output/text/numbers.h"
#include "src/output/text/table.h"

namespace p11bench {

std::string PeakNumber(const Saturation& saturation, int64_t items) {
  constexpr double kWideInterval = 1.03;
  const auto scale = static_cast<double>(items);
  const double value = scale * saturation.items_per_second;
  const int digits = EarnedDigits(saturation.rows);
  if (saturation.held_back == HeldBack::kTransient)
    return LargeNumber(value, digits);
  const double low = scale * saturation.at_least();
  if (saturation.is_lower_bound())
    return "at least " + LargeNumber(RoundedDown(low));
  // This machine's wandering is told of once, and not with each figure.
  if (value <= kWideInterval * low ||
      saturation.rows.front()->details.computes_on_client)
    return LargeNumber(value, std::max(2, digits));
  return LargeNumber(RoundedDown(low)) + " to " +
         LargeNumber(scale * saturation.interval->high);
}

std::string MarkedPeak(const Saturation& saturation,
                       std::set<std::string>& notes) {
  std::string figure = FormatRate(saturation.items_per_second);
  if (!saturation.is_lower_bound()) return figure;
  if (saturation.held_back == HeldBack::kTransient) {
    notes.insert(
        "~ Only for a time. What the source sustains was not measured.\n");
    return "~" + figure;
  }
  notes.insert(">= The source may be able to do more.\n");
  return ">=" + FormatCapacity(saturation.at_least());
}

std::string Sustains(const Saturation& saturation) {
  const std::string figure = RequestsASecond(PeakNumber(saturation));
  if (saturation.held_back != HeldBack::kTransient) return "sustains " + figure;
  const bool bursts = saturation.rows.front()->id.load.kind == LoadKind::kBurst;
  return "served " + figure + (bursts ? " in bursts" : " for a time");
}

std::string BoundSentences(const std::string& name,
                           const Saturation& saturation,
                           const std::string& rival, double goal) {
  const HeldBack why = saturation.held_back;
  if (!saturation.is_lower_bound() || why == HeldBack::kProcess) return "";
  if (why == HeldBack::kTransient)
    return "What " + name + " sustains was not measured.";
  if (why != HeldBack::kNotFilled && why != HeldBack::kPaced)
    return absl::StrCat(name, " may do more, since ", HeldBackText(why), ".");
  if (saturation.threads_needed == 0)
    return name +
           " was not shown to be full; that takes --search, or a complete run "
           "of two or more loads.";
  const auto threads = [&](double rate) {
    return std::max(1.0, std::ceil(kNearThePeak * rate * saturation.cycle));
  };
  const bool has_goal = goal > saturation.items_per_second;
  const double aim = has_goal ? goal : 2 * saturation.items_per_second;
  return absl::StrCat(
      why == HeldBack::kPaced
          ? "The load set the pace, so " + name + " may be able to serve more."
          : name + " was not shown to be full; raise --concurrency.",
      " It would need at least ", ExactCount(threads(aim), "thread"), " to ",
      has_goal ? "match " + rival : "serve twice as many", ".");
}

bool BrokeStopIf(const Results& results) {
  return std::ranges::any_of(results.failed(), [](const Absence& failure) {
    return failure.cause.kind == Cause::Kind::kStopIf;
  });
}

const char* HeldBackText(HeldBack why) {
  return std::array{
      "",
      "the client was saturated",
      "the client was busy",
      "the client was paused",
      "--max_rate set the pace",
      "the run held an outage",
      "the client had fewer workers than requests",
      "each request also looked its key up",
      "the source also had to check and destroy the keys that were made",
      "the load set the pace",
      "requests failed",
      "it was not shown to last",
      "no load was shown to fill the source",
      "its library limits each process",
      "the client limited the search",
      "the search ended before the source gave out",
      "the limit on latency held the capacity back"}
      .at(static_cast<size_t>(why));
}

}  // namespace p11bench
