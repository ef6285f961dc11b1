// What the fake was asked, kept where tests can read it even after a crash.

#ifndef P11BENCH_TESTS_FAKE_HSM_COUNTS_H_
#define P11BENCH_TESTS_FAKE_HSM_COUNTS_H_

#include <cstdint>

#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/names.h"

namespace fake_hsm {

enum class Counter {
  kLoginsGood,
  kLoginsBad,
  kPinFailures,
  kPeakInside,
  kPeakSessions,
  kSessionClashes,
  kObjectsMade,
  kLiveSessionObjects,
  kLiveTokenObjects,
  kPeakObjects,
  kLengthQueries,
  kFaultsFired,
  kRendezvousMet,
  kRendezvousMissed,
  kForeignTouched,
  kOpenSessions,
  kLoginsExpired,
  kLargestUpdate,
  kRefusedForRoom,
  kDistinctKeysUsed,
  kBusiestKeyUses,
  // A test sets these four.
  kCable,
  kFrozen,
  kSlowedUs,
  kDeadMember,
};

void CountCall(Function function);
void Add(Counter counter, int64_t amount = 1);
void RaiseTo(Counter counter, int64_t level);
void Reset(Counter counter);
int64_t Read(Counter counter);

// Counts one use of the key, if the settings ask for that.
void CountKeyUse(CK_OBJECT_HANDLE key);

// Appends the IV of a GCM encryption to the log, if the settings ask for one.
void LogGcmIv(ByteView iv);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_COUNTS_H_
