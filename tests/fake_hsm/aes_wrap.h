// The three AES key wraps, exact at every length, which SoftHSM's are not.

#ifndef P11BENCH_TESTS_FAKE_HSM_AES_WRAP_H_
#define P11BENCH_TESTS_FAKE_HSM_AES_WRAP_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

// kPkcs7 is PKCS#7 padding followed by RFC 3394.
enum class AesWrap { kRfc3394, kRfc5649, kPkcs7 };

Transform MakeAesWrap(AesWrap wrap, Direction direction, Key key);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_AES_WRAP_H_
