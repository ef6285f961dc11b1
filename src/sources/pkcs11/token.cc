#include "src/sources/pkcs11/token.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "src/base/errors.h"
#include "src/base/pacer.h"
#include "src/base/status_macros.h"
#include "src/base/stop.h"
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

Token::Token(const Slot& slot, const SourceResources& resources)
    : connection_{*slot.module, VendorOf(slot)},
      slot_(slot),
      inventory_{resources.tag, *resources.account} {}

Outcome Token::OpenOnce(CK_SESSION_HANDLE& handle) const {
  const bool writable = (slot_.token_info.flags & CKF_WRITE_PROTECTED) == 0;
  // Read-write, because some modules have no other kind.
  return MODULE_CALL(*slot_.module, C_OpenSession, slot_.id,
                     CKF_SERIAL_SESSION | (writable ? CKF_RW_SESSION : 0),
                     nullptr, nullptr, &handle);
}

absl::Status Token::OpenSession() {
  CK_SESSION_HANDLE handle = 0;
  RETURN_IF_ERROR(WithRetries(
      [&] { return Explain(OpenOnce(handle), connection_.vendor); }));
  const std::lock_guard lock(adding_session_);
  sessions_.emplace_back(connection_, handle);
  return absl::OkStatus();
}

absl::Status Token::Open(CK_USER_TYPE role,
                         const std::optional<std::string>& pin) {
  const Nanos start = Pacer::Now();
  RETURN_IF_ERROR(OpenSession());
  start_up_.push_back({"open", ToMicros(Pacer::Now() - start)});
  role_ = role;
  if (pin || slot_.Describe().needs_secret) RETURN_IF_ERROR(LogIn(role, pin));
  shows_login_ = logged_in_ && LooksLoggedIn();
  std::vector<CK_MECHANISM_TYPE> mechanisms(4096);
  CK_ULONG size = 0;
  listing_ = session().Retried([&] {
    size = mechanisms.size();
    return MODULE_CALL(*slot_.module, C_GetMechanismList, slot_.id,
                       mechanisms.data(), &size);
  });
  if (listing_.ok())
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
  const Nanos start = Pacer::Now();
  const Outcome outcome = Invoke(
      "C_Login", /*slow=*/!pin, session().functions().C_Login,
      session().handle(), role,
      pin ? reinterpret_cast<CK_BYTE*>(text.data()) : nullptr, text.size());
  // At a PIN pad the time would be a person's.
  if (outcome.ok() && pin) {
    start_up_.push_back({"login", ToMicros(Pacer::Now() - start)});
    accepted_pin_ = pin;
  }
  logged_in_ = outcome.ok() || outcome.code == CKR_USER_ALREADY_LOGGED_IN;
  const bool has_no_login = (state & CKF_LOGIN_REQUIRED) == 0 &&
                            (outcome.code == CKR_USER_TYPE_INVALID ||
                             outcome.code == CKR_USER_PIN_NOT_INITIALIZED);
  if (logged_in_ || has_no_login) return absl::OkStatus();
  const absl::Status failure = ExplainLogin(outcome, connection_.vendor);
  if (!RefusesCredential(failure))
    return SourceLost(token, " was out of reach for the login (", failure, ")");
  return SourceLost(token, " refused the login (", failure,
                    "); the PIN was sent once and will not be sent again. ",
                    outcome.code == CKR_PIN_EXPIRED
                        ? "Change the PIN with the vendor's tool first"
                        : "Check the PIN and the role");
}

bool Token::LooksLoggedIn() {
  CK_SESSION_INFO info{};
  return session()
             .Retried([&] {
               return SESSION_CALL(session(), C_GetSessionInfo, &info);
             })
             .ok() &&
         info.state != CKS_RO_PUBLIC_SESSION &&
         info.state != CKS_RW_PUBLIC_SESSION;
}

absl::Status Token::CheckLoggedIn() {
  return shows_login_ && !LooksLoggedIn() ? SourceLost("the login has ended")
                                          : absl::OkStatus();
}

absl::Status Token::FewAtOnce(int64_t count,
                              const std::function<absl::Status()>& call) {
  // Luna's guide warns that hundreds at once can time out.
  constexpr int64_t kMostAtOnce = 32;
  std::atomic<int64_t> left = count;
  const auto take_calls = [&](int /*thread*/) {
    absl::Status status;
    while (status.ok() && left-- > 0) status = call();
    if (!status.ok()) left = 0;
    return status;
  };
  const auto threads = static_cast<int>(std::min(count, kMostAtOnce));
  return threads > 1 && !Pacer::is_capped() && helpers_.Grow(threads).ok()
             ? helpers_.Run(threads, take_calls)
             : take_calls(0);
}

absl::StatusOr<Reservation> Token::ReserveSessions(int wanted) {
  const int64_t stated = slot_.Describe().max_sessions;
  const int64_t allowed =
      stated > 0 ? std::min<int64_t>(wanted, stated) : wanted;
  const absl::Status opened = FewAtOnce(
      allowed - std::ssize(sessions_),
      [this] { return Stop::requested() ? Interrupted() : OpenSession(); });
  if (absl::IsAborted(opened) || IsInterrupted(opened)) return opened;
  if (std::ssize(sessions_) >= wanted) return Reservation{wanted};
  return Reservation{static_cast<int>(sessions_.size()),
                     opened.ok() ? absl::StrCat("it states a limit of ", stated)
                                 : std::string(opened.message())};
}

void Token::CloseSessions(size_t kept) {
  std::atomic<size_t> next = sessions_.size();
  FewAtOnce(std::ssize(sessions_) - static_cast<int64_t>(kept), [&] {
    Session& session = sessions_[--next];
    const Nanos start = Pacer::Now();
    // Each call to a device that is gone can take its client's whole timeout.
    return SESSION_CALL(session, C_CloseSession).ok() ||
                   Pacer::Now() - start < kSecond
               ? absl::OkStatus()
               : Interrupted();
  }).IgnoreError();
  while (sessions_.size() > kept) sessions_.pop_back();
}

Attributes Token::NewObject(CK_OBJECT_CLASS object_class, bool on_token) const {
  Attributes attributes;
  attributes.Number(CKA_CLASS, object_class)
      .Flag(CKA_TOKEN, on_token)
      .Text(CKA_LABEL, "");
  if (object_class != CKO_PUBLIC_KEY) attributes.Flag(CKA_PRIVATE, logged_in_);
  return attributes;
}

}  // namespace p11bench::pkcs11
