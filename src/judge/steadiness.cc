#include "src/judge/steadiness.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>
#include <string>

#include "absl/strings/str_format.h"
#include "src/model/units.h"

namespace p11bench {
namespace {

// A hiccup this short is latency, however short the window that it falls in.
constexpr Nanos kHiccup = 100 * kMillisecond;

struct Finding {
  Steadiness steadiness = Steadiness::kUnsettled;
  std::string cause;
};

// What a closed loop's users did with their time, in seconds.
struct UserTime {
  double available = 0;  // Users times the window.
  double requests = 0;
  double latency = 0;  // The mean, as is `pause`: thinking and upkeep.
  double pause = 0;
  double longest = 0;

  // By Little's law, a steady loop leaves none.
  double Unaccounted() const {
    return available - requests * (latency + pause);
  }
};

// True if unfinished requests hold waiting that the latencies do not show.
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
         std::max(0.1 * time.requests * time.latency, 2 * std::sqrt(variance));
}

std::optional<Finding> BreaksLittlesLaw(const Load& load,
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
      surplus <= std::max(0.1 * time.available,
                          std::sqrt(users) * (time.longest + time.pause)))
    return std::nullopt;
  return Finding{
      .cause = absl::StrFormat(
          "the load had not settled: at this throughput, %d users must wait %s "
          "on average (Little's law), but the requests that finished took %s",
          load.concurrency,
          FormatRoughly(std::max(0.0, time.available / requests - time.pause)),
          FormatRoughly(time.latency))};
}

double Sum(std::span<const int64_t> counts) {
  return static_cast<double>(
      std::accumulate(counts.begin(), counts.end(), int64_t{0}));
}

// A stall leaves some slices at full speed; spent credit or throttling, none.
std::optional<Finding> SlowsForGood(const Measurement& measurement) {
  constexpr int kGroup = 3;
  constexpr int kLate = 4 * kGroup;
  const std::span<const int64_t> served = measurement.served;
  const double expected = Sum(served) * kLate / kSlices;
  const double late = Sum(served.last(kLate));
  if (measurement.window < 10 * kHiccup ||
      expected - late <= std::max(0.08 * expected, 2.5 * std::sqrt(expected)))
    return std::nullopt;
  for (int first = kSlices - kLate; first < kSlices; first += kGroup) {
    if (Sum(served.subspan(first, kGroup)) > 0.95 * expected * kGroup / kLate)
      return std::nullopt;
  }
  const double slice = ToSeconds(measurement.window) / kSlices;
  return Finding{
      .cause = absl::StrFormat(
          "throughput fell from %s to %s and stayed there",
          FormatRate((Sum(served) - late) / (kSlices - kLate) / slice),
          FormatRate(late / kLate / slice))};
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
  return mean > 2.8 * std::sqrt(squares / (kSteps - 1) / kSteps) &&
         backlog.back() - backlog[kSlices - 2 * kStride] > mean / 2;
}

// True if the backlog is a queue that later requests wait in. A few answers
// that outlast the window pile up too, and hold nobody back.
bool Queues(const Measurement& measurement, double backlog, double offered) {
  const Histogram& latency = measurement.whole.latency;
  const double wait =
      backlog / offered * static_cast<double>(measurement.window);
  return static_cast<double>(latency.Percentile(90).value_or(latency.max())) >=
             0.3 * wait ||
         Sum(std::span(measurement.served).last(kSlices / 5)) < offered / 10;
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

std::optional<Finding> BacklogChanges(const Load& load,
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
  const double slack =
      2 + 0.005 * offered + (load.poisson() ? 4 : 1) * std::sqrt(floor);
  const bool falls_behind = growth > slack && KeepsGrowing(backlog) &&
                            Queues(measurement, backlog.back(), offered);
  // A stall that clears is latency. A backlog that stays, or is new, is not.
  const bool stays = std::ranges::min(edges.last(kSlices / 3)) - floor > slack;
  const bool is_new = backlog.back() > 2 * peak + 2 * slack;
  const bool shows = std::abs(growth) > 0.1 * offered + slack;
  const bool hiccup = std::abs(growth) < load.rate * ToSeconds(kHiccup) / 2;
  if (!falls_behind && (hiccup || !(stays || is_new || shows)))
    return std::nullopt;
  const double window = ToSeconds(measurement.window);
  return Finding{
      falls_behind ? Steadiness::kFallingBehind : Steadiness::kUnsettled,
      absl::StrFormat("%s were offered and %s served, and the backlog "
                      "went from %.0f to %.0f requests",
                      FormatRate(offered / window), FormatRate(served / window),
                      backlog.front(), backlog.back())};
}

}  // namespace

void CheckSteadiness(const Load& load, const Observation& total,
                     Details& details) {
  if (load.kind == LoadKind::kBurst) return;
  const Measurement& measurement = total.measurement;
  const bool users = load.kind == LoadKind::kUsers;
  // The limit on the rate sets the pace, and it never changes.
  if (users && details.Warns(Warning::Code::kHeldToRate) &&
      measurement.unfinished.max() <=
          std::max(kHiccup, measurement.whole.latency.max())) {
    details.steadiness = Steadiness::kSteady;
    return;
  }
  std::optional<Finding> finding = users ? BreaksLittlesLaw(load, measurement)
                                         : BacklogChanges(load, measurement);
  // The speed of a source that computes here wanders with the machine's, which
  // `drift` reports.
  if (!finding && users && !total.computes_on_client)
    finding = SlowsForGood(measurement);
  details.backlog_wanders = !users && Wanders(BacklogOf(measurement));
  details.steadiness = finding ? finding->steadiness : Steadiness::kSteady;
  if (!finding) return;
  details.warnings.push_back(
      {Warning::Code::kNotSteady,
       finding->cause +
           (finding->steadiness == Steadiness::kFallingBehind
                ? ", so this load cannot meet any limit; lower --rate"
                : ", so this load cannot meet any limit; raise --warmup "
                  "and --duration")});
}

Steadiness SteadinessOf(const Record& record) {
  const Details& details = record.details;
  const Load& load = record.id.load;
  if (details.steadiness != Steadiness::kUnchecked ||
      load.kind == LoadKind::kBurst)
    return details.steadiness;
  const double window = details.window / 1e6;
  const auto requests =
      static_cast<double>(details.requests + details.window_errors);
  if (load.kind == LoadKind::kRate) {
    const double offered = load.rate * window;
    const double in_flight = load.rate * record.latency.min.value_or(0) / 1e6;
    const double behind =
        std::min(offered - requests,
                 static_cast<double>(details.unfinished) - in_flight);
    return behind > 2 + 0.02 * offered +
                        (load.poisson() ? 3 * std::sqrt(offered) : 0)
               ? Steadiness::kFallingBehind
               : Steadiness::kSteady;
  }
  return HidesWaiting(
             {.available = static_cast<double>(load.concurrency) * window,
              .requests = requests,
              .latency = record.latency.mean.value_or(0) / 1e6,
              .pause = ToSeconds(load.think),
              .longest = record.latency.max.value_or(0) / 1e6},
             details.unfinished_ages)
             ? Steadiness::kUnsettled
             : Steadiness::kSteady;
}

}  // namespace p11bench
