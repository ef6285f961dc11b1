// What the status codes mean in this project.

#ifndef P11BENCH_SRC_BASE_ERRORS_H_
#define P11BENCH_SRC_BASE_ERRORS_H_

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace p11bench {

// The user's mistake: exit status 2.
template <typename... Parts>
absl::Status UsageError(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The source cannot do this: the case is skipped.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

// Results files know such a failure by these words.
inline constexpr char kWrongBytesLead[] = "wrong bytes: ";

inline constexpr char kRepeatedOutput[] =
    "two requests gave the same output, so an IV or a random value repeats";

// The source claimed success and gave the wrong answer: the case fails.
template <typename... Parts>
absl::Status WrongBytes(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(kWrongBytesLead, parts...));
}

// The session, login, device or process is gone: only a fresh runner helps.
template <typename... Parts>
absl::Status SourceLost(const Parts&... parts) {
  return absl::AbortedError(absl::StrCat(parts...));
}

// Ends the message of a return code whose meaning is not known. Its status is
// kUnknown, and kUnimplemented once it has come twice.
inline constexpr char kUnknownCode[] = "that p11bench does not know)";

// Ends the message of a source that was lost after a load's first successes.
inline constexpr char kUnderLoad[] = ", in the middle of a load";

// In the message of a login that failed because the session or device was gone.
inline constexpr char kLoginUnheard[] = "was out of reach for the login";

// In the message of a service's refusal of a token, signature or certificate.
inline constexpr char kCredentialRefused[] =
    "the service refused the credential, which is not sent again";
inline bool RefusesCredential(const absl::Status& status) {
  return absl::StrContains(status.message(), kCredentialRefused);
}

// In the name of a failure by which a service asks for fewer requests.
inline constexpr char kThrottled[] = ": throttled (";
inline bool IsThrottled(const absl::Status& status) {
  return absl::StrContains(status.message(), kThrottled);
}

// Any other failure. kUnavailable is the kind that is worth another try.
template <typename... Parts>
absl::Status Failure(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

// The load was dropped because the user suspended the run; it is measured
// again.
inline absl::Status Suspended() {
  return absl::FailedPreconditionError("suspended");
}

inline absl::Status Interrupted() {
  return absl::CancelledError("interrupted");
}

// Puts `context` in front of an error's message.
inline absl::Status Annotate(const absl::Status& status,
                             absl::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_ERRORS_H_
