#ifndef P11BENCH_TESTS_FAKE_HSM_HANDLES_H_
#define P11BENCH_TESTS_FAKE_HSM_HANDLES_H_

#include "tests/fake_hsm/cryptoki.h"

namespace fake_hsm {

// SoftHSM never gives an object's handle out twice. The list that this returns
// gives a destroyed object's handle to the very next one.
const CK_FUNCTION_LIST* WithReusedHandles(const CK_FUNCTION_LIST* backend);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_HANDLES_H_
