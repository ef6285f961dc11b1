#include "tests/fake_hsm/login.h"

#include <atomic>
#include <string>

#include "tests/fake_hsm/backend.h"
#include "tests/fake_hsm/counts.h"
#include "tests/fake_hsm/objects.h"
#include "tests/fake_hsm/settings.h"

namespace fake_hsm {
namespace {

std::atomic<bool> logged_in_as_crypto_user = false;
std::atomic<Duration> last_activity = Duration();

Duration Now() { return std::chrono::steady_clock::now().time_since_epoch(); }

CK_RV LoginToBackend(const Session& session, CK_USER_TYPE role,
                     const CK_BYTE* pin, CK_ULONG pin_length) {
  const Settings& settings = GetSettings();
  const bool from_pin_pad =
      pin == nullptr &&
      (settings.pin_flags & CKF_PROTECTED_AUTHENTICATION_PATH) != 0;
  std::string backend_pin = settings.backend_pin;
  if (!from_pin_pad && !settings.ignore_pin) {
    if (pin == nullptr) return CKR_ARGUMENTS_BAD;
    backend_pin.assign(pin, pin + pin_length);
    if (settings.pin_has_user) {
      const size_t colon = backend_pin.find(':');
      if (colon == std::string::npos) return CKR_PIN_INCORRECT;
      backend_pin.erase(0, colon + 1);
    }
  }
  return Backend().C_Login(session.handle, role,
                           reinterpret_cast<CK_BYTE*>(backend_pin.data()),
                           backend_pin.size());
}

}  // namespace

CK_RV Login(Session& session, CK_USER_TYPE role, CK_BYTE* pin,
            CK_ULONG pin_length) {
  const Settings& settings = GetSettings();
  if ((PinFlags() & CKF_USER_PIN_LOCKED) != 0) {
    Add(Counter::kLoginsBad);
    return settings.vendor_codes ? kLunaUserLockedOut : CKR_PIN_LOCKED;
  }
  const bool crypto_user = settings.crypto_user && role == kLunaCryptoUser;
  const CK_RV code =
      LoginToBackend(session, crypto_user ? CKU_USER : role, pin, pin_length);
  if (code == CKR_PIN_INCORRECT) {
    Add(Counter::kLoginsBad);
    Add(Counter::kPinFailures);
  } else if (code == CKR_OK) {
    Add(Counter::kLoginsGood);
    Reset(Counter::kPinFailures);
    if (role != CKU_CONTEXT_SPECIFIC) logged_in_as_crypto_user = crypto_user;
  }
  return code;
}

CK_RV Logout(const Session& session) {
  FAKE_HSM_RETURN_IF_ERROR(Backend().C_Logout(session.handle));
  ForgetObjectsLostAtLogout();
  return CKR_OK;
}

void ExpireLoginIfIdle(const Session& session) {
  const Duration limit = GetSettings().login_expires;
  if (limit == Duration()) return;
  const Duration before = last_activity.exchange(Now());
  if (before != Duration() && Now() - before > limit &&
      Logout(session) == CKR_OK)
    Add(Counter::kLoginsExpired);
}

void NoteActivity() {
  if (GetSettings().login_expires != Duration()) last_activity = Now();
}

CK_FLAGS PinFlags() {
  const Settings& settings = GetSettings();
  const auto failures = static_cast<CK_ULONG>(Read(Counter::kPinFailures));
  CK_FLAGS flags = settings.pin_flags;
  if (failures > 0) flags |= CKF_USER_PIN_COUNT_LOW;
  if (failures + 1 == settings.lockout) flags |= CKF_USER_PIN_FINAL_TRY;
  if (failures >= settings.lockout) flags |= CKF_USER_PIN_LOCKED;
  return flags;
}

CK_RV CheckRoleMayWrite() {
  return logged_in_as_crypto_user ? kLunaUserNotAuthorized : CKR_OK;
}

}  // namespace fake_hsm
