// Tokens that do not keep a template, or do not read it back, as it was given.

#ifndef P11BENCH_TESTS_FAKE_HSM_TEMPLATES_H_
#define P11BENCH_TESTS_FAKE_HSM_TEMPLATES_H_

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/sessions.h"

namespace fake_hsm {

enum class KeyKind { kSecret, kDerived, kPublic, kPublicHalf, kPrivateHalf };

// Checks a new key's template, and makes of it what the token would store. It
// stays valid until this thread's next template of the same kind.
CK_RV ApplyTemplateRules(const Session& session, KeyKind kind,
                         Template& attributes);

CK_RV GetAttributeValue(Session& session, CK_OBJECT_HANDLE object,
                        CK_ATTRIBUTE* attributes, CK_ULONG size);
CK_RV SetAttributeValue(Session& session, CK_OBJECT_HANDLE object,
                        CK_ATTRIBUTE* attributes, CK_ULONG size);
CK_RV FindObjectsInit(Session& session, CK_ATTRIBUTE* attributes,
                      CK_ULONG size);
CK_RV FindObjects(Session& session, CK_OBJECT_HANDLE* found, CK_ULONG room,
                  CK_ULONG* size);

// Leaves a new object with no label or ID. As in SoftHSM, only other processes
// then find it.
void LeaveHalfMade(Key key);
void ForgetHalfMade();

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_TEMPLATES_H_
