// Open sessions, their limit, and the operation that each has begun.

#ifndef P11BENCH_TESTS_FAKE_HSM_SESSIONS_H_
#define P11BENCH_TESTS_FAKE_HSM_SESSIONS_H_

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "tests/fake_hsm/cryptoki.h"

namespace fake_hsm {

// Work that the fake does in SoftHSM's stead. For a verification, `output`
// comes in holding the signature.
using Transform = std::function<CK_RV(ByteView input, Bytes& output)>;

// Named by the key attribute that allows it; a digest has no key.
enum class Use : CK_ATTRIBUTE_TYPE {
  kEncrypt = CKA_ENCRYPT,
  kDecrypt = CKA_DECRYPT,
  kSign = CKA_SIGN,
  kVerify = CKA_VERIFY,
  kWrap = CKA_WRAP,
  kUnwrap = CKA_UNWRAP,
  kDigest = 0,
};

struct Operation {
  Use use;
  CK_MECHANISM_TYPE mechanism;
  CK_OBJECT_HANDLE key;
  // Empty if the operation is active in SoftHSM.
  Transform transform;
  // The parts so far, which `transform` gets at the final call.
  Bytes parts;
};

struct Session {
  CK_SESSION_HANDLE handle = CK_INVALID_HANDLE;
  CK_SLOT_ID slot = 0;
  int64_t cable = 0;  // That counter, when it was opened.
  // Held for the whole of a call.
  std::mutex in_use;
  std::optional<Operation> operation;
};

// Null if there is no such session.
std::shared_ptr<Session> FindSession(CK_SESSION_HANDLE handle);

CK_RV OpenSession(CK_SLOT_ID slot, CK_FLAGS flags, void* application,
                  CK_NOTIFY notify, CK_SESSION_HANDLE* handle);
CK_RV CloseSession(Session& session);
CK_RV CloseAllSessions(CK_SLOT_ID slot);
CK_RV Finalize(void* reserved);

}  // namespace fake_hsm

#endif  // P11BENCH_TESTS_FAKE_HSM_SESSIONS_H_
