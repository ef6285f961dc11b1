#include "src/sources/pkcs11/token.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/interruption.h"
#include "src/base/status_macros.h"
#include "src/base/text.h"
#include "src/crypto/verification.h"

namespace p11bench::pkcs11 {
namespace {

Vendor VendorOf(const Slot& slot) {
  SourceInfo info = slot.Describe();
  const std::string names =
      absl::AsciiStrToLower(info.details["manufacturer"] +
                            info.details["model"] + info.details["library"]);
  const bool luna = absl::StrContains(names, "luna") ||
                    absl::StrContains(names, "safenet") ||
                    absl::StrContains(names, "chrystoki");
  return luna ? Vendor::kLuna : Vendor::kUnknown;
}

}  // namespace

Token::Token(const Slot& slot, std::string run_tag)
    : slot_(slot), run_tag_(std::move(run_tag)), vendor_(VendorOf(slot)) {}

absl::Status Token::OpenSession() {
  const bool writable = (slot_.token_info.flags & CKF_WRITE_PROTECTED) == 0;
  CK_SESSION_HANDLE handle = 0;
  // Read-write, because some modules have no other kind.
  RETURN_IF_ERROR(WithRetries([&] {
    return Explain(
        MODULE_CALL(*slot_.module, C_OpenSession, slot_.id,
                    CKF_SERIAL_SESSION | (writable ? CKF_RW_SESSION : 0),
                    nullptr, nullptr, &handle),
        vendor_);
  }));
  sessions_.emplace_back(*slot_.module, handle, vendor_, added_rtt_);
  return absl::OkStatus();
}

absl::Status Token::Open(CK_USER_TYPE role,
                         const std::optional<std::string>& pin) {
  RETURN_IF_ERROR(OpenSession());
  if (pin || slot_.Describe().needs_secret) RETURN_IF_ERROR(LogIn(role, pin));
  std::vector<CK_MECHANISM_TYPE> mechanisms(4096);
  CK_ULONG size = 0;
  const absl::Status listed = session().Retried([&] {
    size = mechanisms.size();
    return MODULE_CALL(*slot_.module, C_GetMechanismList, slot_.id,
                       mechanisms.data(), &size);
  });
  if (listed.ok())
    listed_.insert(
        mechanisms.begin(),
        mechanisms.begin() + std::min<size_t>(size, mechanisms.size()));
  return absl::OkStatus();
}

absl::Status Token::LogIn(CK_USER_TYPE role,
                          const std::optional<std::string>& pin) {
  // Read afresh: someone may have used up a try since the token was found.
  RETURN_IF_ERROR(session().Retried([&] {
    return MODULE_CALL(*slot_.module, C_GetTokenInfo, slot_.id,
                       &slot_.token_info);
  }));
  const CK_FLAGS state = slot_.token_info.flags;
  const std::string token = "token " + Quoted(slot_.Label());
  if ((state & CKF_USER_PIN_LOCKED) != 0)
    return Failure(token,
                   " reports its PIN locked, so no login was tried; have its "
                   "security officer unlock it");
  if ((state & CKF_USER_PIN_FINAL_TRY) != 0) {
    return Failure(token,
                   " reports its final PIN try, so no login was tried; log in "
                   "once with the vendor's tool to reset the count");
  }

  // Never retried: whatever the code says, the try may have been counted.
  std::string text = pin.value_or("");
  const Outcome outcome = Invoke(
      "C_Login", /*slow=*/!pin, session().functions().C_Login,
      session().handle(), role,
      pin ? reinterpret_cast<CK_BYTE*>(text.data()) : nullptr, text.size());
  logged_in_ = outcome.ok() || outcome.code == CKR_USER_ALREADY_LOGGED_IN;
  const bool has_no_login = (state & CKF_LOGIN_REQUIRED) == 0 &&
                            (outcome.code == CKR_USER_TYPE_INVALID ||
                             outcome.code == CKR_USER_PIN_NOT_INITIALIZED);
  if (logged_in_ || has_no_login) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      token, " refused the login (", Explain(outcome, vendor_).message(),
      "); the PIN was sent once and will not be sent again. ",
      outcome.code == CKR_PIN_EXPIRED
          ? "Change the PIN with the vendor's tool first"
          : "Check the PIN and the role"));
}

absl::StatusOr<int> Token::ReserveSessions(int wanted) {
  const int64_t stated = slot_.Describe().max_sessions;
  while (std::ssize(sessions_) < wanted) {
    if (Interruption::requested()) return Interrupted();
    const absl::Status opened = stated > 0 && std::ssize(sessions_) >= stated
                                    ? Failure("no more sessions")
                                    : OpenSession();
    if (absl::IsAborted(opened)) return opened;
    if (!opened.ok()) {
      ran_out_ = true;
      return static_cast<int>(sessions_.size());
    }
  }
  return wanted;
}

void Token::ReleaseSessions() {
  if (!std::exchange(ran_out_, false)) return;
  for (; sessions_.size() > 1; sessions_.pop_back())
    (void)SESSION_CALL(sessions_.back(), C_CloseSession);
}

Attributes Token::NewObject(CK_OBJECT_CLASS object_class, bool on_token) {
  Attributes attributes;
  attributes.Number(CKA_CLASS, object_class)
      .Flag(CKA_TOKEN, on_token)
      .Text(CKA_LABEL, absl::StrCat(run_tag_, ++labels_));
  if (object_class != CKO_PUBLIC_KEY) attributes.Flag(CKA_PRIVATE, logged_in_);
  return attributes;
}

absl::StatusOr<int> Token::DestroyByLabel(
    const std::function<bool(const std::string&)>& doomed) {
  int destroyed = 0;
  absl::Status kept;
  // Private halves go first: some modules store a pair as one object.
  for (const CK_OBJECT_CLASS object_class :
       {CKO_SECRET_KEY, CKO_PRIVATE_KEY, CKO_PUBLIC_KEY}) {
    ASSIGN_OR_RETURN(
        const std::vector<CK_OBJECT_HANDLE> objects,
        session().FindAll(Attributes().Number(CKA_CLASS, object_class)));
    for (const CK_OBJECT_HANDLE object : objects) {
      const absl::StatusOr<Bytes> label =
          session().Attribute(object, CKA_LABEL);
      if (absl::IsAborted(label.status()) ||
          absl::IsUnavailable(label.status()))
        return label.status();
      if (!label.ok() || !doomed({label->begin(), label->end()})) continue;
      // One key that will not go is no reason to leave the others.
      const absl::Status status = session().Explain(session().Destroy(object));
      if (absl::IsAborted(status)) return status;
      kept.Update(status);
      ++destroyed;
    }
  }
  RETURN_IF_ERROR(kept);
  return destroyed;
}

absl::Status Token::DestroyOwnObjects() {
  return DestroyByLabel([&](const std::string& label) {
           return absl::StartsWith(label, run_tag_);
         })
      .status();
}

absl::Status Token::Close() {
  if (sessions_.empty()) return absl::OkStatus();
  bool answers = true;
  for (const auto& [key, on_token] : keys_) {
    // After a reconnection, a handle may have come to mean someone else's key.
    const absl::StatusOr<Bytes> label =
        answers ? session().Attribute(key, CKA_LABEL) : Bytes();
    // Each call to a device that is gone can take its client's whole timeout.
    answers &= !absl::IsUnavailable(label.status()) &&
               !absl::IsAborted(label.status());
    const bool destroyed =
        label.ok() &&
        absl::StartsWith(std::string(label->begin(), label->end()), run_tag_) &&
        session().Destroy(key).ok();
    strays_ |= on_token && !destroyed;
  }
  // Only then by label, which reads every key's on what may be a full token.
  absl::Status status = strays_ ? DestroyOwnObjects() : absl::OkStatus();
  for (; !sessions_.empty(); sessions_.pop_back())
    (void)SESSION_CALL(sessions_.back(), C_CloseSession);
  return status;
}

}  // namespace p11bench::pkcs11
