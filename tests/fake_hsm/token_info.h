// What the fake says about its library, slots and tokens.

#ifndef P11BENCH_TESTS_FAKE_HSM_TOKEN_INFO_H_
#define P11BENCH_TESTS_FAKE_HSM_TOKEN_INFO_H_

#include "tests/fake_hsm/cryptoki.h"

namespace fake_hsm {

CK_RV GetInfo(CK_INFO* info);
CK_RV GetSlotInfo(CK_SLOT_ID slot, CK_SLOT_INFO* info);
CK_RV GetTokenInfo(CK_SLOT_ID slot, CK_TOKEN_INFO* info);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_TOKEN_INFO_H_
