#include "src/judge/ladder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "src/judge/changes.h"
#include "src/judge/client.h"
#include "src/judge/limits.h"
#include "src/judge/metrics.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// By Little's law. Unlike a count, it does not depend on where in the users'
// round the window's edges fell.
double RateByLatency(const Record& row) {
  return row.id.load.level() * 1e6 /
         (row.latency.mean.value_or(0) + row.details.upkeep_time.value_or(0));
}

struct Moments {
  void Add(double value, double times) {
    count += times;
    sum += times * value;
    squares += times * value * value;
  }
  double Mean() const { return count > 0 ? sum / count : 0; }
  double Scatter() const { return std::max(0.0, squares - sum * Mean()); }

  double count = 0, sum = 0, squares = 0;
};

// The share by which that may be off, even if all the requests of two rounds of
// the users strayed together.
double DoubtByLatency(const Record& row) {
  const Details& details = row.details;
  if (details.steadiness != Steadiness::kSteady || details.window_errors > 0 ||
      details.conditions.held_to_rate || details.requests < kFewestTurns)
    return 1;
  const double mean = row.latency.mean.value_or(0);
  std::array<Moments, 2> halves;  // Below and above the mean.
  for (const auto& [low, high, count] : details.latencies) {
    const double deviation = ToMicros(low + high) / 2 / mean - 1;
    halves[deviation > 0 ? 1 : 0].Add(deviation, static_cast<double>(count));
  }
  const auto requests = static_cast<double>(details.requests);
  const double rounds = requests / row.id.load.level();
  const double samples = std::max(1.0, rounds / 2);
  const auto doubt = [&](double squares) {
    return StudentT(std::max(samples, kFewestTurns - 1.0), kConfidence) *
           std::sqrt(squares / requests / samples);
  };
  const double whole = doubt(halves[0].squares + halves[1].squares);
  if (row.id.load.level() == 1 ||
      row.latency.max > 2.1 * row.latency.min.value_or(0))
    return whole;
  // Engines in step make each request wait for one of two numbers of turns.
  // That evens out in each round, so only the scatter about those two is
  // chance. Of a normal distribution's variance, such a split leaves this
  // share.
  constexpr double kLeftBySplit = 0.36;
  return std::min(
      whole, doubt((halves[0].Scatter() + halves[1].Scatter()) / kLeftBySplit) +
                 (halves[1].Mean() - halves[0].Mean()) / rounds / 4);
}

// The share by which the window's edges bent its count. Users who finish in
// bunches can move it by one round, and still fill each slice alike.
double BentByEdges(const Record& row) {
  const Load& load = row.id.load;
  if (load.kind != LoadKind::kUsers || DoubtByLatency(row) >= 1) return 0;
  const double excess = std::log(row.items_per_second / RateByLatency(row));
  // Users who wait between requests do less than their latencies imply.
  const bool may_wait = load.think > 0 || load.max_rate > 0;
  return std::clamp(may_wait ? excess : std::abs(excess), 0.0,
                    load.level() / static_cast<double>(row.details.requests));
}

// What a load's slow answers may add to its mean latency, in microseconds. They
// are few, so chance is allowed for.
double AddedBySlowAnswers(const Record& row) {
  Moments beyond;
  for (const auto& [low, high, count] : row.details.latencies)
    beyond.Add(
        std::max(0.0, ToMicros(low) - row.latency.p90.value_or(kMaxRate)),
        static_cast<double>(count));
  return beyond.Mean() +
         std::sqrt(beyond.squares) / std::max(1.0, beyond.count);
}

double CallsPerRequest(const Reading& reading) {
  return 1 + reading.rows.front()->details.upkeep_calls.value_or(0);
}

double ToleranceOf(const Reading& one, const Reading& other) {
  return std::max(kAlike, std::hypot(one.doubt, other.doubt));
}

}  // namespace

bool Reading::IsClearlyAbove(const Reading& other) const {
  return rate > other.rate * (1 + ToleranceOf(*this, other));
}

Reading ReadingOf(const Point& rows) {
  const Record& row = *rows.front();
  const double rate = ThroughputOf(rows);
  const std::optional<Interval> interval = ThroughputInterval(rows);
  return {rows, row.id.load.level(), Fails(rows) ? 0 : rate,
          interval ? Uncertainty(rate, *interval) : 0,
          row.details.worker_limit != WorkerLimit::kNone ||
              AnyHad(rows, &Conditions::held_to_rate)};
}

Reading ReadingOfStep(const Point& rows) {
  Reading reading = ReadingOf(rows);
  if (const double doubt = DoubtByLatency(*rows.front());
      reading.rate > 0 && doubt < (reading.doubt > 0 ? reading.doubt : 1)) {
    reading.rate = RateByLatency(*rows.front());
    reading.doubt = doubt;
  }
  return reading;
}

const Reading& Fastest(const Ladder::Readings& readings) {
  return std::ranges::max_element(
             readings, {}, [](const auto& entry) { return entry.second.rate; })
      ->second;
}

Ladder::Ladder(const CaseId& sweep, SearchRole step, SearchRole hold,
               const Results& results) {
  for (const Point& rows : results.CasesOf(sweep.SweepName())) {
    const double level = rows.front()->id.load.level();
    const SearchRole role = rows.front()->search;
    // A profile's own row is its first step.
    if (role == step ||
        (role == SearchRole::kNone && step == SearchRole::kPeakStep &&
         results.SourceNamed(sweep.source).is_profiled)) {
      steps_[level] = ReadingOfStep(rows);
    } else if (role == hold) {
      holds_[level] = ReadingOf(Unspoiled(rows));
    }
  }
  for (const Readings* readings : {&steps_, &holds_}) {
    for (const auto& [level, reading] : *readings) {
      if (reading.rate == 0) continue;
      const Record& row = *reading.rows.front();
      const double service = row.service.mean.value_or(0);
      service_us_ = std::min(service_us_, service);
      const double cycle =
          reading.is_capped
              ? (service + row.details.upkeep_time.value_or(0)) / 1e6
              : level / reading.rate;
      cycle_ = std::min(cycle_, cycle);
      cycles_.push_back({cycle * (1 + reading.doubt),
                         static_cast<double>(row.details.requests)});
    }
  }
  // A step may be over before its users' first sampled checks, which take their
  // share of the time.
  for (auto& [level, step] : steps_) {
    if (!holds_.empty())
      step.rate *= std::min(
          1.0, CallsPerRequest(step) / CallsPerRequest(Fastest(holds_)));
  }
  // If a step did not last when it was held, other steps ran on credit too.
  if (std::ranges::any_of(holds_, [&](const auto& held) {
        return steps_.contains(held.first) && held.first > 1 &&
               steps_.at(held.first).IsClearlyAbove(held.second) &&
               Queueing(held.second) >= kQueues;
      })) {
    for (auto& [level, reading] : steps_)
      reading.rate = std::min(reading.rate, Fastest(holds_).rate);
  }
  all_ = holds_;
  all_.insert(steps_.begin(), steps_.end());
}

double Ladder::Queueing(const Reading& reading) const {
  if (reading.rate == 0) return 0;
  // A wait for a worker, or for the cap, is not the source's queue.
  const Record& row = *reading.rows.front();
  if (reading.is_capped) return row.service.mean.value_or(0) / service_us_;
  // Slow answers that a lighter load was too short to meet are no queue.
  const Times& latency = row.latency;
  const double usual = latency.p50.value_or(latency.min.value_or(0));
  const double in_mean = std::max(0.0, latency.mean.value_or(0) - usual);
  const double unseen = kUnseenSlowAnswers * (latency.max.value_or(0) - usual);
  double unqueued = kMaxRate;
  for (const auto& [longest, requests] : cycles_)
    unqueued = std::min(unqueued,
                        longest + std::min(in_mean, unseen / requests) / 1e6);
  return reading.level / reading.rate / unqueued;
}

bool Ladder::LevelsOffAt(const Reading& peak) const {
  for (const auto& [level, heavy] : all_) {
    if (level > peak.level && heavy.IsClearlyAbove(peak)) return false;
  }
  for (const auto& [level, heavy] : all_) {
    // Such a load may only have met a few very late answers.
    if (heavy.doubt > kMostDoubt ||
        AnyHad(heavy.rows, &Conditions::held_to_rate))
      continue;
    for (const auto& [lighter, light] : all_) {
      // The more that chance may hide a gain, the longer the queue must be.
      const double queue = std::min(
          kQueuesLong, kQueues + 4 * (ToleranceOf(light, heavy) - kAlike));
      if (level >= std::max(peak.level, kLoadsApart * lighter) &&
          !peak.IsClearlyAbove(light) && Queueing(heavy) >= queue)
        return true;
    }
  }
  return false;
}

double Ladder::FewestUsers(const Reading& peak) const {
  // The long hold has seen the rare slow answers that a light step may have
  // missed.
  const Record& held = *peak.rows.front();
  const Times& lightest = all_.begin()->second.rows.front()->latency;
  double cycle = cycle_;
  if (!held.details.computes_on_client && lightest.p50 && held.latency.p50)
    cycle = std::max(cycle, (*lightest.p50 + AddedBySlowAnswers(held)) / 1e6);
  return std::min(peak.level, kNearThePeak * peak.rate * cycle);
}

double Ladder::SecondsForSlowAnswers(double level) const {
  if (holds_.empty()) return 0;
  const Record& held = *Fastest(holds_).rows.front();
  if (held.details.computes_on_client) return 0;
  const double slowest =
      held.latency.max.value_or(0) - held.latency.p90.value_or(kMaxRate);
  return std::min(held.details.window,
                  kUnseenSlowAnswers * slowest / (1 - kNearThePeak) / level) /
         1e6;
}

double Ladder::UsersNeeded(const Reading& peak) const {
  for (const auto& [level, reading] : all_) {
    // A step that is brief or far from certain may only have been lucky. With
    // users to spare, it may as well have been unlucky.
    const bool has_spare =
        level >= kLoadsApart * FewestUsers(peak) / kNearThePeak;
    const double seconds = reading.rows.front()->details.window / 1e6;
    if (!has_spare && 2 * seconds < SecondsForSlowAnswers(level)) continue;
    if (level >= kNearThePeak * FewestUsers(peak) &&
        reading.rate * (has_spare ? 1 + reading.doubt / 3 : 1) >=
            kNearThePeak * peak.rate &&
        reading.doubt <=
            std::max((has_spare ? 2 : 1) * kNotableShare, peak.doubt))
      return std::min<double>(level, reading.rows.front()->details.workers);
  }
  return peak.level;
}

CaseId UsersOf(CaseId id) {
  id.load = {.kind = LoadKind::kUsers,
             .max_rate = id.load.max_rate,
             .saturates = true};
  return id;
}

bool Fails(const Point& rows) {
  return AnyRow(rows, [](const Details& details) {
    return 100 * static_cast<double>(details.window_errors) >
           (100 - kNoLimit.percentile) *
               static_cast<double>(details.requests + details.window_errors);
  });
}

Interval WindowInterval(const Record& row, const Measurement& measurement) {
  // A batch that is shorter than the users' round would scatter by its phase.
  const int size = row.details.requests >= 10 * row.id.load.concurrency
                       ? kSlices / 10
                       : kSlices / kFewestTurns;
  Quotient throughput;
  for (int slice = 0; slice < kSlices; ++slice) {
    if (slice % size == 0) throughput.Add(0, 1);
    throughput.numerators.back() +=
        static_cast<double>(measurement.served[slice]);
  }
  const double by_count = std::max(
      LogHalfWidth(throughput),
      BentByEdges(row) + 1 / static_cast<double>(row.details.requests));
  // Latencies do not show a change of speed, which the window's halves do. One
  // round of the users can fall into either.
  const auto middle = measurement.served.begin() + kSlices / 2;
  const int64_t halves_differ =
      std::abs(std::accumulate(measurement.served.begin(), middle, int64_t{0}) -
               std::accumulate(middle, measurement.served.end(), int64_t{0}));
  const double by_latency =
      DoubtByLatency(row) +
      static_cast<double>(
          std::max<int64_t>(0, halves_differ - row.id.load.concurrency)) /
          static_cast<double>(row.details.requests) +
      std::abs(std::log(row.items_per_second / RateByLatency(row)));
  // One window does not show how this machine's speed wanders.
  const double drift = row.details.computes_on_client
                           ? Normal(kConfidence) * kLeastMachineDrift
                           : 0;
  return *WithLogHalfWidth(row.items_per_second,
                           std::hypot(std::min(by_count, by_latency), drift,
                                      BiasWithSlowAnswers({&row})))
              .interval;
}

}  // namespace p11bench
