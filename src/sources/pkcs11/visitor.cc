#include "src/sources/pkcs11/visitor.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/sources/pkcs11/return_codes.h"

namespace p11bench::pkcs11 {
namespace {

constexpr char kLoginCall[] = "C_Login";
constexpr char kLoginKept[] =
    "the token keeps its login after a logout, so none can be timed";
constexpr char kFewTries[] =
    "the token reports its PIN locked or on its final try, so no login was "
    "tried";

}  // namespace

absl::Status Visitor::CheckMayLeave() const {
  return token_.accepted_pin_ || !token_.logged_in_
             ? absl::OkStatus()
             : Unsupported(
                   "only a PIN that the token has accepted is repeated, and "
                   "this login came from a PIN pad or from another client");
}

Outcome Visitor::Step(Outcome outcome, Stage next) {
  has_left_ = true;
  if (outcome.ok()) stage_ = next;
  return outcome;
}

// The PIN must go to no other token.
Outcome Visitor::FindToken() {
  Slot& slot = token_.slot_;
  std::array<CK_SLOT_ID, 1024> ids;
  CK_ULONG size = 0;
  // A module looks for tokens only when it is asked for their number.
  RETURN_IF_FAILED(
      MODULE_CALL(*slot.module, C_GetSlotList, CK_TRUE, nullptr, &size));
  size = ids.size();
  RETURN_IF_FAILED(
      MODULE_CALL(*slot.module, C_GetSlotList, CK_TRUE, ids.data(), &size));
  const std::span listed =
      std::span(ids).first(std::min<size_t>(size, ids.size()));
  if (const auto last = std::ranges::find(listed, slot.id);
      last != listed.end())
    std::iter_swap(listed.begin(), last);
  for (const CK_SLOT_ID id : listed) {
    CK_TOKEN_INFO info{};
    const Outcome read = MODULE_CALL(*slot.module, C_GetTokenInfo, id, &info);
    if (id == slot.id) RETURN_IF_FAILED(read);
    Slot found = slot;
    found.token_info = info;
    if (!read.ok() || found.Label() != slot.Label()) continue;
    // An HA group's serial follows its members.
    if (found.Uri() != slot.Uri() &&
        !(id == slot.id && *slot.Describe().high_availability))
      continue;
    slot.id = id;
    slot.token_info.flags = info.flags;
    return {};
  }
  return {"finding the token again", CKR_TOKEN_NOT_PRESENT};
}

Outcome Visitor::Initialize() {
  if (stage_ == kFinalized) {
    RETURN_IF_FAILED(Step(token_.slot_.module->Initialize(), kInitialized));
    has_token_ = false;
  }
  if (!has_token_) RETURN_IF_FAILED(FindToken());
  has_token_ = true;
  return {};
}

Outcome Visitor::Open() {
  if (stage_ != kInitialized) return {};
  CK_SESSION_HANDLE handle = CK_INVALID_HANDLE;
  token_.session().CountTrip();
  RETURN_IF_FAILED(Step(token_.OpenOnce(handle), kOpen));
  token_.session().Rebind(handle);
  return {};
}

Outcome Visitor::ReadPinFlags() {
  Slot& slot = token_.slot_;
  CK_TOKEN_INFO info{};
  RETURN_IF_FAILED(MODULE_CALL(*slot.module, C_GetTokenInfo, slot.id, &info));
  slot.token_info.flags = info.flags;
  return {};
}

Outcome Visitor::LogIn() {
  RETURN_IF_FAILED(failed_login_);
  if (stage_ != kOpen) return {};
  if (!has_login()) return Step({}, kLoggedIn);
  if ((token_.slot_.token_info.flags &
       (CKF_USER_PIN_LOCKED | CKF_USER_PIN_FINAL_TRY)) != 0)
    return {kFewTries, CKR_PIN_LOCKED};
  Session& session = token_.session();
  std::string& pin = *token_.accepted_pin_;
  const Outcome outcome =
      session.Work(kLoginCall, false, session.functions().C_Login, token_.role_,
                   reinterpret_cast<CK_BYTE*>(pin.data()), pin.size());
  if (outcome.code == CKR_USER_ALREADY_LOGGED_IN) {
    stage_ = kLoggedIn;
    return {kLoginKept, outcome.code};
  }
  // Whatever the code says, the try may have been counted.
  return failed_login_ = Step(outcome, kLoggedIn);
}

Outcome Visitor::LogOut() {
  if (stage_ != kLoggedIn) return {};
  if (!has_login()) return Step({}, kOpen);
  token_.session().CountTrip();
  return Step(SESSION_CALL(token_.session(), C_Logout), kOpen);
}

Outcome Visitor::Close() {
  if (stage_ < kOpen) return {};
  token_.session().CountTrip();
  return Step(SESSION_CALL(token_.session(), C_CloseSession), kInitialized);
}

Outcome Visitor::Finalize() {
  if (stage_ == kFinalized) return {};
  return Step(MODULE_CALL(*token_.slot_.module, C_Finalize, nullptr),
              kFinalized);
}

absl::Status Visitor::Return() {
  RETURN_IF_ERROR(WithRetries([&] {
    const Outcome initialized = Initialize();
    return Explain(initialized.ok() ? Open() : initialized);
  }));
  RETURN_IF_ERROR(WithRetries([&] { return Explain(ReadPinFlags()); }));
  if (const Outcome outcome = LogIn(); outcome.call != &kLoginKept[0])
    RETURN_IF_ERROR(Explain(outcome));
  has_left_ = false;
  // Every handle from before is void.
  ++token_.connection().upsets;
  return absl::OkStatus();
}

absl::Status Visitor::Explain(Outcome outcome) const {
  if (outcome.ok()) return absl::OkStatus();
  if (outcome.call == &kLoginKept[0]) return Unsupported(kLoginKept);
  if (outcome.call == &kFewTries[0]) return SourceLost(kFewTries);
  const Vendor vendor = token_.connection_.vendor;
  if (outcome.call != &kLoginCall[0]) return pkcs11::Explain(outcome, vendor);
  const absl::Status failure = ExplainLogin(outcome, vendor);
  return RefusesCredential(failure)
             ? SourceLost("the token refused a login (", failure,
                          ") with the PIN that it had accepted, so the PIN "
                          "will not be sent again")
             : SourceLost("the token was out of reach for the login (", failure,
                          ")");
}

}  // namespace p11bench::pkcs11
