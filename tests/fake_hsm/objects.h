// Keeps count of the objects that the client made.

#ifndef P11BENCH_TESTS_FAKE_HSM_OBJECTS_H_
#define P11BENCH_TESTS_FAKE_HSM_OBJECTS_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

void RecordNewObject(Key key);
// Session objects end with the session that made them.
void ForgetObjectsOf(CK_SESSION_HANDLE session);

CK_RV DestroyObject(Session& session, CK_OBJECT_HANDLE object);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_OBJECTS_H_
