#ifndef P11BENCH_SRC_SOURCES_PKCS11_VISITOR_H_
#define P11BENCH_SRC_SOURCES_PKCS11_VISITOR_H_

#include "absl/status/status.h"
#include "src/sources/pkcs11/token.h"

namespace p11bench::pkcs11 {

// Takes the runner's own connection through the steps of a short-lived client,
// and back. Those end every session object and handle, so no key may be in use.
// It holds the only code that sends a PIN more than once.
class Visitor {
 public:
  explicit Visitor(Token& token) : token_(token) {}

  // kUnimplemented unless a PIN was sent and accepted, or none is needed.
  absl::Status CheckMayLeave() const;
  bool has_login() const { return token_.logged_in_; }

  // Each does nothing if that has been done. Initialize also finds the token
  // again, since its slot may change.
  Outcome Initialize();
  Outcome Open();
  Outcome LogIn();  // After it has failed once, it sends nothing.
  Outcome LogOut();
  Outcome Close();
  Outcome Finalize();

  // Untimed, between logins. Another client may have used up the PIN's tries.
  Outcome ReadPinFlags();
  // False if the session plainly shows otherwise.
  bool SeemsLoggedIn(bool logged_in) {
    return !token_.shows_login_ || token_.LooksLoggedIn() == logged_in;
  }

  // True from the first step until Return.
  bool has_left() const { return has_left_; }
  absl::Status Return();

  absl::Status Explain(Outcome outcome) const;
  // The failure of a login, if one has failed.
  absl::Status login_failure() const { return Explain(failed_login_); }

 private:
  enum Stage { kFinalized, kInitialized, kOpen, kLoggedIn };

  Outcome FindToken();
  Outcome Step(Outcome outcome, Stage next);

  Token& token_;
  Stage stage_ = kLoggedIn;
  bool has_left_ = false;
  bool has_token_ = true;
  Outcome failed_login_;
};

}  // namespace p11bench::pkcs11

#endif  // P11BENCH_SRC_SOURCES_PKCS11_VISITOR_H_
