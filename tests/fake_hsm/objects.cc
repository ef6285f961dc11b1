#include "tests/fake_hsm/objects.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/key_times.h"
#include "tests/fake_hsm/login.h"
#include "tests/fake_hsm/post_quantum.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

// What a token object is known by once it has another handle.
struct Identity {
  bool operator==(const Identity&) const = default;

  std::optional<CK_OBJECT_CLASS> object_class;
  Bytes label;
  Bytes id;
};

struct LiveObjects {
  std::mutex mutex;
  // The session that made each session object.
  std::unordered_map<CK_OBJECT_HANDLE, CK_SESSION_HANDLE> owners;
  // By the handle last seen, which is CK_INVALID_HANDLE after C_Finalize.
  std::multimap<CK_OBJECT_HANDLE, Identity> on_token;
};

struct OtherClient {
  std::mutex mutex;
  std::deque<CK_OBJECT_HANDLE> keys;
};

// By live objects, and by those that are being made.
std::atomic<CK_ULONG> room_taken = 0;

OtherClient& Other() {
  static OtherClient& other = *new OtherClient;
  return other;
}

LiveObjects& Objects() {
  static LiveObjects& objects = *new LiveObjects;
  return objects;
}

bool IsOnToken(Key key) {
  return ReadAttribute<CK_BBOOL>(key, CKA_TOKEN) == kTrue;
}

Identity IdentityOf(Key key) {
  return {ReadAttribute<CK_OBJECT_CLASS>(key, CKA_CLASS),
          ReadBytes(key, CKA_LABEL), ReadBytes(key, CKA_ID)};
}

// Whether this process made the token object. A handle also ends at a logout
// and with the last session, so a record whose handle is dead takes this one.
bool Recognise(Key key) {
  const std::lock_guard lock(Objects().mutex);
  auto& records = Objects().on_token;
  if (records.contains(key.handle)) return true;
  if (records.empty()) return false;
  const Identity identity = IdentityOf(key);
  const auto found = std::ranges::find_if(records, [&](const auto& record) {
    return record.second == identity && !IsOnToken({key.session, record.first});
  });
  if (found == records.end()) return false;
  records.erase(found);
  records.emplace(key.handle, identity);
  return true;
}

template <typename Predicate>
void ForgetSessionObjects(Predicate is_gone) {
  const std::lock_guard lock(Objects().mutex);
  GiveRoomBack(std::erase_if(Objects().owners, [&](const auto& entry) {
    if (!is_gone(Key{entry.second, entry.first})) return false;
    Add(Counter::kLiveSessionObjects, -1);
    ForgetPostQuantumKey(entry.first);
    ForgetKeyTime(entry.first);
    return true;
  }));
}

}  // namespace

CK_RV TakeRoom(CK_ULONG objects) {
  const Settings& settings = GetSettings();
  CK_ULONG taken = room_taken;
  do {
    if (objects > settings.max_objects - taken) {
      Add(Counter::kRefusedForRoom);
      return settings.vendor_codes ? kLunaStorageFull : CKR_DEVICE_MEMORY;
    }
  } while (!room_taken.compare_exchange_weak(taken, taken + objects));
  return CKR_OK;
}

void GiveRoomBack(CK_ULONG objects) { room_taken -= objects; }

CK_ULONG RoomLeft() { return GetSettings().max_objects - room_taken; }

void RecordNewObject(Key key) {
  const bool on_token = IsOnToken(key);
  Identity identity = on_token ? IdentityOf(key) : Identity();
  Add(Counter::kObjectsMade);
  Add(on_token ? Counter::kLiveTokenObjects : Counter::kLiveSessionObjects);
  LiveObjects& objects = Objects();
  const std::lock_guard lock(objects.mutex);
  if (on_token) {
    objects.on_token.emplace(key.handle, std::move(identity));
  } else {
    objects.owners[key.handle] = key.session;
  }
  RaiseTo(Counter::kPeakObjects, static_cast<int64_t>(objects.owners.size() +
                                                      objects.on_token.size()));
}

void RecordChange(Key key) {
  const std::lock_guard lock(Objects().mutex);
  const auto found = Objects().on_token.find(key.handle);
  if (found != Objects().on_token.end()) found->second = IdentityOf(key);
}

void ForgetObjectsOf(CK_SESSION_HANDLE session) {
  ForgetSessionObjects([session](Key key) { return key.session == session; });
}

void ForgetObjectsLostAtLogout() {
  ForgetSessionObjects(
      [](Key key) { return !ReadAttribute<CK_BBOOL>(key, CKA_TOKEN); });
}

void ForgetObjectHandles() {
  const std::scoped_lock lock(Objects().mutex, Other().mutex);
  for (auto& [handle, identity] : std::exchange(Objects().on_token, {})) {
    ForgetPostQuantumKey(handle);
    Objects().on_token.emplace(CK_INVALID_HANDLE, std::move(identity));
  }
  Other().keys.clear();
}

bool IsForeign(Key key) {
  return IsOnToken(key) && !Recognise(key) &&
         std::ranges::count(ReadBytes(key, CKA_LABEL), '-') !=
             4;  // As in a run's mark.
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
  const std::lock_guard lock(Other().mutex);
  auto& theirs = Other().keys;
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
  if (on_token) CountIfForeign(key);
  ForgetPostQuantumKey(key.handle);
  ForgetKeyTime(key.handle);
  LiveObjects& objects = Objects();
  std::unique_lock lock(objects.mutex);
  auto owner = objects.owners.extract(key.handle);
  decltype(objects.on_token)::node_type record;
  if (on_token) record = objects.on_token.extract(key.handle);
  lock.unlock();
  const CK_RV code = Backend().C_DestroyObject(key.session, key.handle);
  if (code != CKR_OK) {
    lock.lock();
    objects.owners.insert(std::move(owner));
    objects.on_token.insert(std::move(record));
    return code;
  }
  if (owner || record) GiveRoomBack(1);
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
