#ifndef P11BENCH_SRC_SOURCES_PKCS11_TOKEN_H_
#define P11BENCH_SRC_SOURCES_PKCS11_TOKEN_H_

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/sources/pkcs11/session.h"

namespace p11bench::pkcs11 {

// One token in use: its sessions, its login, and the objects made on it.
class Token {
 public:
  Token(const Slot& slot, std::string run_tag);

  // Opens the first session and, if there is a PIN or a PIN pad, logs in.
  absl::Status Open(CK_USER_TYPE role, const std::optional<std::string>& pin);

  // Opens sessions one by one, and says how many of `wanted` the token gave.
  absl::StatusOr<int> ReserveSessions(int wanted);

  // If the token ran out, closes all but the first so that others can have
  // them.
  void ReleaseSessions();

  // Session 0 owns the keys and stays open.
  Session& session(int worker = 0) { return sessions_[worker]; }
  int64_t RoundTrips() const {
    return sessions_.empty() ? 0 : sessions_.front().round_trips();
  }
  void set_added_rtt(Nanos delay) { added_rtt_ = delay; }

  // A standard mechanism is always worth trying, since lists are incomplete. A
  // vendor's number could mean anything to a token that does not list it.
  bool MayTry(CK_MECHANISM_TYPE mechanism) const {
    return mechanism < CKM_VENDOR_DEFINED || listed_.contains(mechanism);
  }

  // The start of every template: class, storage, privacy and a fresh label.
  Attributes NewObject(CK_OBJECT_CLASS object_class, bool on_token);

  // Records a key, to be destroyed at the end. A session key too, since
  // tpm2-pkcs11 stores those for good.
  void Remember(CK_OBJECT_HANDLE key, bool on_token) {
    keys_.emplace_back(key, on_token);
  }

  // Says that token objects may exist which were not remembered.
  void ExpectStrays() { strays_ = true; }

  // Destroys the keys whose label `doomed` accepts, and counts them.
  absl::StatusOr<int> DestroyByLabel(
      const std::function<bool(const std::string&)>& doomed);
  absl::Status DestroyOwnObjects();

  absl::Status Close();

  const std::string& run_tag() const { return run_tag_; }

 private:
  absl::Status OpenSession();
  absl::Status LogIn(CK_USER_TYPE role, const std::optional<std::string>& pin);

  alignas(kCacheLine) Nanos added_rtt_ = 0;
  Slot slot_;
  std::string run_tag_;
  Vendor vendor_;
  bool logged_in_ = false;
  bool ran_out_ = false;
  bool strays_ = false;
  int64_t labels_ = 0;
  std::set<CK_MECHANISM_TYPE> listed_;
  std::deque<Session> sessions_;
  std::vector<std::pair<CK_OBJECT_HANDLE, bool>> keys_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_TOKEN_H_
