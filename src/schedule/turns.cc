#include "src/schedule/turns.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "src/judge/ratios.h"
#include "src/judge/thresholds.h"
#include "src/schedule/precision.h"
#include "src/stats/intervals.h"

namespace p11bench {
namespace {

// What the default run aims for where the summary needs it, and how many times
// its duration it may spend on that.
constexpr double kUsualPrecision = 0.03;
constexpr int kMostDurations = 3;

class Rounds {
 public:
  Rounds(std::span<Player> players, std::mt19937_64& random)
      : trial_(players.front().trial), load_(trial_.id.load), random_(random) {
    for (Player& player : players) {
      seats_.push_back({&player});
      shortest_ = std::max(shortest_, ShortestTurn(player.has_many_runners));
    }
  }

  void Play() {
    LeaveIfAlone();
    if (load_.kind == LoadKind::kBurst) {
      StartBursts();
    } else {
      StartUsers();
    }
    while (!stopped_ && PlayRound()) {
    }
    for (const Seat& seat : seats_) {
      Player& player = *seat.player;
      if (stopped_) player.status.Update(reason_);
      if (!player.is_in()) continue;
      player.distortion = player.log.Distortion(load_);
      player.runs_unbroken = !player.distortion.empty();
    }
  }

 private:
  struct Seat {
    Player* player = nullptr;
    Nanos cycle = 0;    // A burst's time, or that between a user's requests.
    Nanos warmup = 0;   // That users need at the start of each turn.
    bool slow = false;  // Too slow for an interval, so it holds up nobody.
    bool has_cycle = false;  // Its parts come in a fixed order.
    int64_t bursts = 0;
    bool waits = false;  // For a device, and so may meet rare slow answers.
  };

  std::vector<Seat*> Shuffled() {
    std::vector<Seat*> order;
    for (Seat& seat : seats_) {
      if (seat.player->is_in()) order.push_back(&seat);
    }
    std::ranges::shuffle(order, random_);
    return order;
  }

  // Turns would tell nothing about a source with nobody to be compared with.
  void LeaveIfAlone() {
    if (Shuffled().size() > 1 || trial_.patience.precision > 0) return;
    for (const Seat& seat : seats_) seat.player->runs_unbroken = true;
  }

  std::optional<Observation> Take(Seat& seat, const Load& load, bool counts) {
    if (stopped_) return std::nullopt;
    Player& player = *seat.player;
    absl::StatusOr<CombinedObservation> turn = player.take_turn(load, counts);
    player.status = turn.status();
    if (EndsAllTurns(player.status)) {
      stopped_ = true;
      reason_ = player.status;
    }
    if (!turn.ok()) return std::nullopt;
    if (counts) player.log.Add(*turn, /*rested=*/last_ != &seat);
    last_ = &seat;
    seat.bursts += turn->total.measurement.bursts;
    seat.waits = !turn->total.computes_on_client;
    // Whoever was prepared first has the token's sessions.
    if (player.shares_token &&
        turn->total.worker_limit == WorkerLimit::kSessions) {
      for (const Seat& each : seats_)
        each.player->runs_unbroken |= each.player->shares_token;
    }
    return std::move(turn->total);
  }

  // A round that shows how long a burst takes. The first has the warm-up.
  void TimeBursts() {
    for (Seat* seat : Shuffled()) {
      Load load = seat->player->trial.id.load;
      load.duration = length_;
      load.iterations = std::min<int64_t>(1, load.iterations);
      if (rounds_ > 0) load.warmup = 0;
      const std::optional<Observation> turn =
          Take(*seat, load, /*counts=*/true);
      if (!turn) continue;
      const Measurement& measurement = turn->measurement;
      const Nanos cycle =
          measurement.window / std::max<int64_t>(1, measurement.bursts);
      seat->cycle = rounds_ > 0 ? std::min(seat->cycle, cycle) : cycle;
      seat->has_cycle = !measurement.parts.empty() && !trial_.id.task.is_mix();
      seat->slow = load_.iterations == 0 &&
                   kFewestTurns * std::max(seat->cycle, length_) >
                       TimeForInterval(trial_);
    }
    ++rounds_;
    planned_ += length_;
  }

  void StartBursts() {
    length_ = shortest_ > ShortestTurn(false)
                  ? std::min(shortest_, load_.duration)
                  : std::min(shortest_, load_.duration / (2 * kFewestTurns));
    TimeBursts();
    // One request cannot tell a slow device from one late answer.
    if (std::ranges::any_of(seats_, [&](const Seat& seat) {
          return seat.slow && seat.waits &&
                 seat.bursts * load_.concurrency == 1;
        }))
      TimeBursts();
    Nanos longest = 0;
    for (const Seat& seat : seats_) {
      if (!seat.slow) longest = std::max(longest, seat.cycle);
    }
    length_ = std::max(
        length_, std::min(longest, TimeForPrecision(trial_) / kFewestTurns));
    if (load_.iterations > 0)
      bursts_in_turn_ =
          std::max<int64_t>(1, std::min(shortest_ / std::max<Nanos>(1, longest),
                                        load_.iterations / (2 * kFewestTurns)));
  }

  // The warm-up shows how long a queue takes to fill, as it must in each turn.
  void StartUsers() {
    for (Seat* seat : Shuffled()) {
      Load rehearsal = seat->player->trial.id.load;
      rehearsal.warmup /= 2;
      rehearsal.duration = std::max(
          rehearsal.warmup, std::min(load_.duration / 10, 20 * kMillisecond));
      const std::optional<Observation> turn =
          Take(*seat, rehearsal, /*counts=*/false);
      if (!turn) continue;
      const Measurement& measurement = turn->measurement;
      const Histogram& latency = measurement.whole.latency;
      seat->cycle = static_cast<Nanos>(
          static_cast<double>(measurement.window) * rehearsal.level() /
          static_cast<double>(std::max<int64_t>(1, latency.count())));
      // A device's slow answers are its own, and a turn must have room for
      // them.
      seat->warmup = std::max(
          {seat->cycle * 5 / 4, kMillisecond,
           turn->computes_on_client
               ? 0
               : std::max(latency.max(), measurement.unfinished.max())});
      const Nanos needed =
          std::max({UsersTurnLength(seat->cycle, load_.duration),
                    4 * seat->warmup, shortest_});
      seat->player->runs_unbroken |=
          latency.count() < rehearsal.concurrency ||
          kFewestTurns * needed > TimeForInterval(trial_);
      if (seat->player->is_in()) length_ = std::max(length_, needed);
    }
    LeaveIfAlone();
    // So that whole turns make up the duration.
    if (length_ > 0 && length_ < load_.duration) {
      const int64_t turns = load_.duration / length_;
      length_ = (load_.duration + turns - 1) / turns;
    }
  }

  bool PlayRound() {
    const bool goes_on = GoesOn();
    bool played = false;
    planned_ += length_;
    for (Seat* seat : Shuffled()) {
      const Player& player = *seat->player;
      if (!player.is_in() ||
          (seat->slow ? player.log.time() >= load_.duration : !goes_on))
        continue;
      Load turn = TurnOf(player.trial.id.load, length_, seat->cycle, rounds_);
      // Warming up in each turn could skip the same part every time.
      if (seat->has_cycle) turn.warmup = 0;
      if (load_.kind == LoadKind::kUsers) {
        turn.warmup += seat->warmup - seat->cycle;
      } else if (load_.iterations > 0) {
        turn.iterations =
            std::min(bursts_in_turn_, load_.iterations - seat->bursts);
        if (turn.iterations <= 0) continue;
      } else {
        // Whole bursts overshoot, so the next turn is shorter.
        turn.duration = std::clamp<Nanos>(planned_ - player.log.time(),
                                          length_ / 2, length_);
      }
      played |= Take(*seat, turn, /*counts=*/true).has_value();
    }
    ++rounds_;
    return played;
  }

  bool GoesOn() {
    std::vector<const TurnLog*> logs;
    Nanos least = kNever;
    for (const Seat& seat : seats_) {
      if (!seat.player->is_in() || seat.slow) continue;
      logs.push_back(&seat.player->log);
      least = std::min(least, logs.back()->time());
    }
    if (logs.empty()) return false;
    if (load_.iterations > 0 || least < load_.duration) return true;
    // With nobody to be compared with, more turns would tell nothing.
    if (logs.size() < 2 && trial_.patience.precision == 0) return false;
    if (rounds_ < kFewestTurns) return true;
    for (const Seat& seat : seats_) {
      if (seat.player->is_in() && seat.waits && !seat.slow &&
          seat.bursts < kRequestsForMean &&
          seat.player->log.time() < TimeForMean(trial_))
        return true;
    }
    return least < TimeForPrecision(trial_) && !IsSettled(logs);
  }

  // An interval that is looked at often is sometimes narrow by luck. So it is
  // looked at seldom, and must be narrow, or out of reach, twice in a row.
  bool IsSettled(const std::vector<const TurnLog*>& logs) {
    if (rounds_ < next_look_) return false;
    next_look_ = rounds_ + std::max(2, rounds_ / 4);
    const double asked = trial_.patience.precision;
    // Each repetition need only bring its share.
    const double repetitions = asked > 0 ? trial_.repetitions : 1;
    const auto throughput = [&](const TurnLog* log) {
      Quotient quotient = log->Throughput();
      quotient.bias *= asked > 0 ? std::sqrt(repetitions) : 0;
      return quotient;
    };
    const Quotient baseline = throughput(logs.front());
    const double most = std::log1p(asked > 0 ? asked : kUsualPrecision) *
                        std::sqrt(repetitions);
    double widest = logs.size() > 1 ? 0 : LogHalfWidth(baseline);
    double least = logs.size() > 1 ? 0 : baseline.bias;
    for (size_t index = 1; index < logs.size(); ++index) {
      const Quotient own = throughput(logs[index]);
      widest = std::max(widest, LogHalfWidth(own, baseline));
      least = std::max(least, std::hypot(own.bias, baseline.bias));
    }
    const bool settled =
        widest <= most ||
        (asked > 0 && IsOutOfReach(widest, least, most,
                                   ToSeconds(TimeForPrecision(trial_)) /
                                       ToSeconds(logs.front()->time())));
    return std::exchange(was_settled_, settled) && settled;
  }

  const Trial& trial_;
  const Load& load_;
  std::mt19937_64& random_;
  std::vector<Seat> seats_;
  const Seat* last_ = nullptr;
  Nanos shortest_ = 0;
  Nanos length_ = 0;   // Of a turn.
  Nanos planned_ = 0;  // The time that each should have had.
  int64_t bursts_in_turn_ = 1;
  int rounds_ = 0;
  int next_look_ = 0;
  bool was_settled_ = false;
  bool stopped_ = false;
  absl::Status reason_;
};

}  // namespace

Nanos TimeForPrecision(const Trial& trial) {
  const Load& load = trial.id.load;
  const Patience& patience = trial.patience;
  if (patience.precision > 0)
    return std::max(load.duration, patience.max_duration / trial.repetitions);
  const bool in_summary = load.kind == LoadKind::kBurst
                              ? load.level() == patience.lightest_burst
                              : load.saturates;
  return load.duration *
         (patience.may_spend_more && in_summary ? kMostDurations : 1);
}

Nanos TimeForMean(const Trial& trial) {
  const Load& load = trial.id.load;
  const Patience& patience = trial.patience;
  return patience.may_spend_more && patience.may_run_on &&
                 patience.is_only_load && load.kind == LoadKind::kBurst &&
                 load.concurrency == 1
             ? 3 * kSecond
             : 0;
}

Nanos TimeForInterval(const Trial& trial) {
  const Load& load = trial.id.load;
  return std::max({TimeForPrecision(trial), TimeForMean(trial),
                   load.saturates || (trial.patience.may_spend_more &&
                                      load.kind == LoadKind::kBurst)
                       ? kMostDurations * load.duration
                       : 0});
}

// After a rest, cold caches slow the first request a little. Many threads take
// about half a millisecond longer over their first burst.
Nanos WarmupOfTurn(const Load& bursts, Nanos cycle) {
  if (cycle < kMillisecond) return std::min(bursts.warmup, 300 * kMicrosecond);
  return bursts.concurrency > 1 && cycle < 20 * kMillisecond
             ? std::min(bursts.warmup, kMillisecond)
             : 0;
}

Load TurnOf(Load load, Nanos length, Nanos cycle, int number) {
  load.duration = length;
  load.iterations = 0;
  if (load.kind == LoadKind::kUsers) {
    constexpr double kGoldenRatio = 0.6180339887498949;
    load.warmup = static_cast<Nanos>(static_cast<double>(cycle) *
                                     (1 + std::fmod(number * kGoldenRatio, 1)));
  } else {
    load.warmup = WarmupOfTurn(load, cycle);
  }
  return load;
}

Nanos UsersTurnLength(Nanos cycle, Nanos duration) {
  return std::max(20 * cycle,
                  std::min(20 * kMillisecond, duration / (2 * kFewestTurns)));
}

void TakeTurns(std::span<Player> players, std::mt19937_64& random) {
  Rounds(players, random).Play();
}

}  // namespace p11bench
