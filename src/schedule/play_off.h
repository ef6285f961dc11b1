// Finds the load at which a source peaks. A sweep's rows were measured at
// different moments, so its highest may only be its luckiest.

#ifndef P11BENCH_SRC_SCHEDULE_PLAY_OFF_H_
#define P11BENCH_SRC_SCHEDULE_PLAY_OFF_H_

#include <random>
#include <vector>

#include "absl/status/statusor.h"
#include "src/judge/ratios.h"
#include "src/schedule/turns.h"

namespace p11bench {

// The rows that may be the peak and are quick enough for `peak_run` to repeat,
// lightest first. Empty if the peak is clearly among the others.
std::vector<Point> Contenders(std::vector<Point> sweep, const Trial& peak_run);

// Lets the contenders' loads take turns on the player, and gives the best
// level.
absl::StatusOr<double> PlayOff(const std::vector<Point>& contenders,
                               const Player& player, std::mt19937_64& random);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_PLAY_OFF_H_
