// Which mechanisms the fake lists and accepts, and who computes each.

#ifndef P11BENCH_TESTS_FAKE_HSM_MECHANISMS_H_
#define P11BENCH_TESTS_FAKE_HSM_MECHANISMS_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

CK_RV GetMechanismList(CK_SLOT_ID slot, CK_MECHANISM_TYPE* list,
                       CK_ULONG* size);
CK_RV GetMechanismInfo(CK_SLOT_ID slot, CK_MECHANISM_TYPE mechanism,
                       CK_MECHANISM_INFO* info);

// Fails if the settings take the mechanism away or refuse it.
CK_RV CheckMechanism(const CK_MECHANISM* mechanism);

// Checks the mechanism for this use, and sets `transform` if the fake computes
// it. Otherwise the call is SoftHSM's.
CK_RV ChooseTransform(const CK_MECHANISM* mechanism, Use use, Key key,
                      Transform& transform);

// Whether this is one of Luna's two, and switched on.
bool IsFipsRsaKeyGeneration(CK_MECHANISM_TYPE mechanism);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_MECHANISMS_H_
