// PINs, roles and the lockout.

#ifndef P11BENCH_TESTS_FAKE_HSM_LOGIN_H_
#define P11BENCH_TESTS_FAKE_HSM_LOGIN_H_

#include "tests/fake_hsm/cryptoki.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

CK_RV Login(Session& session, CK_USER_TYPE role, CK_BYTE* pin,
            CK_ULONG pin_length);

CK_RV Logout(const Session& session);

// The token flags that tell of the PIN's state.
CK_FLAGS PinFlags();

// Fails for the Crypto User, who may use objects but not make or change them.
CK_RV CheckRoleMayWrite();

// With `login-expires`, the first call after so long a pause finds no login.
void ExpireLoginIfIdle(const Session& session);
void NoteActivity();

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_LOGIN_H_
