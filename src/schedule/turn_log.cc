#include "src/schedule/turn_log.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

constexpr size_t kMostBatches = 20;

Batch BatchOf(const Histogram& latency, Nanos window, const Times& row) {
  Batch batch{static_cast<double>(latency.count()), ToMicros(window),
              latency.count() > 0 ? latency.Mean() / kMicrosecond : 0};
  const std::array percentiles = {row.p50, row.p90, row.p95, row.p99, row.p999};
  for (size_t index = 0; index < percentiles.size(); ++index) {
    if (const std::optional<double>& time = percentiles[index])
      batch.slower[index] = static_cast<double>(latency.CountAbove(
          Histogram::BucketOf(std::llround(*time * kMicrosecond)).high));
  }
  return batch;
}

}  // namespace

void TurnLog::Sums::Add(const Sums& other) {
  window += other.window;
  for (const auto& [part, latency] : other.latencies)
    latencies[part].Merge(latency);
}

void TurnLog::Add(const CombinedObservation& turn, bool rested) {
  const Measurement& measurement = turn.total.measurement;
  if (turns_.size() == kMostBatches * turns_in_batch_) {
    std::vector<Sums> longer(kMostBatches / 2);
    for (size_t index = 0; index < kMostBatches; ++index)
      longer[index / 2].Add(batches_[index]);
    batches_ = std::move(longer);
    turns_in_batch_ *= 2;
  }
  if (turns_.size() % turns_in_batch_ == 0) batches_.emplace_back();
  Sums& batch = batches_.back();
  batch.window += measurement.window;
  batch.latencies[""].Merge(measurement.whole.latency);
  for (const auto& [part, tally] : measurement.parts)
    batch.latencies[part].Merge(tally.latency);
  AddSlot(measurement.window, measurement.whole.requests(), slots_);
  turns_.push_back({measurement.overrun, rested, measurement.paused > 0});
  // As in one window, the gaps between bursts count towards the duration.
  time_ += measurement.bursts > 0 ? std::max(measurement.window, turn.span)
                                  : measurement.window;
  window_ += measurement.window;
  skew_ += turn.skew;
  service_.Merge(measurement.whole.service);
  computes_on_client_ = turn.total.computes_on_client;
}

Quotient TurnLog::Throughput() const {
  Quotient throughput;
  for (const Sums& sums : batches_)
    throughput.Add(static_cast<double>(sums.latencies.at("").count()),
                   ToSeconds(sums.window));
  throughput.bias = BiasOf(service_.Mean() / kMicrosecond);
  return throughput;
}

// A stall that starts in another's turn is waited out in a burst, and so counts
// double. Under users it outlasts the turn's window, and does not count at all.
std::string TurnLog::Stalling(LoadKind kind) const {
  std::vector<Nanos> lengths;
  for (size_t index = 0; index < turns_.size(); ++index) {
    if (!turns_[index].paused)
      lengths.push_back(kind == LoadKind::kBurst ? slots_[index].length
                                                 : turns_[index].overrun);
  }
  if (lengths.empty()) return "";
  std::ranges::sort(lengths);
  const Nanos usual = lengths[(lengths.size() - 1) / 2];
  Nanos stalled = 0;
  for (const Nanos length : lengths)
    stalled +=
        length > std::max(usual + 40 * kMillisecond, 10 * usual) ? length : 0;
  return stalled > window_ / 30
             ? absl::StrCat("it stalled for up to ",
                            FormatRoughly(ToSeconds(lengths.back())))
             : "";
}

// The random order is an experiment: some turns follow a rest, and some do not.
std::string TurnLog::Resting() const {
  constexpr size_t kFewest = 4;
  std::array<std::vector<double>, 2> rates;
  for (size_t index = 1; index < turns_.size(); ++index)
    rates[turns_[index].rested ? 1 : 0].push_back(
        slots_[index].ItemsPerSecond());
  if (std::min(rates[0].size(), rates[1].size()) < kFewest) return "";
  const Statistics tired = StatisticsOf(rates[0]);
  const Statistics rested = StatisticsOf(rates[1]);
  if (std::abs(rested.mean - tired.mean) <=
      std::max(0.1 * tired.mean, 2 * std::hypot(tired.ci95, rested.ci95)))
    return "";
  return absl::StrFormat("it served %s after a rest and %s without one",
                         FormatRate(rested.mean), FormatRate(tired.mean));
}

std::string TurnLog::Distortion(const Load& load) const {
  // Its stalls and moods are this machine's, which turns are there to share.
  if (computes_on_client_) return "";
  // A short window of bursts would catch a stall or miss it by luck.
  const std::string stalling =
      load.kind == LoadKind::kBurst && load.duration < kSecond
          ? ""
          : Stalling(load.kind);
  return stalling.empty() ? Resting() : stalling;
}

std::vector<Record> TurnLog::Records(const Trial& trial,
                                     CombinedObservation total,
                                     int64_t turn_set) const {
  Measurement& measurement = total.total.measurement;
  // Several runners are a little out of step in each turn, which only the
  // turns' own windows show.
  for (double& rate : total.rank_items_per_second)
    rate *= ToSeconds(measurement.window) / ToSeconds(window_);
  measurement.window = window_;
  total.skew = skew_ > window_ / kNegligibleSkew ? skew_ : 0;
  // As if the turns had been one window, so that the same checks apply.
  measurement.served = SlicesOf(slots_, measurement.whole.requests());
  std::vector<Record> records = RecordsOf(trial, trial.id.load, total);
  for (Record& record : records) {
    std::string part;
    for (const Part& each : PartsOf(trial.id.task)) {
      if (TaskName(each.task) == TaskName(record.id.task)) part = each.key;
    }
    record.details.timeline.level_changes.clear();  // No time of day fits.
    record.details.turns = turns();
    record.details.turn_set = turn_set;
    for (const Sums& sums : batches_)
      record.details.batches.push_back(BatchOf(
          sums.latencies.contains(part) ? sums.latencies.at(part) : Histogram(),
          sums.window, record.latency));
  }
  return records;
}

}  // namespace p11bench
