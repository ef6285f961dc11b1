#include "src/schedule/records.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "src/base/errors.h"
#include "src/judge/client.h"
#include "src/judge/conditions.h"
#include "src/judge/ladder.h"
#include "src/judge/level_changes.h"
#include "src/judge/overdue.h"
#include "src/judge/steadiness.h"
#include "src/model/parts.h"
#include "src/output/text/row_warnings.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

// `whole` adds the extremes and the percentiles that only latency has.
Times TimesOf(const Histogram& histogram, bool whole) {
  if (histogram.count() == 0) return {};
  const auto at = [&](double percentile) {
    const std::optional<Nanos> time = histogram.Percentile(percentile);
    return time ? std::optional(ToMicros(*time)) : std::nullopt;
  };
  const double mean = histogram.Mean() / kMicrosecond;
  if (!whole) return {{}, mean, at(50), {}, {}, at(99), {}, {}};
  return {
      ToMicros(histogram.min()), mean, at(50), at(90), at(95), at(99), at(99.9),
      ToMicros(histogram.max())};
}

Details DetailsOf(const CombinedObservation& observation, const Tally& tally,
                  const std::string& part, const Histogram& unfinished) {
  const Observation& total = observation.total;
  const Measurement& measurement = total.measurement;
  Details details;
  if (total.round_trips.contains(part))
    details.round_trips = total.round_trips.at(part);
  if (total.keys_used.contains(part))
    details.keys_used = total.keys_used.at(part);
  details.started_at = measurement.started_at;
  if (observation.timelines.contains(part))
    details.timeline = observation.timelines.at(part);
  details.requests = tally.requests();
  details.window = ToMicros(measurement.window);
  details.client_paused = ToMicros(measurement.paused);
  details.checked_outputs = tally.checked_outputs;
  details.upkeep_calls = static_cast<double>(tally.upkeep_calls) /
                         static_cast<double>(tally.requests());
  details.errors = tally.Errors();
  details.errors_by_code = tally.errors_by_code;
  details.window_errors = tally.window_errors;
  details.workers = measurement.workers;
  details.worker_limit = total.worker_limit;
  details.peak_in_flight = measurement.peak_in_flight;
  details.sessions = measurement.sessions;
  details.session_wait = ToMicros(measurement.session_wait);
  details.reconnections = measurement.reconnections;
  details.computes_on_client = total.parts.contains(part)
                                   ? total.parts.at(part).computes_on_client
                                   : total.computes_on_client;
  details.cpu_utilization = observation.cpu_utilization;
  details.latencies = tally.latency.Buckets();
  details.latencies.shrink_to_fit();
  details.unfinished = unfinished.count();
  details.unfinished_ages = unfinished.Buckets();
  if (!part.empty()) return details;
  if (observation.timelines.empty())
    details.timeline.level_changes = LevelChangesOf(
        SlotsOf(measurement),
        {.started_at = measurement.started_at,
         .in_step = measurement.bursts > 0 ? 0 : measurement.peak_in_flight});
  if (observation.rank_items_per_second.size() > 1)
    details.rank_items_per_second = observation.rank_items_per_second;
  details.upkeep_time =
      ToMicros(measurement.upkeep) / static_cast<double>(tally.requests());

  details.start_lag = TimesOf(measurement.start_lag, /*whole=*/false);
  return details;
}

Record RecordOf(Trial trial, const Load& used,
                const CombinedObservation& observation, const Part& of) {
  const Measurement& measurement = observation.total.measurement;
  const std::string& part = of.key;
  const Tally& tally =
      part.empty() ? measurement.whole : measurement.parts.at(part);
  const Histogram unfinished = part.empty()
                                   ? measurement.unfinished
                                   : measurement.UnfinishedOf(part, of.share);
  const std::string whole_name = trial.Name();
  trial.id.task = of.task;
  const bool bursts = trial.id.load.kind == LoadKind::kBurst;
  // In bursts' worth of successes, so that failing fast cannot shorten a burst.
  const double units =
      static_cast<double>(measurement.whole.requests()) /
      static_cast<double>(bursts ? trial.id.load.concurrency : 1);

  Record record;
  record.name = trial.Name();
  record.id = trial.id;
  record.search = trial.search;
  record.beside = trial.beside;
  record.repetitions = trial.repetitions;
  record.ranks = static_cast<int>(observation.rank_items_per_second.size());
  if (of.task.weight > 0) record.mix = whole_name;
  record.method = observation.total.parts.contains(part)
                      ? observation.total.parts.at(part).method
                      : observation.total.method;
  record.id.task.stored_as = StorageIn(record.method);
  if (trial.id.task.added_rtt > 0)
    record.method.variant["added_rtt"] = "simulated";
  record.iterations = bursts ? measurement.bursts : tally.requests();
  // A burst is done when its slowest share is, however fast the others repeat.
  record.real_time = bursts && of.share > 0
                         ? std::max(ToMicros(measurement.window) / units,
                                    observation.slowest_burst / kMicrosecond)
                         : tally.latency.Mean() / kMicrosecond;
  record.cpu_time = ToMicros(measurement.cpu) / units;
  record.items_per_second =
      static_cast<double>(tally.requests()) / ToSeconds(measurement.window);
  record.bytes_per_second =
      record.items_per_second *
      static_cast<double>(trial.id.task.BytesPerRequest());
  record.latency = TimesOf(tally.latency, /*whole=*/true);
  record.service = TimesOf(tally.service, /*whole=*/false);
  record.details = DetailsOf(observation, tally, part, unfinished);
  record.details.repetition = trial.repetition;
  record.details.warmup = ToMicros(used.warmup);
  record.details.conditions = ConditionsOf(trial, used, observation, tally);
  const std::optional<Unsteady> unsteady =
      CheckSteadiness(used, observation.total, record.details);
  // A backlog's latency has no level.
  if (record.details.steadiness == Steadiness::kFallingBehind)
    std::erase_if(record.details.timeline.level_changes,
                  [](const LevelChange& change) {
                    return change.figure == LevelChange::Figure::kLatency;
                  });
  if (trial.search != SearchRole::kNone && trial.slos.empty() && part.empty())
    record.details.throughput_interval = WindowInterval(record, measurement);
  IncludeOverdue(tally.latency, unfinished, record);
  record.details.warnings = WarningsFor(
      {trial, used, observation, tally, unfinished, record.details, unsteady});
  // The time between bursts is in no slot, so no time of day fits.
  if (bursts) record.details.timeline.level_changes.clear();
  return record;
}

// Only runners on one machine can be held against each other.
Nanos SkewOf(const std::vector<Observation>& observations) {
  std::map<std::string, std::pair<Nanos, Nanos>> spans;
  Nanos longest = 0;
  Nanos widest = 0;
  for (const Observation& each : observations) {
    const Measurement& measurement = each.measurement;
    auto& [first, last] =
        spans.try_emplace(each.host + each.boot, kNever, 0).first->second;
    first = std::min(first, measurement.opened);
    last = std::max(last, measurement.closed);
    longest = std::max(longest, measurement.closed - measurement.opened);
    widest = std::max(widest, last - first);
  }
  return widest - longest > longest / kNegligibleSkew ? widest - longest : 0;
}

}  // namespace

absl::StatusOr<CombinedObservation> Combine(
    const std::vector<Observation>& observations, LoadKind kind) {
  if (observations.empty())
    return SourceLost("the source's process measured nothing");
  struct Host {
    double budget = 0;
    double cores_used = 0;
    int workers = 0;
  };
  std::map<std::string, Host> hosts;
  std::set<int64_t> prints;
  CombinedObservation combined;
  Observation& total = combined.total;
  total = observations.front();
  total.measurement = {};
  total.keys_used.clear();
  combined.skew = SkewOf(observations);
  combined.busy_client = FindBusyClient(observations);
  combined.core_wait = CoreWaitOf(observations);
  // Or runners that took turns would seem to have worked at once. A rate
  // cannot be overstated so, since it is bounded by what was offered.
  const Nanos stretch = kind == LoadKind::kRate ? 0 : combined.skew;
  for (const Observation& each : observations) {
    if (each.method.variant != total.method.variant)
      return Failure(
          "the clients use different variants, so their figures cannot be "
          "merged; give every host the same module and configuration");
    for (const int64_t print : each.output_sketch) {
      if (!prints.insert(print).second) return WrongBytes(kRepeatedOutput);
    }
    total.measurement.Merge(each.measurement);
    combined.span = std::max(combined.span,
                             each.measurement.closed - each.measurement.opened);
    total.method.fallbacks.insert(each.method.fallbacks.begin(),
                                  each.method.fallbacks.end());
    for (const auto& [part, keys] : each.keys_used)
      total.keys_used[part] += keys;
    for (const auto& [part, facts] : each.parts) {
      Verified& verified = total.parts[part].method.verified;
      verified = std::min(verified, facts.method.verified);
    }
    total.method.verified =
        std::min(total.method.verified, each.method.verified);
    if (total.worker_limit == WorkerLimit::kNone)
      total.worker_limit = each.worker_limit;
    std::vector<double>& rates = combined.rank_items_per_second;
    rates.resize(std::max<size_t>(rates.size(), each.rank + 1));
    const Nanos window = each.measurement.window + stretch;
    rates[each.rank] += static_cast<double>(each.measurement.whole.requests()) /
                        ToSeconds(window);
    if (each.measurement.bursts > 0)
      combined.slowest_burst =
          std::max(combined.slowest_burst,
                   static_cast<double>(window) /
                       static_cast<double>(each.measurement.bursts));

    Host& host = hosts[each.host];
    host.budget = std::max(host.budget, each.cpu_budget);
    host.cores_used += each.cores_used;
    host.workers += each.measurement.workers;
  }
  // A runner whose share is one key does not count.
  std::erase_if(total.keys_used, [&](const auto& used) {
    return !std::ranges::all_of(observations, [&](const Observation& each) {
      return each.keys_used.contains(used.first);
    });
  });
  total.measurement.window += stretch;
  for (const auto& [name, host] : hosts) {
    const double utilization = std::min(1.0, host.cores_used / host.budget);
    combined.cpu_utilization = std::max(combined.cpu_utilization, utilization);
    combined.client_saturated |= utilization >= kSaturatedUtilization &&
                                 host.workers > std::ceil(host.budget);
  }
  return combined;
}

bool LacksPart(const Task& task, const Measurement& measurement) {
  return task.is_mix() &&
         std::ranges::any_of(measurement.parts, [](const auto& part) {
           return part.second.requests() == 0;
         });
}

std::vector<Record> RecordsOf(const Trial& trial, const Load& used,
                              const CombinedObservation& observation) {
  const std::map<std::string, Tally>& tallies =
      observation.total.measurement.parts;
  std::vector<Record> records;
  double bytes_per_second = 0;
  for (const Part& part : PartsOf(trial.id.task)) {
    if (!tallies.contains(part.key) || tallies.at(part.key).requests() == 0)
      continue;
    records.push_back(RecordOf(trial, used, observation, part));
    bytes_per_second += records.back().bytes_per_second;
  }
  records.push_back(RecordOf(trial, used, observation, {"", trial.id.task, 1}));
  records.back().bytes_per_second += bytes_per_second;
  return records;
}

std::vector<Record> AggregatesOf(
    const std::vector<const Record*>& repetitions) {
  using enum Aggregate;
  std::vector<Record> aggregates;
  for (const auto& [aggregate, statistic] :
       {std::pair{kMean, &Statistics::mean},
        {kMedian, &Statistics::median},
        {kStddev, &Statistics::stddev},
        {kCi95, &Statistics::ci95},
        {kCi999, &Statistics::ci999}}) {
    // Nothing, unless every repetition has the figure.
    const auto of = [&,
                     member = statistic](auto figure) -> std::optional<double> {
      std::vector<double> values;
      for (const Record* repetition : repetitions) {
        const std::optional<double> value = std::invoke(figure, *repetition);
        if (!value) return std::nullopt;
        values.push_back(*value);
      }
      return StatisticsOf(values).*member;
    };
    Record& record = aggregates.emplace_back(*repetitions.front());
    record.aggregate = aggregate;
    if (!record.mix.empty())
      absl::StrAppend(&record.mix, "_", NameOf(aggregate));
    record.iterations = std::ssize(repetitions);
    record.details = {};
    for (const Record* repetition : repetitions) {
      for (const std::string& figure : repetition->details.lower_bounds) {
        if (aggregate <= kMedian && !record.details.IsLowerBound(figure))
          record.details.lower_bounds.push_back(figure);
      }
    }
    record.line.clear();
    for (const auto figure :
         {&Record::real_time, &Record::cpu_time, &Record::items_per_second,
          &Record::bytes_per_second})
      record.*figure = *of(figure);
    for (const auto times : {&Record::latency, &Record::service}) {
      for (const auto figure :
           {&Times::min, &Times::mean, &Times::p50, &Times::p90, &Times::p95,
            &Times::p99, &Times::p999, &Times::max})
        record.*times.*figure =
            of([&](const Record& each) { return each.*times.*figure; });
    }
  }
  return aggregates;
}

}  // namespace p11bench
