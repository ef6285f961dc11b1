#include "src/judge/metrics.h"

#include <array>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/judge/client.h"
#include "src/judge/limits.h"

namespace p11bench {
namespace {

constexpr std::array kStoredPercentiles = {50.0, 90.0, 95.0, 99.0, 99.9};

std::vector<Metric> AllMetrics() {
  using enum Metric::Kind;
  std::vector<Metric> all = {
      {"items_per_second", kRate, "", 0, &Record::items_per_second},
      {"bytes_per_second", kRate, "", 0, &Record::bytes_per_second},
      {"real_time", kRealTime, "mean", 0, &Record::real_time},
      {"cpu_time", kCpuTime, "", 0, &Record::cpu_time}};
  for (const auto& [prefix, kind] : {std::pair{"latency", kLatency},
                                     {"service", kService},
                                     {"start_lag", kStartLag}}) {
    for (const auto& [statistic, percentile, member] :
         {std::tuple{"min", 0.0, &Times::min},
          {"mean", 0, &Times::mean},
          {"p50", 50, &Times::p50},
          {"p90", 90, &Times::p90},
          {"p95", 95, &Times::p95},
          {"p99", 99, &Times::p99},
          {"p999", 99.9, &Times::p999},
          {"max", 100, &Times::max}}) {
      if (kind == kLatency || member == &Times::mean || member == &Times::p50 ||
          member == &Times::p99)
        all.push_back({absl::StrCat(prefix, "_", statistic, "_us"), kind,
                       statistic, percentile, nullptr, member});
    }
  }
  return all;
}

const Metric& MetricNamed(const char* name) {
  return *std::ranges::find(Metrics(), name, &Metric::name);
}

double SampleOf(const Record& row, const Metric& metric) {
  const std::optional<double> stored = metric.Of(row);
  return stored ? *stored
                : AtRank(HistogramOf(row.details.latencies), metric.percentile);
}

// A wait for the client can fall on a few requests alone, and then moves a high
// percentile by a multiple of its mean.
double ExcusedTime(const Record& row, const Metric& metric) {
  const Details& details = row.details;
  const double time = SampleOf(row, metric);
  const double share = ExcusedShare(details);
  // Under a rate, every request that falls due during a pause waits for it.
  const double pause =
      row.id.load.kind == LoadKind::kRate ? details.client_paused : 0;
  const double beyond =
      std::max(1 - metric.percentile / 100,
               1 / std::max(1.0, static_cast<double>(details.requests)));
  const double waited = metric.percentile > 0
                            ? share * row.latency.mean.value_or(0) / beyond
                            : share * time;
  // Even the quickest request may have had its share of the waiting.
  const double least = (metric.percentile > 0 || pause > 0
                            ? std::min(time, row.latency.min.value_or(time))
                            : time) *
                       (1 - share);
  return std::max(time - waited - pause, least);
}

}  // namespace

std::optional<double> Metric::Of(const Record& row) const {
  if (own != nullptr) return row.*own;
  return (kind == Kind::kLatency   ? row.latency
          : kind == Kind::kService ? row.service
                                   : row.details.start_lag).*
         of_times;
}

int Metric::PercentileIndex() const {
  const auto* found = std::ranges::find(kStoredPercentiles, percentile);
  return kind == Kind::kLatency && found != kStoredPercentiles.end()
             ? static_cast<int>(found - kStoredPercentiles.begin())
             : -1;
}

const std::vector<Metric>& Metrics() {
  static const auto& all = *new std::vector<Metric>(AllMetrics());
  return all;
}
const Metric& Throughput() { return MetricNamed("items_per_second"); }
const Metric& RealTime() { return MetricNamed("real_time"); }
const Metric& MeanLatency() { return MetricNamed("latency_mean_us"); }
const Metric& P90Latency() { return MetricNamed("latency_p90_us"); }

Point RowsWith(const Point& point, const Metric& metric) {
  Point having = Filtered(
      point, [&](const Record* row) { return metric.Of(*row).has_value(); });
  // One late answer can leave a repetition too few requests for a percentile.
  // If most lack it, leaving those out would keep only the quickest.
  if (2 * having.size() >= point.size() || metric.PercentileIndex() < 0)
    return having;
  return LatenciesOf(point).Percentile(metric.percentile) ? point : Point();
}

std::vector<double> SamplesOf(const Point& point, const Metric& metric) {
  return Mapped(RowsWith(point, metric),
                [&](const Record* row) { return SampleOf(*row, metric); });
}

double MeanOf(const Point& point, const Metric& metric) {
  const std::vector<double> samples = SamplesOf(point, metric);
  return samples.empty() ? 0 : MeanOf(samples);
}

double ExcusedMeanOf(const Point& point, const Metric& metric) {
  return MeanOf(Mapped(RowsWith(point, metric), [&](const Record* row) {
    return metric.is_rate()
               ? SampleOf(*row, metric) / (1 - ExcusedShare(row->details))
               : ExcusedTime(*row, metric);
  }));
}

bool IsLowerBound(const Point& point, const Metric& metric) {
  return (metric.kind == Metric::Kind::kLatency ||
          metric.kind == Metric::Kind::kRealTime) &&
         AnyRow(point, [&](const Details& details) {
           return details.IsLowerBound(metric.statistic);
         });
}

bool AnyHad(const Point& point, bool Conditions::*condition) {
  return AnyRow(point, [&](const Details& details) {
    return details.conditions.*condition;
  });
}

int64_t OutagesOf(const Point& point) {
  int64_t outages = 0;
  for (const Record* row : point)
    outages += row->details.timeline.OutageCount();
  return outages;
}

bool FallsBehind(const Point& point) {
  return AnyRow(point, [](const Details& details) {
    return details.steadiness == Steadiness::kFallingBehind;
  });
}

Histogram LatenciesOf(const Point& point) {
  Histogram latencies;
  for (const Record* row : point) {
    for (const auto& [low, high, count] : row->details.latencies)
      latencies.Add(high - 1, count);
  }
  return latencies;
}

double AtRank(const Histogram& latencies, double percentile) {
  double rank =
      percentile / 100 * static_cast<double>(latencies.count()) * (1 - 1e-10);
  double middle = 0;
  for (const auto& [low, high, count] : latencies.Buckets()) {
    middle = ToMicros(low + high) / 2;
    rank -= static_cast<double>(count);
    if (rank <= 0) break;
  }
  return middle;
}

}  // namespace p11bench
