#include "src/schedule/precision.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/str_format.h"
#include "src/judge/changes.h"
#include "src/judge/ratios.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

// Of a ratio, or without a baseline of the throughput. A figure that is not
// printed needs no precision.
double UncertaintyOf(const Point& point, const Point& baseline) {
  if (baseline.empty()) {
    if (IsPaced(point)) return 0;
    const std::optional<Interval> interval = ThroughputInterval(point);
    return interval ? Uncertainty(ThroughputOf(point), *interval) : kUnknown;
  }
  const Ratio ratio = RatioOf(point, baseline);
  return !ratio.value     ? 0
         : ratio.interval ? Uncertainty(*ratio.value, *ratio.interval)
                          : kUnknown;
}

double WorstUncertainty(const std::vector<Point>& points) {
  if (points.size() == 1) return UncertaintyOf(points.front(), {});
  double worst = 0;
  for (size_t index = 1; index < points.size(); ++index)
    worst = std::max(worst, UncertaintyOf(points[index], points.front()));
  return worst;
}

// A few repetitions can agree by luck, so those before the last must agree too.
bool WasNarrowBefore(std::vector<Point> points, double precision) {
  for (Point& point : points) {
    if (point.size() < 4) return false;
    point.pop_back();
  }
  return WorstUncertainty(points) <= precision;
}

Nanos TimeSpentOn(const Point& point) {
  double micros = 0;
  for (const Record* record : point) micros += record->details.window;
  return static_cast<Nanos>(micros * kMicrosecond);
}

// Why `point` falls short of the precision, or nothing.
std::string Shortfall(const Point& point, const Point& baseline,
                      double precision) {
  if (IsPaced(point))
    return "the throughput was set by the load that was offered, so "
           "--precision has nothing to narrow; add --repetitions to give the "
           "latencies a 95% interval";
  const double uncertainty = UncertaintyOf(point, baseline);
  if (uncertainty <= precision) return "";
  const double least = std::expm1(
      std::hypot(BiasOf(point), baseline.empty() ? 0 : BiasOf(baseline)));
  return absl::StrFormat(
      "after %s the %s %s; %s", FormatRoughly(ToSeconds(TimeSpentOn(point))),
      baseline.empty() ? "throughput" : "ratio",
      uncertainty == kUnknown
          ? "has no interval"
          : absl::StrFormat("is known only to %.1f%%", 100 * uncertainty),
      least < precision
          ? "raise --max_duration or --precision"
          : absl::StrFormat(
                "processes differ by up to %.1f%% at such requests, so more "
                "time will not reach --precision",
                100 * least));
}

}  // namespace

void HoldToPrecision(const Trial& trial, const Results& results,
                     const std::vector<std::vector<Record>*>& records,
                     bool cut_short) {
  const Patience& patience = trial.patience;
  if (patience.precision == 0 || records.empty() ||
      trial.repetition + 1 < trial.repetitions)
    return;
  std::vector<Point> points;
  bool in_turns = true;
  Nanos spent = 0;
  for (const std::vector<Record>* own : records) {
    Point& point = points.emplace_back(results.Repetitions(own->back().name));
    point.push_back(&own->back());
    in_turns &= own->back().details.turns > 0;
    spent = std::max(spent, TimeSpentOn(point));
  }
  const double uncertainty = WorstUncertainty(points);
  const bool narrow = uncertainty <= patience.precision;
  const bool repeats =
      !in_turns && trial.search == SearchRole::kNone &&
      trial.repetitions < kMaxRepetitions &&
      (cut_short || (uncertainty > 0 && spent < patience.max_duration &&
                     !(narrow && WasNarrowBefore(points, patience.precision))));
  if (points.size() == 1 && points.front().size() == 1)
    records.front()->back().details.throughput_interval =
        ThroughputInterval(points.front());
  if (repeats) {
    for (std::vector<Record>* own : records) {
      for (Record& record : *own) ++record.repetitions;
    }
    return;
  }
  // A ratio belongs to the row that is held against the baseline.
  for (size_t index = points.size() > 1 ? 1 : 0; index < points.size();
       ++index) {
    const std::string shortfall =
        Shortfall(points[index], index > 0 ? points.front() : Point(),
                  patience.precision);
    if (!shortfall.empty())
      records[index]->back().details.warnings.push_back(
          {Warning::Code::kImprecise, shortfall});
  }
}

}  // namespace p11bench
