// How long calls take: delay, engines, freezes and the rendezvous.

#ifndef P11BENCH_TESTS_FAKE_HSM_TIMING_H_
#define P11BENCH_TESTS_FAKE_HSM_TIMING_H_

#include <chrono>
#include <optional>

#include "tests/fake_hsm/names.h"

namespace fake_hsm {

using Time = std::chrono::steady_clock::time_point;

// Blocks while the rendezvous holds calls of this function.
void AwaitRendezvous(Function function);

// Books a call that arrives now and says when it ends, unless it takes no time.
// The schedule is pure arithmetic, so neither SoftHSM's own time nor a late
// wake-up delays the calls queued behind it.
std::optional<Time> BookCall(Function function);

void SleepUntil(Time time);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_TIMING_H_
