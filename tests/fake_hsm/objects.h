// Keeps count of the objects that the client made, and of those that it did
// not.

#ifndef P11BENCH_TESTS_FAKE_HSM_OBJECTS_H_
#define P11BENCH_TESTS_FAKE_HSM_OBJECTS_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

// Room is taken before objects are made, so that threads cannot overfill the
// token together. It must be given back if they are not made.
CK_RV TakeRoom(CK_ULONG objects);
void GiveRoomBack(CK_ULONG objects);
CK_ULONG RoomLeft();

void RecordNewObject(Key key);
// The object's label or ID may have changed.
void RecordChange(Key key);
// Session objects end with the session that made them.
void ForgetObjectsOf(CK_SESSION_HANDLE session);
// Private session objects end with the login.
void ForgetObjectsLostAtLogout();
// Token objects stay on record, to be recognised under their next handles.
void ForgetObjectHandles();

// True for an object that no p11bench made.
bool IsForeign(Key key);
void CountIfForeign(Key key);

// The code of a call about an object, as this token would put it.
CK_RV WithOwnCodeForGone(CK_RV code);

CK_RV DestroyObject(Session& session, CK_OBJECT_HANDLE object);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_OBJECTS_H_
