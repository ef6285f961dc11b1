// Why something failed, as a value. Decisions read this and never a message.

#ifndef P11BENCH_SRC_BASE_CAUSE_H_
#define P11BENCH_SRC_BASE_CAUSE_H_

#include <array>
#include <string>

#include "absl/status/status.h"
#include "src/base/names.h"

namespace p11bench {

struct Cause {
  // Of two failures, the one whose kind comes later says more.
  enum class Kind {
    kInterrupted,  // The run was told to stop.
    kSuspended,    // By Ctrl-Z. The load is measured again.
    kTooLong,      // A burst that the default suite leaves out.
    kUnsupported,
    kStopIf,
    kLeftOnToken,
    kError,
    kThrottled,
    kNoRoom,
    kLost,
    kRefusedCredential,
    kWrongBytes
  };

  bool operator==(const Cause&) const = default;

  Kind kind = Kind::kError;
  std::string call{};  // "C_Encrypt"
  std::string code{};  // "CKR_DEVICE_ERROR" or "HTTP 429". None for a crash.
  std::string part{};  // Of a mix or a visit: "aes-gcm/encrypt/bits:256".
  bool code_is_unknown = false;  // So a refusal may be a lost login.
  bool under_load = false;       // Requests of the same load had succeeded.
  bool after_idling = false;     // The source may have ended an idle login.
};

constexpr auto NamesOf(Cause::Kind) {
  return std::array{
      "interrupted",        "suspended",  "too-long",  "unsupported", "stop-if",
      "left-on-token",      "error",      "throttled", "no-room",     "lost",
      "refused-credential", "wrong-bytes"};
}

// For a failure that carries no cause, the kind follows from its status code.
Cause CauseOf(const absl::Status& failure);

absl::Status WithCause(absl::Status failure, const Cause& cause);

inline bool HasCause(const absl::Status& status, Cause::Kind kind) {
  return !status.ok() && CauseOf(status).kind == kind;
}

// The failure that says more, or the first of two equals. So a stop never
// replaces a failure, and nothing replaces wrong bytes.
absl::Status Worse(const absl::Status& first, const absl::Status& second);

// A copy that is safe to hand to another thread. Plain copies share a count
// inside abseil's own library, where ThreadSanitizer cannot see it.
absl::Status Unshared(const absl::Status& status);

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_CAUSE_H_
