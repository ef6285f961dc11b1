// How long calls take: the device's schedule, and what holds calls beyond it.

#ifndef P11BENCH_TESTS_FAKE_HSM_TIMING_H_
#define P11BENCH_TESTS_FAKE_HSM_TIMING_H_

#include <optional>

#include "tests/fake_hsm/names.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {

// These two block while the rendezvous holds calls of this function, and while
// `frozen` is set. They return false if the call went straight through.
bool AwaitRendezvous(Function function);
bool AwaitThaw();

// The member of an HA pair that a working call goes to.
enum class Member { kAlive, kSilent, kFailing };
Member ChooseMember();
void AwaitDeadMember();

// Books a call and says when it ends, unless it takes no time. The schedule is
// pure arithmetic, so neither SoftHSM's own time nor a late wake-up delays the
// calls queued behind it.
std::optional<Time> BookCall(Function function, Duration delay, Time arrival);

void SleepUntil(Time time);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_TIMING_H_
