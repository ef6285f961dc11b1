#include "src/results/row.h"

#include <cmath>
#include <utility>

#include "absl/strings/match.h"
#include "src/results/warnings.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

Json BucketsOf(const Histogram& histogram) {
  Json buckets = Json::array();
  for (const Histogram::Bucket& bucket : histogram.Buckets())
    buckets.push_back(
        {ToMicros(bucket.low), ToMicros(bucket.high), bucket.count});
  return buckets;
}

void AddTimes(const std::string& prefix, const Histogram& histogram,
              std::initializer_list<std::pair<const char*, double>> percentiles,
              Json& row) {
  if (histogram.count() == 0) return;
  row[prefix + "_mean_us"] = histogram.Mean() / kMicrosecond;
  for (const auto& [name, percentile] : percentiles) {
    if (const std::optional<Nanos> time = histogram.Percentile(percentile))
      row[prefix + "_" + name + "_us"] = ToMicros(*time);
  }
}

Json RowOf(const Trial& trial, Nanos planned_window,
           const CombinedObservation& observation, const std::string& part) {
  const Observation& total = observation.total;
  const Measurement& measurement = total.measurement;
  const Tally& tally =
      part.empty() ? measurement.whole : measurement.parts.at(part);
  const Load& load = trial.subject.load;
  const bool bursts = load.kind == LoadKind::kBurst;
  const auto requests = static_cast<double>(tally.requests());
  // In bursts' worth of successes, so that failing fast cannot shorten a burst.
  const double units = static_cast<double>(measurement.whole.requests()) /
                       static_cast<double>(bursts ? load.concurrency : 1);

  Json row = IdentityOf(trial.subject, trial.Name());
  row["run_name"] = trial.Name();
  row["run_type"] = "iteration";
  row["repetitions"] = trial.repetitions;
  row["repetition_index"] = trial.repetition;
  row["threads"] = 1;
  row["iterations"] = bursts ? measurement.bursts : tally.requests();
  row["real_time"] = bursts ? ToMicros(measurement.window) / units
                            : tally.latency.Mean() / kMicrosecond;
  row["cpu_time"] = total.cpu_seconds * 1e6 / units;
  row["time_unit"] = "us";
  if (!trial.search.empty()) row["search"] = trial.search;

  row["variant"] = total.variant;
  if (trial.subject.task.added_rtt > 0)
    row["variant"]["added_rtt"] = "simulated";
  row["verified"] = total.verified;
  if (const auto trips = total.round_trips.find(part);
      trips != total.round_trips.end()) {
    row["round_trips"] = trips->second == std::floor(trips->second)
                             ? Json(std::llround(trips->second))
                             : Json(trips->second);
  }
  row["ranks"] = observation.rank_items_per_second.size();
  if (observation.rank_items_per_second.size() > 1 && part.empty())
    row["rank_items_per_second"] = observation.rank_items_per_second;

  row["requests"] = tally.requests();
  row["window_us"] = ToMicros(measurement.window);
  row["items_per_second"] = requests / ToSeconds(measurement.window);
  row["bytes_per_second"] =
      requests / ToSeconds(measurement.window) *
      static_cast<double>(trial.subject.task.BytesPerRequest());
  row["errors"] = tally.Errors();
  row["errors_by_code"] = tally.errors_by_code;
  row["window_errors"] = tally.window_errors;
  // An unfinished request of a mix is not yet of any kind: the whole has them.
  const Histogram unfinished =
      part.empty() ? measurement.unfinished : Histogram();
  row["unfinished"] = unfinished.count();
  row["workers"] = measurement.workers;
  if (!total.workers_limited_by.empty())
    row["workers_limited_by"] = total.workers_limited_by;
  row["peak_in_flight"] = measurement.peak_in_flight;
  row["computes_on_client"] = total.computes_on_client;
  row["cpu_utilization"] = observation.cpu_utilization;

  row["latency_min_us"] = ToMicros(tally.latency.min());
  AddTimes("latency", tally.latency,
           {{"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"p999", 99.9}},
           row);
  row["latency_max_us"] = ToMicros(tally.latency.max());
  AddTimes("service", tally.service, {{"p50", 50}, {"p99", 99}}, row);
  if (part.empty())
    AddTimes("start_lag", measurement.start_lag, {{"p50", 50}, {"p99", 99}},
             row);

  row["warnings"] = Json::array();
  for (const Warning& warning : WarningsFor(trial.subject, observation, tally,
                                            trial.slos, planned_window)) {
    row["warnings"].push_back(
        {{"code", warning.code}, {"message", warning.message}});
  }
  row["latency_histogram"] = BucketsOf(tally.latency);
  row["unfinished_histogram"] = BucketsOf(unfinished);
  return row;
}

bool IsAggregated(const std::string& field) {
  return field == "real_time" || field == "cpu_time" ||
         field == "items_per_second" || field == "bytes_per_second" ||
         ((absl::StartsWith(field, "latency_") ||
           absl::StartsWith(field, "service_")) &&
          absl::EndsWith(field, "_us"));
}

}  // namespace

Json IdentityOf(const Case& subject, const std::string& name) {
  const Task& task = subject.task;
  const Load& load = subject.load;
  Json identity = {{"name", name},
                   {"source", subject.source},
                   {"algorithm", task.algorithm},
                   {"operation", task.operation},
                   {"key_bits", task.key_bits},
                   {"payload_bytes", task.payload_bytes},
                   {"load", NameOf(load.kind)},
                   {"concurrency", load.concurrency}};
  const auto add = [&](bool applies, const char* field, Json value) {
    if (applies) identity[field] = std::move(value);
  };
  add(!subject.workload.empty(), "workload", subject.workload);
  add(!task.parameter_set.empty(), "parameter_set", task.parameter_set);
  add(task.aad_bytes > 0, "aad_bytes", task.aad_bytes);
  add(task.documents > 0, "documents", task.documents);
  add(task.fields > 0, "fields", task.fields);
  add(task.population > 0, "population", task.population);
  add(task.key_storage != KeyStorage::kNone, "key_storage",
      NameOf(task.key_storage));
  add(task.key_lookup != KeyLookup::kNone, "key_lookup",
      NameOf(task.key_lookup));
  add(task.added_rtt > 0, "added_rtt_us", ToMicros(task.added_rtt));
  add(load.think > 0, "think_us", ToMicros(load.think));
  add(load.kind == LoadKind::kRate, "offered_rate", load.rate);
  add(load.kind == LoadKind::kRate, "arrivals",
      load.poisson() ? "poisson" : "uniform");
  return identity;
}

std::vector<Json> RowsOf(const Trial& trial, Nanos window,
                         const CombinedObservation& observation) {
  Trial measured = trial;
  measured.subject.load.duration = window;
  std::vector<Json> rows;
  for (const auto& [part, tally] : observation.total.measurement.parts) {
    Trial of_part = measured;
    of_part.subject.task.operation = part;
    if (tally.requests() > 0)
      rows.push_back(
          RowOf(of_part, trial.subject.load.duration, observation, part));
  }
  rows.push_back(RowOf(measured, trial.subject.load.duration, observation, ""));
  return rows;
}

std::vector<Json> AggregatesOf(const std::vector<const Json*>& repetitions) {
  const Json& first = *repetitions.front();
  Json shared;
  // The identity fields are all that come before run_name.
  for (auto field = first.begin(); field.key() != "run_name"; ++field)
    shared[field.key()] = *field;
  for (const char* field : {"run_name", "repetitions", "threads", "time_unit",
                            "variant", "verified", "ranks", "search"}) {
    if (first.contains(field)) shared[field] = first[field];
  }
  shared["run_type"] = "aggregate";
  shared["aggregate_unit"] = "time";
  shared["iterations"] = repetitions.size();

  const std::vector<std::pair<std::string, double Statistics::*>> statistics = {
      {"mean", &Statistics::mean},
      {"median", &Statistics::median},
      {"stddev", &Statistics::stddev},
      {"ci95", &Statistics::ci95},
      {"ci999", &Statistics::ci999}};
  std::vector<Json> rows;
  for (const auto& [name, statistic] : statistics) {
    Json& row = rows.emplace_back(shared);
    row["name"] = first["name"].get<std::string>() + "_" + name;
    row["aggregate_name"] = name;
  }
  for (const auto& field : first.items()) {
    if (!IsAggregated(field.key())) continue;
    std::vector<double> values;
    for (const Json* repetition : repetitions) {
      if (repetition->contains(field.key()))
        values.push_back((*repetition)[field.key()].get<double>());
    }
    if (values.size() < repetitions.size()) continue;
    const Statistics summary = StatisticsOf(values);
    for (size_t index = 0; index < rows.size(); ++index)
      rows[index][field.key()] = summary.*statistics[index].second;
  }
  return rows;
}

Histogram HistogramOf(const Json& row, const char* field) {
  Histogram histogram;
  if (!row.contains(field)) return histogram;
  for (const Json& bucket : row[field]) {
    // Its last nanosecond, which is the strict reading of an unknown time.
    histogram.Add(std::llround(bucket.at(1).get<double>() * kMicrosecond) - 1,
                  bucket.at(2).get<int64_t>());
  }
  return histogram;
}

bool HasWarning(const Json& row, const std::string& code) {
  const Json& warnings = row.at("warnings");
  return std::any_of(
      warnings.begin(), warnings.end(),
      [&](const Json& warning) { return warning.at("code") == code; });
}

}  // namespace p11bench
