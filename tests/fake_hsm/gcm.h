// AES-GCM with each vendor's way of passing the IV.

#ifndef P11BENCH_TESTS_FAKE_HSM_GCM_H_
#define P11BENCH_TESTS_FAKE_HSM_GCM_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/sessions.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {

CK_RV MakeGcm(const CK_MECHANISM& mechanism, GcmIv style, Direction direction,
              Key key, Transform& transform);

// For an encryption that goes to SoftHSM as it is.
void LogCallersIv(const CK_MECHANISM& mechanism);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_GCM_H_
