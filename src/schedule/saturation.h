// Chooses the loads that saturate a source with a task. Short steps of more and
// more users find the load that gets the most. That load is held until any
// burst credit is spent, and more steps then find the fewest users that come
// near it. Each choice follows from the rows so far, so a resumed run goes on
// where it stopped.

#ifndef P11BENCH_SRC_SCHEDULE_SATURATION_H_
#define P11BENCH_SRC_SCHEDULE_SATURATION_H_

#include <optional>

#include "src/judge/ladder.h"
#include "src/model/sweep.h"

namespace p11bench {

// The most that a saturation of `sweep` may send, and the length of its hold.
// Nothing if the sweep is to have none.
std::optional<Load> HeaviestFor(const Sweep& sweep, const Results& results);

// The next trial that it lacks.
std::optional<Trial> NextToSaturate(const Sweep& sweep, const Results& results);

// The load of `row` again, with the timing that it ended up with.
Load HeldLoadOf(const Record& row);

}  // namespace p11bench

#endif  // P11BENCH_SRC_SCHEDULE_SATURATION_H_
