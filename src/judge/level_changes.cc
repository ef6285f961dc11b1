#include "src/judge/level_changes.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

using Figure = LevelChange::Figure;

constexpr size_t kMostChanges = 10;

struct Sample {
  Nanos at;
  Nanos length;
  double value;
  int64_t requests = 0;  // Behind a latency.
};
using Stretch = std::span<const Sample>;

double AverageOver(Stretch stretch) {
  double sum = 0;
  for (const Sample& sample : stretch) sum += sample.value;
  return sum / static_cast<double>(stretch.size());
}

// The value that `share` of the stretch lies below.
double QuantileOf(Stretch stretch, double share) {
  std::vector<double> values;
  for (const Sample& sample : stretch) values.push_back(sample.value);
  std::sort(values.begin(), values.end());
  return values[std::llround(share * static_cast<double>(values.size() - 1))];
}

// One slow step must not set a latency's level.
double LevelOf(Stretch stretch, Figure figure) {
  return figure == Figure::kLatency ? QuantileOf(stretch, 0.5)
                                    : AverageOver(stretch);
}

// Cuts wherever the two sides differ most, down to pieces of `least` samples.
std::vector<Stretch> Cut(Stretch all, size_t least, Figure figure) {
  const auto scaled = [&](const Sample& sample) {
    return figure == Figure::kLatency ? std::log1p(sample.value) : sample.value;
  };
  std::vector<Stretch> pieces = {all};
  for (size_t next = 0; next < pieces.size();) {
    const Stretch piece = pieces[next];
    if (piece.size() < 2 * least) {
      ++next;
      continue;
    }
    const auto size = static_cast<double>(piece.size());
    double mean = 0;
    for (const Sample& sample : piece) mean += scaled(sample) / size;
    size_t best = least;
    double best_score = 0;
    double excess = 0;
    for (size_t left = 1; left <= piece.size() - least; ++left) {
      excess += scaled(piece[left - 1]) - mean;
      const double score =
          excess * excess / static_cast<double>(left * (piece.size() - left));
      if (left < least || score <= best_score) continue;
      best = left;
      best_score = score;
    }
    pieces[next] = piece.subspan(best);
    pieces.insert(pieces.begin() + static_cast<ptrdiff_t>(next),
                  piece.first(best));
  }
  return pieces;
}

// Above 1 if the two are at different levels.
double Contrast(Stretch low, Stretch high, Figure figure, int64_t in_step) {
  if (LevelOf(low, figure) > LevelOf(high, figure)) std::swap(low, high);
  const double top = LevelOf(high, figure);
  const double bottom = LevelOf(low, figure);
  const double seconds = ToSeconds(low.front().length) *
                         static_cast<double>(std::min(low.size(), high.size()));
  const auto requests = [](Stretch stretch) {
    double sum = 0;
    for (const Sample& sample : stretch)
      sum += static_cast<double>(sample.requests);
    return sum;
  };
  // Each allows for chance, which a queue makes large for a latency.
  const double needed =
      figure == Figure::kLatency
          ? std::max({bottom / 2, kLeastLatencyChange,
                      kLatencyLevelDeviations * top /
                          std::sqrt(std::min(requests(low), requests(high)))})
          : std::max(kThroughputChange * top,
                     (kLevelDeviations * std::sqrt((top + bottom) * seconds) +
                      static_cast<double>(in_step) + 1) /
                         seconds);
  // Most of the samples must have moved, or it is a spike.
  const double apart = QuantileOf(high, 0.25) - QuantileOf(low, 0.75);
  return std::min(top - bottom, 2 * apart) / needed;
}

std::vector<LevelChange> ChangesIn(const std::vector<Sample>& samples,
                                   Figure figure, int64_t started_at,
                                   int64_t in_step) {
  if (samples.empty()) return {};
  const auto count = std::ssize(samples);
  const auto lasting = std::max<int64_t>(
      {3, count / 100, std::min(count / 4, kLastingLevel / samples[0].length)});
  std::vector<Stretch> pieces = Cut(samples, lasting, figure);
  // The most alike neighbours are joined, until all differ.
  const auto contrast_after = [&](size_t piece) {
    return Contrast(pieces[piece], pieces[piece + 1], figure, in_step);
  };
  std::vector<double> contrasts;
  for (size_t piece = 0; piece + 1 < pieces.size(); ++piece)
    contrasts.push_back(contrast_after(piece));
  while (!contrasts.empty()) {
    const auto weakest = std::min_element(contrasts.begin(), contrasts.end());
    if (*weakest > 1 && contrasts.size() <= kMostChanges) break;
    const size_t piece = weakest - contrasts.begin();
    pieces[piece] = {pieces[piece].data(),
                     pieces[piece].size() + pieces[piece + 1].size()};
    pieces.erase(pieces.begin() + static_cast<ptrdiff_t>(piece + 1));
    contrasts.erase(weakest);
    if (piece > 0) contrasts[piece - 1] = contrast_after(piece - 1);
    if (piece < contrasts.size()) contrasts[piece] = contrast_after(piece);
  }
  std::vector<LevelChange> changes;
  for (size_t piece = 1; piece < pieces.size(); ++piece) {
    const Nanos at = pieces[piece].front().at;
    changes.push_back({started_at + at / kMicrosecond, at, figure,
                       LevelOf(pieces[piece - 1], figure),
                       LevelOf(pieces[piece], figure)});
  }
  return changes;
}

}  // namespace

std::vector<LevelChange> LevelChangesOf(const Timeline& timeline,
                                        int64_t started_at, int64_t in_step,
                                        bool in_latency_too) {
  const std::vector<Outage> outages =
      timeline.outages.value_or(std::vector<Outage>());
  std::vector<Sample> rates;
  std::vector<Sample> latencies;
  for (const Step& step : timeline.steps) {
    if (2 * step.length < timeline.steps.front().length ||
        std::ranges::any_of(outages, [&](const Outage& outage) {
          return outage.at < step.at + step.length &&
                 step.at <=
                     outage.at + std::max(outage.length, outage.recovery);
        }))
      continue;
    rates.push_back({step.at, step.length, step.ItemsPerSecond()});
    if (step.requests >= 10 && step.p50)
      latencies.push_back({step.at, step.length, *step.p50, step.requests});
  }
  std::vector<LevelChange> changes =
      ChangesIn(rates, Figure::kThroughput, started_at, in_step);
  if (changes.empty() && in_latency_too)
    changes = ChangesIn(latencies, Figure::kLatency, started_at, in_step);
  return changes;
}

std::vector<LevelChange> LevelChangesOf(const Measurement& measurement) {
  const Nanos length = std::max<Nanos>(1, measurement.window / kSlices);
  std::vector<Sample> rates;
  rates.reserve(kSlices);
  for (const int64_t served : measurement.served)
    rates.push_back({std::ssize(rates) * length, length,
                     static_cast<double>(served) / ToSeconds(length)});
  return ChangesIn(rates, Figure::kThroughput, measurement.started_at,
                   measurement.peak_in_flight);
}

}  // namespace p11bench
