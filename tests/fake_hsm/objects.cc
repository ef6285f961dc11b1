#include "tests/fake_hsm/objects.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/post_quantum.h"
#include "tests/fake_hsm/settings.h"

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

bool IsForeign(Key key) {
  {
    const std::lock_guard lock(Objects().mutex);
    if (Objects().owners.contains(key.handle)) return false;
  }
  const Bytes label = ReadBytes(key, CKA_LABEL);
  return IsOnToken(key) &&
         std::ranges::count(label, '-') != 4;  // As in a run's mark.
}

void CountIfForeign(Key key) {
  if (IsForeign(key)) Add(Counter::kForeignTouched);
}

CK_RV WithOwnCodeForGone(CK_RV code) {
  return code == CKR_OBJECT_HANDLE_INVALID && GetSettings().pair_is_one_object
             ? CKR_KEY_HANDLE_INVALID
             : code;
}

namespace {

// It makes a key, and deletes its oldest once it has a few.
void LetOtherClientWork(const Session& session) {
  static constexpr char kLabel[] = "theirs";
  static constexpr CK_OBJECT_CLASS kClass = CKO_SECRET_KEY;
  static constexpr CK_KEY_TYPE kType = CKK_AES;
  static auto& mutex = *new std::mutex;
  static auto& theirs = *new std::deque<CK_OBJECT_HANDLE>;
  const std::lock_guard lock(mutex);
  const Bytes id = RandomBytes(8);
  // First, so that it gets the handle that has just been freed.
  if (ImportSecret(session.handle,
                   {Attribute(CKA_CLASS, kClass),
                    Attribute(CKA_KEY_TYPE, kType),
                    Attribute(CKA_TOKEN, kTrue),
                    Attribute(CKA_PRIVATE, kFalse),
                    {CKA_LABEL, const_cast<char*>(kLabel), sizeof(kLabel) - 1},
                    {CKA_ID, const_cast<CK_BYTE*>(id.data()), id.size()}},
                   RandomBytes(16), &theirs.emplace_back()) != CKR_OK)
    theirs.pop_back();
  if (theirs.size() <= 2) return;
  Backend().C_DestroyObject(session.handle, theirs.front());
  theirs.pop_front();
}

CK_RV DestroyOne(Key key) {
  const bool on_token = IsOnToken(key);
  // Before its handle can go to another object.
  CountIfForeign(key);
  ForgetPostQuantumKey(key.handle);
  {
    const std::lock_guard lock(Objects().mutex);
    Objects().owners.erase(key.handle);
  }
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_DestroyObject(key.session, key.handle));
  Add(on_token ? Counter::kLiveTokenObjects : Counter::kLiveSessionObjects, -1);
  return CKR_OK;
}

}  // namespace

CK_RV DestroyObject(Session& session, CK_OBJECT_HANDLE object) {
  static constexpr CK_OBJECT_CLASS kPublic = CKO_PUBLIC_KEY;
  FAKE_HSM_RETURN_IF_ERROR(CheckRoleMayWrite());
  const Key key{session.handle, object};
  std::vector<CK_OBJECT_HANDLE> doomed = {object};
  if (GetSettings().pair_is_one_object &&
      ReadAttribute<CK_OBJECT_CLASS>(key, CKA_CLASS) == CKO_PRIVATE_KEY) {
    Bytes id = ReadBytes(key, CKA_ID);
    for (const CK_OBJECT_HANDLE half : FindAll(
             session.handle,
             {Attribute(CKA_CLASS, kPublic), {CKA_ID, id.data(), id.size()}}))
      doomed.push_back(half);
  }
  for (const CK_OBJECT_HANDLE each : doomed)
    FAKE_HSM_RETURN_IF_ERROR(
        WithOwnCodeForGone(DestroyOne({session.handle, each})));
  if (GetSettings().other_client) LetOtherClientWork(session);
  return CKR_OK;
}

}  // namespace fake_hsm
