#include "src/judge/changes.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/base/groups.h"
#include "src/judge/client.h"
#include "src/judge/thresholds.h"
#include "src/model/parts.h"
#include "src/stats/statistics.h"

namespace p11bench {
namespace {

std::vector<Batch> BatchesOf(const Point& point) {
  std::vector<Batch> batches;
  for (const Record* row : point) {
    if (row->details.batches.empty()) return {};
    batches.insert(batches.end(), row->details.batches.begin(),
                   row->details.batches.end());
  }
  return batches;
}

bool HasTurnsEnough(const Point& point) {
  return BatchesOf(point).size() >= kFewestTurns;
}

bool TookTurnsTogether(const Point& ours, const Point& theirs) {
  return std::ranges::equal(ours, theirs, [](const Record* a, const Record* b) {
    return a->TookTurnsWith(*b);
  });
}

bool TurnsPairUp(const Point& ours, const Point& theirs) {
  return TookTurnsTogether(ours, theirs) && HasTurnsEnough(ours) &&
         std::ranges::equal(ours, theirs, [](const Record* a, const Record* b) {
           return a->details.turns == b->details.turns &&
                  a->details.batches.size() == b->details.batches.size();
         });
}

// An interruption may part one pair, which only adds to the scatter. More would
// pass off the drift between two runs as a difference.
bool RepetitionsPairUp(const Point& ours, const Point& theirs) {
  if (ours.size() < 2 || ours.size() != theirs.size()) return false;
  int parted = 0;
  for (size_t index = 0; index < ours.size(); ++index)
    parted +=
        ours[index]->details.resumes != theirs[index]->details.resumes ? 1 : 0;
  return parted <= 1;
}

// In one run, a repetition that one side lacks is left out of both, so that the
// rest still pair up.
void KeepPairs(Point& ours, Point& theirs) {
  const auto shared = [](const Point& own, const Point& other) {
    return Filtered(own, [&](const Record* row) {
      return std::ranges::any_of(other, [&](const Record* partner) {
        return partner->details.repetition == row->details.repetition;
      });
    });
  };
  Point our_pairs = shared(ours, theirs);
  Point their_pairs = shared(theirs, ours);
  if (!TurnsPairUp(our_pairs, their_pairs) &&
      !RepetitionsPairUp(our_pairs, their_pairs))
    return;
  ours = std::move(our_pairs);
  theirs = std::move(their_pairs);
}

// True for the figures that batches of turns hold.
bool IsBatched(const Metric& metric) {
  return metric.is_rate() || &metric == &RealTime() ||
         &metric == &MeanLatency();
}

Quotient ByBatch(const Point& point, const Metric& metric) {
  const CaseId& id = point.front()->id;
  const bool is_burst_time = &metric == &RealTime() &&
                             id.load.kind == LoadKind::kBurst &&
                             !IsStep(id.task);
  Quotient figure{{}, {}, BiasWithSlowAnswers(point)};
  for (const Batch& batch : BatchesOf(point)) {
    if (metric.is_rate()) {
      figure.Add(batch.requests, batch.window);
    } else {
      figure.Add(is_burst_time ? batch.window : batch.latency * batch.requests,
                 batch.requests);
    }
  }
  return figure;
}

Quotient ByRepetition(const Point& point, const Metric& metric) {
  Quotient figure{{}, {}, BiasWithSlowAnswers(point)};
  for (const double sample : SamplesOf(point, metric)) figure.Add(sample, 1);
  return figure;
}

// The figure in pairs of turns, or else of repetitions.
std::optional<std::pair<Quotient, Quotient>> Paired(const Point& ours,
                                                    const Point& theirs,
                                                    const Metric& metric) {
  if (IsBatched(metric) && TurnsPairUp(ours, theirs))
    return std::pair(ByBatch(ours, metric), ByBatch(theirs, metric));
  if (!RepetitionsPairUp(ours, theirs)) return std::nullopt;
  return std::pair(ByRepetition(ours, metric), ByRepetition(theirs, metric));
}

// How much each batch moved the share of requests beyond a percentile.
std::vector<double> SlowerShares(const Point& point, const Metric& metric) {
  const std::vector<Batch> batches = BatchesOf(point);
  const int index = metric.PercentileIndex();
  double requests = 0;
  double slower = 0;
  for (const Batch& batch : batches) {
    requests += batch.requests;
    slower += batch.slower.at(index);
  }
  requests = std::max(1.0, requests);
  return Mapped(batches, [&](const Batch& batch) {
    return (batch.slower.at(index) - slower / requests * batch.requests) /
           requests;
  });
}

// How far a percentile's logarithm moves if `share` of the requests change
// sides.
double ReachOf(const Point& point, double percentile, double share) {
  const Histogram latencies = LatenciesOf(point);
  if (latencies.count() == 0) return 0;
  const double shift =
      100 * std::max(share, 1 / static_cast<double>(latencies.count()));
  const double middle = AtRank(latencies, percentile);
  return std::log(std::max(AtRank(latencies, percentile + shift) / middle,
                           middle / AtRank(latencies, percentile - shift)));
}

// Woodruff's way, which also holds where a percentile jumps between two groups
// of times.
std::function<double(double)> PercentileHalfWidth(const Point& base,
                                                  const Point& now,
                                                  const Metric& metric,
                                                  bool in_pairs) {
  std::vector<double> ours = SlowerShares(now, metric);
  const std::vector<double> theirs = SlowerShares(base, metric);
  for (size_t batch = 0; in_pairs && batch < ours.size(); ++batch)
    ours[batch] -= theirs[batch];
  const auto share_at = [=](double confidence) {
    return std::hypot(HalfWidthOfSum(ours, confidence),
                      in_pairs ? 0 : HalfWidthOfSum(theirs, confidence));
  };
  const double usual = share_at(kConfidence);
  const double reach = std::max(ReachOf(base, metric.percentile, usual),
                                ReachOf(now, metric.percentile, usual));
  // Scaled from 95%, or a high confidence would reach the one slowest request.
  return [=](double confidence) {
    return usual > 0 ? reach * share_at(confidence) / usual : reach;
  };
}

std::function<double(double)> PairedHalfWidth(const Point& base,
                                              const Point& now,
                                              const Metric& metric) {
  const bool by_turns = metric.PercentileIndex() >= 0 && TurnsPairUp(now, base);
  const auto pair = Paired(now, base, by_turns ? Throughput() : metric);
  if (!pair) return nullptr;
  const auto within =
      by_turns ? PercentileHalfWidth(base, now, metric, /*in_pairs=*/true)
               : nullptr;
  return [=](double confidence) {
    return std::hypot(LogHalfWidth(pair->first, pair->second, confidence),
                      within ? within(confidence) : 0);
  };
}

std::function<double(double)> UnpairedHalfWidth(const Point& base,
                                                const Point& now,
                                                const Metric& metric,
                                                double drift) {
  if (base.size() == 1 && now.size() == 1 && BatchesOf(base).empty() &&
      BatchesOf(now).empty())
    return nullptr;
  const auto by_turns = [](const Point& point) {
    return point.size() == 1 && HasTurnsEnough(point);
  };
  const auto scatter = [&](const Point& point) {
    return by_turns(point)
               ? ByBatch(point, IsBatched(metric) ? metric : Throughput())
               : ByRepetition(point, metric);
  };
  const auto within =
      metric.PercentileIndex() >= 0 && by_turns(base) && by_turns(now)
          ? PercentileHalfWidth(base, now, metric, /*in_pairs=*/false)
          : nullptr;
  const double deviation = std::hypot(
      drift, std::hypot(BiasOf(base), BiasOf(now)) / Normal(kConfidence));
  return [=, ours = scatter(now), theirs = scatter(base)](double confidence) {
    return std::hypot(UnpairedLogHalfWidth(ours, theirs, confidence),
                      Normal(confidence) * deviation,
                      within ? within(confidence) : 0);
  };
}

// Failures stretch the time of a burst without making any request take longer.
bool HasTrueTime(const Point& point, const Metric& time) {
  return MeanOf(point, time) > 0 && !IsLowerBound(point, time) &&
         !AnyRow(point, &WasMuchPaused) &&
         !(&time == &RealTime() && AnyRow(point, &Details::window_errors));
}

}  // namespace

Wandering::Wandering(const Results& results) {
  std::map<std::pair<std::string, bool>, std::vector<double>> scatters;
  for (const Record& record : results.records()) {
    const Point& all = results.Repetitions(record.name);
    if (all.empty() || all.front() != &record ||
        record.search == SearchRole::kStep || IsPeakRun(record.search) ||
        IsPart(record.id.task))
      continue;
    const Point point = Unspoiled(all);
    const std::vector<double> rates =
        HasTurnsEnough(point) ? Mapped(BatchesOf(point),
                                       [](const Batch& batch) {
                                         return batch.requests / batch.window;
                                       })
                              : SamplesOf(point, Throughput());
    // A device's rare slow answer is chance, and does not move the next run.
    const bool on_client = record.details.computes_on_client;
    if (rates.size() > 1 && MedianOf(rates) > 0)
      scatters[{record.id.source, on_client}].push_back(
          on_client ? DeviationOf(rates) / MeanOf(rates)
                    : RobustDeviationOf(rates) / MedianOf(rates));
  }
  for (const auto& [key, own] : scatters) {
    // The machine's noisy spells are what moves a figure. A device's odd case
    // is not.
    const double typical =
        std::sqrt(MeanOf(Mapped(own, [](double each) { return each * each; })));
    deviations_[key] =
        key.second ? std::max(kLeastMachineDrift, kMachineDrift * typical)
                   : std::max(kLeastDeviceDrift, kDeviceDrift * MedianOf(own));
  }
}

double Wandering::Of(const Point& point) const {
  const auto found = deviations_.find(
      {point.front()->id.source, point.front()->details.computes_on_client});
  return found == deviations_.end() ? 0 : found->second;
}

// A single window shows no scatter, and is taken to have the other side's.
Drift DriftBetween(double ours, double theirs) {
  const double known = std::max(ours, theirs);
  if (known == 0) return kLeastMachineDrift;
  return std::hypot(ours > 0 ? ours : known, theirs > 0 ? theirs : known);
}

Estimate Change::At(double confidence) const {
  const double ratio = value / base_value;
  return log_half_width ? WithLogHalfWidth(ratio, log_half_width(confidence))
                        : Estimate{ratio};
}

Change ChangeOf(const Point& base, const Point& now, const Metric& metric,
                Drift drift) {
  Change change{RowsWith(Unspoiled(base), metric),
                RowsWith(Unspoiled(now), metric)};
  if (!drift) KeepPairs(change.now, change.base);
  change.base_value = MeanOf(change.base, metric);
  change.value = MeanOf(change.now, metric);
  change.log_half_width =
      drift ? UnpairedHalfWidth(change.base, change.now, metric, *drift)
            : PairedHalfWidth(change.base, change.now, metric);
  change.is_paired = !drift && change.log_half_width;
  if (!change.log_half_width)
    change.no_interval = !drift && TookTurnsTogether(change.now, change.base)
                             ? NoInterval::kTooFewTurns
                             : NoInterval::kMeasuredApart;
  return change;
}

std::optional<Estimate> AddedTime(const Point& base, const Point& now,
                                  const Metric& time, Drift drift) {
  if (!IsBatched(time) || !HasTrueTime(Unspoiled(base), time) ||
      !HasTrueTime(Unspoiled(now), time))
    return std::nullopt;
  const Change change = ChangeOf(base, now, time, drift);
  const double added = change.value - change.base_value;
  if (!change.log_half_width) return Estimate{added};
  if (const auto pair = change.is_paired ? Paired(change.now, change.base, time)
                                         : std::nullopt)
    return Difference(change.value, pair->first, change.base_value,
                      pair->second);
  const double half_width = std::max(change.value, change.base_value) *
                            change.log_half_width(kConfidence);
  return Estimate{added, Interval{added - half_width, added + half_width}};
}

double BiasOf(double service_us) {
  for (const auto& [below_us, share] : kBiases) {
    if (service_us < below_us) return share;
  }
  return kLeastBias;
}

double BiasOf(const Point& point) {
  return BiasOf(MeanOf(Mapped(
      point, [](const Record* row) { return row->service.mean.value_or(0); })));
}

double BiasWithSlowAnswers(const Point& point) {
  double slowest = 0;
  double waited = 0;
  for (const Record* row : point) {
    // The slowest request of a source that computes here met the scheduler.
    if (row->details.computes_on_client) break;
    const Times& latency = row->latency;
    const double mean = latency.mean.value_or(0);
    slowest =
        std::max(slowest, latency.max.value_or(0) - latency.p90.value_or(mean));
    waited += mean * static_cast<double>(row->details.requests);
  }
  return std::hypot(BiasOf(point),
                    waited > 0 ? kUnseenSlowAnswers * slowest / waited : 0);
}

std::optional<Interval> ThroughputInterval(const Point& point) {
  const auto pair = Paired(point, point, Throughput());
  if (!pair)
    return point.size() == 1 && point.front()->search != SearchRole::kNone
               ? point.front()->details.throughput_interval
               : std::nullopt;
  return WithLogHalfWidth(MeanOf(point, Throughput()),
                          LogHalfWidth(pair->first))
      .interval;
}

}  // namespace p11bench
