#include "src/schedule/precision.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/str_format.h"
#include "src/base/groups.h"
#include "src/judge/changes.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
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

// What no number of repetitions narrows.
double LeastUncertainty(const Point& point, const Point& baseline) {
  return std::expm1(
      std::hypot(BiasOf(point), baseline.empty() ? 0 : BiasOf(baseline)));
}

double WorstFloor(const std::vector<Point>& points) {
  if (points.size() == 1) return LeastUncertainty(points.front(), {});
  double worst = 0;
  for (const Point& point : std::span(points).subspan(1))
    worst = std::max(worst, LeastUncertainty(point, points.front()));
  return worst;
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
  const double least = LeastUncertainty(point, baseline);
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

bool IsOutOfReach(double uncertainty, double least, double precision,
                  double times_as_long) {
  // The noise may die down, so it takes a wide margin to be sure.
  constexpr double kMargin = 5;
  return least >= precision ||
         (uncertainty < kUnknown &&
          uncertainty * uncertainty - least * least >
              kMargin * times_as_long *
                  (precision * precision - least * least));
}

UnclearCases::UnclearCases(std::span<const SweepGroup> groups,
                           const Results& results) {
  for (const SweepGroup& group : groups) {
    if (group.front().patience.precision == 0) continue;
    for (const double level : group.front().levels) {
      std::vector<Trial> trials;
      bool is_unclear = false;
      for (const Sweep& sweep : group) {
        const Trial trial{.id = sweep.At(level),
                          .source_index = sweep.source_index,
                          .slos = sweep.slos,
                          .patience = sweep.patience};
        const Point& rows = results.Repetitions(trial.Name());
        if (rows.empty() || results.IsFailed(trial.Name())) continue;
        trials.push_back(trial);
        const Ratio ratio =
            RatioOf(rows, results.Repetitions(trials.front().Name()));
        is_unclear |= trials.size() > 1 && ratio.value &&
                      ratio.verdict() == Speed::kUnclear;
      }
      if (is_unclear) cases_.push_back(trials);
    }
  }
}

std::vector<Trial> UnclearCases::Next(const Results& results, Nanos left) {
  const auto points = [&](const std::vector<Trial>& trials) {
    return Mapped(trials, [&](const Trial& trial) {
      return results.Repetitions(trial.Name());
    });
  };
  std::erase_if(cases_, [&](const std::vector<Trial>& trials) {
    const std::vector<Point> own = points(trials);
    return std::ranges::any_of(own, &Point::empty) ||
           WorstUncertainty(own) <= std::max(trials.front().patience.precision,
                                             1.1 * WorstFloor(own));
  });
  while (!cases_.empty()) {
    const auto widest = std::ranges::max_element(
        cases_, {},
        [&](const auto& trials) { return WorstUncertainty(points(trials)); });
    std::vector<Trial> trials = *widest;
    Nanos spent = 0;
    for (const Point& point : points(trials)) spent += TimeSpentOn(point);
    const int64_t done = std::ssize(points(trials).front());
    // A repetition takes longer than its windows.
    const Nanos each = 2 * spent / done + 50 * kMillisecond;
    const int64_t more = std::min(
        {done, kMaxRepetitions - done,
         std::max(left / std::ssize(cases_), std::min(left, each)) / each});
    if (more <= 0) {
      cases_.erase(widest);
      continue;
    }
    for (Trial& trial : trials) {
      trial.repetition = static_cast<int>(done);
      trial.repetitions = static_cast<int>(done + more);
      trial.patience.max_duration =
          spent / std::ssize(trials) / done * (done + more);
    }
    return trials;
  }
  return {};
}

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
  const bool is_hopeless =
      std::ssize(points.front()) >= kFewestTurns &&
      IsOutOfReach(uncertainty, WorstFloor(points), patience.precision,
                   ToSeconds(patience.max_duration) / ToSeconds(spent));
  const bool repeats =
      !in_turns && trial.search == SearchRole::kNone &&
      trial.repetitions < kMaxRepetitions &&
      (cut_short ||
       (uncertainty > 0 && !is_hopeless && spent < patience.max_duration &&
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
