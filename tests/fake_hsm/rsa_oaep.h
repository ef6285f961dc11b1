// RSA-OAEP with any hash, over raw RSA, and the RSA-AES wrap built on it.

#ifndef P11BENCH_TESTS_FAKE_HSM_RSA_OAEP_H_
#define P11BENCH_TESTS_FAKE_HSM_RSA_OAEP_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

CK_RV MakeRsaOaep(const CK_MECHANISM& mechanism, Direction direction, Key key,
                  Transform& transform);
CK_RV MakeRsaAesWrap(const CK_MECHANISM& mechanism, Direction direction,
                     Key key, Transform& transform);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_RSA_OAEP_H_
