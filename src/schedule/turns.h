// Lets sources take turns at one case, so that the machine's drift falls on all
// of them. It reads no clock.

#ifndef P11BENCH_SRC_SCHEDULE_TURNS_H_
#define P11BENCH_SRC_SCHEDULE_TURNS_H_

#include <functional>
#include <random>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "src/model/sweep.h"
#include "src/schedule/records.h"
#include "src/schedule/turn_log.h"

namespace p11bench {

// A source that is ready for its trial.
struct Player {
  bool is_in() const { return status.ok() && !runs_unbroken; }

  Trial trial;
  // Runs a load. One that does not `count` is in none of the row's figures.
  std::function<absl::StatusOr<CombinedObservation>(const Load&, bool counts)>
      take_turn;
  bool has_many_runners = false;
  bool shares_token = false;  // With another player.

  absl::Status status{};
  TurnLog log{};
  // Turns do not suit it, so it needs one window of its own.
  bool runs_unbroken = false;
  std::string distortion{};  // Set if its turns showed that.
};

// True if the others' turns must end too: the run is interrupted or suspended.
inline bool EndsAllTurns(const absl::Status& status) {
  return absl::IsCancelled(status) || absl::IsFailedPrecondition(status);
}

// Shorter turns would be all beginning. Several runners start further apart.
constexpr Nanos ShortestTurn(bool has_many_runners) {
  return (has_many_runners ? 40 : 3) * kMillisecond;
}

// The most time that a trial's turns may take to be precise, and to be enough
// for an interval.
Nanos TimeForPrecision(const Trial& trial);
Nanos TimeForInterval(const Trial& trial);
// The same for a device to show its rare slow answers, where the time of one
// request is all that is asked.
Nanos TimeForMean(const Trial& trial);

// The untimed start of a turn of bursts that each take `cycle`.
Nanos WarmupOfTurn(const Load& bursts, Nanos cycle);

// One turn of `length` for a load whose bursts, or whose users' requests, each
// take `cycle`. Turns are numbered so that users' windows meet every phase.
Load TurnOf(Load load, Nanos length, Nanos cycle, int number);

// How long a window a turn of users needs.
Nanos UsersTurnLength(Nanos cycle, Nanos duration);

// The first player is the baseline.
void TakeTurns(std::span<Player> players, std::mt19937_64& random);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_TURNS_H_
