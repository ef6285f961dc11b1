#include "src/schedule/play_off.h"

#include <algorithm>
#include <iterator>

#include "src/base/status_macros.h"
#include "src/judge/thresholds.h"

namespace p11bench {
namespace {

double LevelOf(const Point& point) { return point.front()->id.load.level(); }

Nanos CycleOf(const Point& point) {
  return static_cast<Nanos>(LevelOf(point) / ThroughputOf(point) * kSecond);
}

Nanos TurnLength(const Point& point, const Load& load, bool has_many_runners) {
  return std::max(ShortestTurn(has_many_runners),
                  load.kind == LoadKind::kBurst
                      ? CycleOf(point)
                      : UsersTurnLength(CycleOf(point), load.duration));
}

bool FillsCores(const Point& point) {
  const Details& details = point.front()->details;
  return details.computes_on_client && details.cpu_utilization >= 0.78;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty()
             ? 0
             : (values[(values.size() - 1) / 2] + values[values.size() / 2]) /
                   2;
}

double MedianThroughput(std::span<const Point> points) {
  std::vector<double> throughputs;
  std::ranges::transform(points, std::back_inserter(throughputs),
                         &ThroughputOf);
  return Median(throughputs);
}

double BestThroughput(std::span<const Point> points) {
  double best = 0;
  for (const Point& point : points) best = std::max(best, ThroughputOf(point));
  return best;
}

}  // namespace

std::vector<Point> Contenders(std::vector<Point> sweep, const Trial& peak_run) {
  const Load& load = peak_run.id.load;
  // This machine's speed wanders far more than a device's.
  const bool wanders = sweep.front().front()->details.computes_on_client;
  const double least = (wanders ? 0.6 : 0.9) * BestThroughput(sweep);
  std::ranges::sort(sweep, {}, &LevelOf);
  // Once the cores are full, a heavier load can look much better only by luck.
  const auto full = std::ranges::find_if(sweep, &FillsCores);
  const double full_level = full == sweep.end() ? kMaxRate : LevelOf(*full);
  std::erase_if(sweep, [&](const Point& point) {
    return ThroughputOf(point) < least && LevelOf(point) != full_level;
  });
  const std::span<const Point> all = sweep;
  size_t count = 0;
  for (Nanos round = 0; count < all.size(); ++count) {
    const Nanos turn = TurnLength(all[count], load, false);
    round += turn;
    // Past a cheap round, only while the heavier loads look better.
    if (kFewestTurns * turn > TimeForInterval(peak_run) ||
        (round > load.duration / 3 &&
         MedianThroughput(all.subspan(count)) <=
             1.02 * BestThroughput(all.first(count))))
      break;
  }
  if ((count == 0 || LevelOf(all[count - 1]) < full_level) &&
      MedianThroughput(all.subspan(count)) >
          (wanders ? 1.25 : 1.02) * BestThroughput(all.first(count)))
    return {};
  sweep.resize(count);
  return sweep;
}

absl::StatusOr<double> PlayOff(const std::vector<Point>& contenders,
                               const Player& player, std::mt19937_64& random) {
  struct Score {
    const Point* point = nullptr;
    std::vector<double> shares{};  // Of each round's best.
    double rate = 0;
  };
  std::vector<Score> scores;
  scores.reserve(contenders.size());
  for (const Point& point : contenders) scores.push_back({&point});
  for (int round = 0; round < kFewestTurns && scores.size() > 1; ++round) {
    std::ranges::shuffle(scores, random);
    for (Score& score : scores) {
      const Load load = player.trial.id.load.AtLevel(LevelOf(*score.point));
      ASSIGN_OR_RETURN(
          const CombinedObservation turn,
          player.take_turn(
              TurnOf(load,
                     TurnLength(*score.point, load, player.has_many_runners),
                     CycleOf(*score.point), round),
              /*counts=*/false));
      score.rate = turn.total.measurement.ItemsPerSecond();
    }
    const double best = std::ranges::max(scores, {}, &Score::rate).rate;
    for (Score& score : scores)
      score.shares.push_back(best > 0 ? score.rate / best : 1);
    if (round == 0) continue;
    std::erase_if(scores, [](const Score& score) {
      return std::ranges::max(score.shares) < 0.85;
    });
  }
  // Of equals the lightest, whose short turns give the narrowest interval.
  double best = 0;
  for (const Score& score : scores) best = std::max(best, Median(score.shares));
  double level = kMaxConcurrency;
  for (const Score& score : scores) {
    if (Median(score.shares) >= 0.98 * best)
      level = std::min(level, LevelOf(*score.point));
  }
  return level;
}

}  // namespace p11bench
