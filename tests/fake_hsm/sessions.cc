#include "tests/fake_hsm/sessions.h"

#include <unordered_map>

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/key_times.h"
#include "tests/fake_hsm/objects.h"
#include "tests/fake_hsm/operations.h"
#include "tests/fake_hsm/settings.h"
#include "tests/fake_hsm/templates.h"

namespace fake_hsm {
namespace {

struct OpenSessions {
  std::mutex mutex;
  std::unordered_map<CK_SESSION_HANDLE, std::shared_ptr<Session>> by_handle;
};

OpenSessions& Sessions() {
  static OpenSessions& sessions = *new OpenSessions;
  return sessions;
}

// Forgets the sessions of one slot, or of all.
void ForgetSessions(std::optional<CK_SLOT_ID> slot) {
  const std::lock_guard lock(Sessions().mutex);
  std::erase_if(Sessions().by_handle, [slot](const auto& entry) {
    if (slot && entry.second->slot != slot) return false;
    ForgetObjectsOf(entry.second->handle);
    Add(Counter::kOpenSessions, -1);
    return true;
  });
}

}  // namespace

std::shared_ptr<Session> FindSession(CK_SESSION_HANDLE handle) {
  const std::lock_guard lock(Sessions().mutex);
  const auto found = Sessions().by_handle.find(handle);
  return found == Sessions().by_handle.end() ? nullptr : found->second;
}

CK_RV OpenSession(CK_SLOT_ID slot, CK_FLAGS flags, void* application,
                  CK_NOTIFY notify, CK_SESSION_HANDLE* handle) {
  const Settings& settings = GetSettings();
  if (settings.rw_sessions_only && (flags & CKF_RW_SESSION) == 0)
    return CKR_FUNCTION_FAILED;
  const std::lock_guard lock(Sessions().mutex);
  auto& sessions = Sessions().by_handle;
  if (sessions.size() >= settings.max_sessions) return CKR_SESSION_COUNT;
  FAKE_HSM_RETURN_IF_ERROR(
      Backend().C_OpenSession(slot, flags, application, notify, handle));
  const CK_SESSION_HANDLE backends = *handle;
  if (settings.zero_session && !sessions.empty() && !sessions.contains(0))
    *handle = 0;
  const auto& session = sessions[*handle] = std::make_shared<Session>();
  session->handle = backends;
  session->slot = slot;
  session->cable = Read(Counter::kCable);
  Add(Counter::kOpenSessions);
  RaiseTo(Counter::kPeakSessions, static_cast<int64_t>(sessions.size()));
  return CKR_OK;
}

CK_RV CloseSession(Session& session) {
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_CloseSession(session.handle));
  ForgetObjectsOf(session.handle);
  Add(Counter::kOpenSessions, -1);
  const std::lock_guard lock(Sessions().mutex);
  std::erase_if(Sessions().by_handle, [&](const auto& entry) {
    return entry.second.get() == &session;
  });
  return CKR_OK;
}

CK_RV CloseAllSessions(CK_SLOT_ID slot) {
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_CloseAllSessions(slot));
  ForgetSessions(slot);
  return CKR_OK;
}

CK_RV Finalize(void* reserved) {
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_Finalize(reserved));
  ForgetSessions(std::nullopt);
  // SoftHSM numbers its handles afresh after the next C_Initialize.
  ForgetObjectHandles();
  ForgetHalfMade();
  ForgetFirstKeys();
  ForgetKeyTimes();
  return CKR_OK;
}

}  // namespace fake_hsm
