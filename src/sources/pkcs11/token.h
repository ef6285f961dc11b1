#ifndef P11BENCH_SRC_SOURCES_PKCS11_TOKEN_H_
#define P11BENCH_SRC_SOURCES_PKCS11_TOKEN_H_

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "src/base/thread_pool.h"
#include "src/sources/pkcs11/key_template.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {

// One token in use: its sessions and its login.
class Token {
 public:
  Token(const Slot& slot, const SourceResources& resources);

  // Opens the first session and, if there is a PIN or a PIN pad, logs in.
  absl::Status Open(CK_USER_TYPE role, const std::optional<std::string>& pin);

  // One call, for a session that the caller closes.
  Outcome OpenOnce(CK_SESSION_HANDLE& handle) const;

  // kAborted if the token says that the login has ended.
  absl::Status CheckLoggedIn();

  // Opens sessions until there are `wanted`, or the token gives no more.
  absl::StatusOr<Reservation> ReserveSessions(int wanted);

  // Session 0 owns the keys and stays open.
  Session& session(int worker = 0) { return sessions_[worker]; }
  bool is_open() const { return !sessions_.empty(); }
  int64_t RoundTrips() const {
    return is_open() ? sessions_.front().round_trips() : 0;
  }
  Connection& connection() { return connection_; }
  Inventory& inventory() { return inventory_; }
  const Slot& slot() const { return slot_; }
  const StartUp& start_up() const { return start_up_; }

  // A standard mechanism is always worth trying, since lists are incomplete. A
  // vendor's number could mean anything to a token that does not list it.
  bool MayTry(CK_MECHANISM_TYPE mechanism) const {
    return mechanism < CKM_VENDOR_DEFINED || listed_.contains(mechanism);
  }
  const absl::Status& listing() const { return listing_; }

  // The start of every template: class, storage, privacy, and a label for
  // KeyTemplate to fill in.
  Attributes NewObject(CK_OBJECT_CLASS object_class, bool on_token) const;

  void CloseSessions(size_t kept = 0);

 private:
  friend class Visitor;

  // Makes `count` calls, a few dozen at a time, and none after one has failed.
  absl::Status FewAtOnce(int64_t count,
                         const std::function<absl::Status()>& call);
  absl::Status OpenSession();
  absl::Status LogIn(CK_USER_TYPE role, const std::optional<std::string>& pin);
  bool LooksLoggedIn();

  Connection connection_;
  Slot slot_;
  Inventory inventory_;
  bool logged_in_ = false;
  CK_USER_TYPE role_ = CKU_USER;
  std::optional<std::string> accepted_pin_;  // That the token has checked.
  StartUp start_up_;
  bool shows_login_ = false;  // In a session's state, as not all modules do.
  absl::Status listing_;
  std::set<CK_MECHANISM_TYPE> listed_;
  std::deque<Session> sessions_;
  std::mutex adding_session_;
  ThreadPool helpers_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_TOKEN_H_
