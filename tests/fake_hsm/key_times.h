// How long a simulated device takes with each kind of key.

#ifndef P11BENCH_TESTS_FAKE_HSM_KEY_TIMES_H_
#define P11BENCH_TESTS_FAKE_HSM_KEY_TIMES_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {

// Only a handle's first use asks SoftHSM what the key is.
Duration TimeWithKey(Key key);
// Making a pair takes as long as one use of its private key.
Duration TimeToMakePair(const Template& public_template);

// For when handles may go to other keys.
void ForgetKeyTime(CK_OBJECT_HANDLE key);
void ForgetKeyTimes();

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_KEY_TIMES_H_
