// Checks a sustained row against itself. docs/methods.md has the rule.

#ifndef P11BENCH_SRC_JUDGE_STEADINESS_H_
#define P11BENCH_SRC_JUDGE_STEADINESS_H_

#include <optional>
#include <vector>

#include "src/model/record.h"

namespace p11bench {

// How a load showed that its figures would not hold.
struct Unsteady {
  enum class Sign { kHiddenWait, kSlowsForGood, kBacklogMoves, kFallsBehind };

  Sign sign;
  // For a hidden wait, the mean latency in seconds. Otherwise throughputs.
  double expected = 0, found = 0;
  double first_backlog = 0, last_backlog = 0;
};

// Sets `steadiness`, and says why if it is not steady.
std::optional<Unsteady> CheckSteadiness(const Load& load,
                                        const Observation& total,
                                        Details& details);

// What a closed loop's users did with their time, in seconds.
struct UserTime {
  // By Little's law, a steady loop leaves none.
  double Unaccounted() const {
    return available - requests * (latency + pause);
  }

  double available = 0;  // Users times the window.
  double requests = 0;
  double latency = 0;  // The mean, as is `pause`: thinking and upkeep.
  double pause = 0;
  double longest = 0;
};

// True if unfinished requests hold waiting that the latencies do not show.
bool HidesWaiting(const UserTime& time,
                  const std::vector<Histogram::Bucket>& ages);

}  // namespace p11bench

#endif  // P11BENCH_SRC_JUDGE_STEADINESS_H_
