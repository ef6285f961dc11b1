#include "src/analysis/precision.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/str_format.h"
#include "src/analysis/ratios.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

// Of the least certain ratio, or of the only source's throughput. A figure that
// is not printed needs no precision.
double WorstUncertainty(const std::vector<Point>& points) {
  if (points.size() == 1) {
    if (IsPaced(points.front())) return 0;
    const std::optional<Interval> interval = ThroughputInterval(points.front());
    return interval ? Uncertainty(ThroughputOf(points.front()), *interval)
                    : kUnknown;
  }
  double worst = 0;
  for (size_t index = 1; index < points.size(); ++index) {
    const Ratio ratio = RatioOf(points[index], points.front());
    if (ratio.value)
      worst = std::max(worst, ratio.interval
                                  ? Uncertainty(*ratio.value, *ratio.interval)
                                  : kUnknown);
  }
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

}  // namespace

void HoldToPrecision(const Trial& trial, const Results& results,
                     const std::vector<std::vector<Record>*>& records) {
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
  const bool repeats = !in_turns && trial.search == SearchRole::kNone &&
                       uncertainty > 0 && spent < patience.max_duration &&
                       trial.repetitions < kMaxRepetitions &&
                       !(narrow && WasNarrowBefore(points, patience.precision));
  double least = 0;
  for (size_t index = 1; index < points.size(); ++index)
    least = std::max(least, BiasOf(points[index]));
  least = std::expm1(std::hypot(least, BiasOf(points.front())));
  const std::string remedy =
      least < patience.precision
          ? "raise --max_duration or --precision"
          : absl::StrFormat(
                "processes differ by up to %.1f%% at such requests, so more "
                "time will not reach --precision",
                100 * least);
  for (std::vector<Record>* own : records) {
    if (points.size() == 1 && points.front().size() == 1)
      own->back().details.throughput_interval =
          ThroughputInterval(points.front());
    for (Record& record : *own) record.repetitions += repeats ? 1 : 0;
    if (repeats || narrow) continue;
    own->back().details.warnings.push_back(
        {Warning::Code::kImprecise,
         absl::StrFormat("after %s the %s %s; %s",
                         FormatRoughly(ToSeconds(spent)),
                         points.size() == 1 ? "throughput" : "ratio",
                         uncertainty == kUnknown
                             ? "has no interval"
                             : absl::StrFormat("is known only to %.1f%%",
                                               100 * uncertainty),
                         remedy)});
  }
}

}  // namespace p11bench
