#include "src/judge/steadiness.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

#include "src/judge/level_changes.h"
#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

std::optional<Unsteady> BreaksLittlesLaw(const Load& load,
                                         const Measurement& measurement) {
  const Tally& whole = measurement.whole;
  const auto successes = static_cast<double>(whole.requests());
  const auto users = static_cast<double>(load.concurrency);
  const double requests = successes + static_cast<double>(whole.window_errors);
  UserTime time{
      .available =
          users * ToSeconds(measurement.window) - ToSeconds(measurement.held),
      .requests = requests,
      .latency = whole.latency.Mean() / kSecond,
      .pause = ToSeconds(load.think) + ToSeconds(measurement.upkeep) / requests,
      .longest = ToSeconds(whole.latency.max())};
  if (time.latency < ToSeconds(measurement.window) / 10 &&
      std::abs(time.Unaccounted()) < users * ToSeconds(kHiccup))
    return std::nullopt;
  const bool hides = HidesWaiting(time, measurement.unfinished.Buckets());
  // Failures may have taken no time at all.
  const double surplus =
      successes * (time.latency + time.pause) - time.available;
  if (!hides &&
      surplus <= std::max(kUnsettledShare * time.available,
                          std::sqrt(users) * (time.longest + time.pause)))
    return std::nullopt;
  return Unsteady{Unsteady::Sign::kHiddenWait,
                  std::max(0.0, time.available / requests - time.pause),
                  time.latency};
}

// As after spent credit, or under throttling.
std::optional<Unsteady> EndsSlower(const Measurement& measurement) {
  if (measurement.window < 10 * kHiccup) return std::nullopt;
  // Users who finish together make some slices fuller than others.
  const auto [least, most] =
      std::ranges::minmax(std::span(measurement.served).last(kSlices / 3));
  const std::vector<LevelChange> changes =
      LevelChangesOf(SlotsOf(measurement),
                     {.in_step = most - least, .first_may_be_brief = true});
  const double mean = measurement.ItemsPerSecond();
  if (changes.empty() || changes.back().after >= (1 - kLastingFall) * mean)
    return std::nullopt;
  const LevelChange& last = changes.back();
  return Unsteady{Unsteady::Sign::kSlowsForGood,
                  last.after + (mean - last.after) *
                                   ToSeconds(measurement.window) /
                                   ToSeconds(last.at),
                  last.after};
}

// Requests that were due and not done, at each edge of a slice.
using Backlog = std::array<double, kSlices + 1>;

Backlog BacklogOf(const Measurement& measurement) {
  Backlog backlog{};
  std::ranges::copy(measurement.waiting, backlog.begin());
  for (const auto& [low, high, count] : measurement.unfinished.Buckets()) {
    for (int edge = 0; edge <= kSlices; ++edge) {
      const Nanos before_close =
          measurement.window * (kSlices - edge) / kSlices;
      backlog[edge] +=
          static_cast<double>(count) *
          std::clamp(ToSeconds(high - before_close) / ToSeconds(high - low),
                     0.0, 1.0);
    }
  }
  return backlog;
}

// True if it grew more regularly than a queue that wanders, and to the end.
bool KeepsGrowing(const Backlog& backlog) {
  constexpr int kStride = 3;
  constexpr int kSteps = kSlices / kStride;
  const double mean = (backlog.back() - backlog.front()) / kSteps;
  double squares = 0;
  for (int edge = kStride; edge <= kSlices; edge += kStride)
    squares += std::pow(backlog[edge] - backlog[edge - kStride] - mean, 2);
  return mean > kGrowthErrors * std::sqrt(squares / (kSteps - 1) / kSteps) &&
         backlog.back() - backlog[kSlices - 2 * kStride] > mean / 2;
}

// True if the backlog is a queue that later requests wait in. A few answers
// that outlast the window pile up too, and hold nobody back.
bool Queues(const Measurement& measurement, double backlog, double offered) {
  const Histogram& latency = measurement.whole.latency;
  const double wait =
      backlog / offered * static_cast<double>(measurement.window);
  return static_cast<double>(latency.Percentile(90).value_or(latency.max())) >=
             kQueueShows * wait ||
         std::accumulate(measurement.served.end() - kSlices / 5,
                         measurement.served.end(), 0.0) < offered / 10;
}

// True if it seldom empties, and each slice's is much like the one before.
bool Wanders(const Backlog& backlog) {
  const double floor = std::ranges::min(backlog);
  if (std::ranges::count_if(backlog, [&](double each) {
        return each <= floor + 2;
      }) > kSlices / 2)
    return false;
  const double mean =
      std::accumulate(backlog.begin(), backlog.end(), 0.0) / (kSlices + 1);
  double variation = kSlices;
  double shared = 0;
  for (int edge = 1; edge <= kSlices; ++edge) {
    variation += std::pow(backlog[edge] - mean, 2);
    shared += (backlog[edge] - mean) * (backlog[edge - 1] - mean);
  }
  return shared > variation / 2;
}

std::optional<Unsteady> BacklogChanges(const Load& load,
                                       const Measurement& measurement) {
  const Backlog backlog = BacklogOf(measurement);
  const std::span<const double> edges = backlog;
  const double growth = backlog.back() - backlog.front();
  const auto served = static_cast<double>(measurement.whole.requests() +
                                          measurement.whole.window_errors);
  const double offered = served + growth;
  const double floor = std::ranges::min(edges.first(kSlices / 3));
  const double peak = std::ranges::max(edges.first(kSlices * 2 / 3));
  // The requests in flight vary even when nothing queues.
  const double slack = 2 + kBacklogSlack * offered +
                       (load.poisson() ? kPoissonSlack : 1) * std::sqrt(floor);
  const bool falls_behind = growth > slack && KeepsGrowing(backlog) &&
                            Queues(measurement, backlog.back(), offered);
  // A stall that clears is latency. A backlog that stays, or is new, is not.
  const bool stays = std::ranges::min(edges.last(kSlices / 3)) - floor > slack;
  const bool is_new = backlog.back() > 2 * peak + 2 * slack;
  const bool shows = std::abs(growth) > kUnsettledShare * offered + slack;
  const bool hiccup = std::abs(growth) < load.rate * ToSeconds(kHiccup) / 2;
  if (!falls_behind && (hiccup || !(stays || is_new || shows)))
    return std::nullopt;
  const double window = ToSeconds(measurement.window);
  return Unsteady{falls_behind ? Unsteady::Sign::kFallsBehind
                               : Unsteady::Sign::kBacklogMoves,
                  offered / window, served / window, backlog.front(),
                  backlog.back()};
}

}  // namespace

bool HidesWaiting(const UserTime& time,
                  const std::vector<Histogram::Bucket>& ages) {
  double waited = 0;
  double variance = 0;
  for (const auto& [low, high, count] : ages) {
    const double age = ToSeconds((low + high) / 2);
    waited += static_cast<double>(count) * age;
    variance +=
        static_cast<double>(count) * std::pow(std::min(age, time.longest), 2);
  }
  // A few slow requests can straddle either edge of the window by chance.
  return std::min(time.Unaccounted(), waited) >
         std::max(kUnsettledShare * time.requests * time.latency,
                  kClearDeviations * std::sqrt(variance));
}

std::optional<Unsteady> CheckSteadiness(const Load& load,
                                        const Observation& total,
                                        Details& details) {
  if (load.kind == LoadKind::kBurst) return std::nullopt;
  const Measurement& measurement = total.measurement;
  const bool users = load.kind == LoadKind::kUsers;
  details.steadiness = Steadiness::kSteady;
  // The limit on the rate sets the pace, and it never changes.
  if (users && details.conditions.held_to_rate &&
      measurement.unfinished.max() <=
          std::max(kHiccup, measurement.whole.latency.max()))
    return std::nullopt;
  std::optional<Unsteady> found = users ? BreaksLittlesLaw(load, measurement)
                                        : BacklogChanges(load, measurement);
  // The speed of a source that computes here wanders with the machine's, which
  // `drift` reports.
  if (!found && users && !total.computes_on_client)
    found = EndsSlower(measurement);
  details.backlog_wanders = !users && Wanders(BacklogOf(measurement));
  if (found)
    details.steadiness = found->sign == Unsteady::Sign::kFallsBehind
                             ? Steadiness::kFallingBehind
                             : Steadiness::kUnsettled;
  return found;
}

}  // namespace p11bench
