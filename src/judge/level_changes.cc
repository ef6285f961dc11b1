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

using Stretch = std::span<const Step>;

double ValueIn(const Step& slot, Figure figure) {
  return figure == Figure::kLatency ? slot.p50.value_or(0)
                                    : slot.ItemsPerSecond();
}

double RequestsIn(Stretch stretch) {
  double sum = 0;
  for (const Step& slot : stretch) sum += static_cast<double>(slot.requests);
  return sum;
}

// The value that `share` of the stretch lies below.
double QuantileOf(Stretch stretch, Figure figure, double share) {
  std::vector<double> values;
  for (const Step& slot : stretch) values.push_back(ValueIn(slot, figure));
  std::sort(values.begin(), values.end());
  return values[std::llround(share * static_cast<double>(values.size() - 1))];
}

// One slow slot must not set a latency's level.
double LevelOf(Stretch stretch, Figure figure) {
  if (figure == Figure::kLatency) return QuantileOf(stretch, figure, 0.5);
  Nanos length = 0;
  for (const Step& slot : stretch) length += slot.length;
  return RequestsIn(stretch) / ToSeconds(length);
}

// Cuts wherever the two sides differ most, down to pieces of `least` slots.
std::vector<Stretch> Cut(Stretch all, size_t least, const LevelQuery& query) {
  const Figure figure = query.figure;
  const auto scaled = [&](const Step& slot) {
    const double value = ValueIn(slot, figure);
    return figure == Figure::kLatency ? std::log1p(value) : value;
  };
  std::vector<Stretch> pieces = {all};
  for (size_t next = 0; next < pieces.size();) {
    const Stretch piece = pieces[next];
    const size_t least_left = next == 0 && query.first_may_be_brief ? 1 : least;
    if (piece.size() < least_left + least) {
      ++next;
      continue;
    }
    const auto size = static_cast<double>(piece.size());
    double mean = 0;
    for (const Step& slot : piece) mean += scaled(slot) / size;
    size_t best = least_left;
    double best_score = 0;
    double excess = 0;
    for (size_t left = 1; left <= piece.size() - least; ++left) {
      excess += scaled(piece[left - 1]) - mean;
      const double score =
          excess * excess / static_cast<double>(left * (piece.size() - left));
      if (left < least_left || score <= best_score) continue;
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
  // Each allows for chance, which a queue makes large for a latency.
  const double needed =
      figure == Figure::kLatency
          ? std::max(
                {bottom / 2, kLeastLatencyChange,
                 kLatencyLevelDeviations * top /
                     std::sqrt(std::min(RequestsIn(low), RequestsIn(high)))})
          : std::max(kThroughputChange * top,
                     (kLevelDeviations * std::sqrt((top + bottom) * seconds) +
                      static_cast<double>(in_step) + 1) /
                         seconds);
  // Most of the slots must have moved, or it is a spike.
  const double apart =
      QuantileOf(high, figure, 0.25) - QuantileOf(low, figure, 0.75);
  return std::min(top - bottom, 2 * apart) / needed;
}

}  // namespace

std::vector<LevelChange> LevelChangesOf(const TimeSlots& slots,
                                        const LevelQuery& query) {
  const Figure figure = query.figure;
  if (slots.empty()) return {};
  const auto count = std::ssize(slots);
  const auto lasting = std::max<int64_t>(
      {3, count / 100, std::min(count / 4, kLastingLevel / slots[0].length)});
  std::vector<Stretch> pieces = Cut(slots, lasting, query);
  // The most alike neighbours are joined, until all differ.
  const auto contrast_after = [&](size_t piece) {
    return Contrast(pieces[piece], pieces[piece + 1], figure, query.in_step);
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
    changes.push_back({query.started_at + at / kMicrosecond, at, figure,
                       LevelOf(pieces[piece - 1], figure),
                       LevelOf(pieces[piece], figure)});
  }
  return changes;
}

}  // namespace p11bench
