#include "tests/fake_hsm/objects.h"

#include <mutex>
#include <unordered_map>

#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/post_quantum.h"

namespace fake_hsm {
namespace {

struct LiveObjects {
  std::mutex mutex;
  // The session that made each; CK_INVALID_HANDLE for a token object.
  std::unordered_map<CK_OBJECT_HANDLE, CK_SESSION_HANDLE> owners;
};

LiveObjects& Objects() {
  static LiveObjects& objects = *new LiveObjects;
  return objects;
}

bool IsOnToken(Key key) {
  return ReadAttribute<CK_BBOOL>(key, CKA_TOKEN) == kTrue;
}

}  // namespace

void RecordNewObject(Key key) {
  const bool on_token = IsOnToken(key);
  Add(Counter::kObjectsMade);
  Add(on_token ? Counter::kLiveTokenObjects : Counter::kLiveSessionObjects);
  const std::lock_guard lock(Objects().mutex);
  Objects().owners[key.handle] = on_token ? CK_INVALID_HANDLE : key.session;
  RaiseTo(Counter::kPeakObjects, static_cast<int64_t>(Objects().owners.size()));
}

void ForgetObjectsOf(CK_SESSION_HANDLE session) {
  const std::lock_guard lock(Objects().mutex);
  std::erase_if(Objects().owners, [session](const auto& entry) {
    if (entry.second != session) return false;
    Add(Counter::kLiveSessionObjects, -1);
    ForgetPostQuantumKey(entry.first);
    return true;
  });
}

CK_RV DestroyObject(Session& session, CK_OBJECT_HANDLE object) {
  FAKE_HSM_RETURN_IF_ERROR(CheckRoleMayWrite());
  const bool on_token = IsOnToken({session.handle, object});
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_DestroyObject(session.handle, object));
  Add(on_token ? Counter::kLiveTokenObjects : Counter::kLiveSessionObjects, -1);
  ForgetPostQuantumKey(object);
  const std::lock_guard lock(Objects().mutex);
  Objects().owners.erase(object);
  return CKR_OK;
}

}  // namespace fake_hsm
