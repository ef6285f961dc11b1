// Failures. The status code says what to do next, and the Cause says why.

#ifndef P11BENCH_SRC_BASE_ERRORS_H_
#define P11BENCH_SRC_BASE_ERRORS_H_

#include <initializer_list>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "src/base/cause.h"

namespace p11bench {

// A piece of a message. If it is an earlier failure, the new one takes over its
// cause as well as its words.
struct MessagePart {
  // NOLINTBEGIN(google-explicit-constructor)
  MessagePart(const absl::Status& earlier)
      : text(earlier.message()), failure(&earlier) {}
  template <typename T>
  MessagePart(const T& piece) : text(absl::StrCat(piece)) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  const absl::Status* failure = nullptr;
};

absl::Status NewFailure(absl::StatusCode code,
                        std::initializer_list<MessagePart> parts);

// The user's mistake: exit status 2.
template <typename... Parts>
absl::Status UsageError(const Parts&... parts) {
  return NewFailure(absl::StatusCode::kInvalidArgument, {parts...});
}

// The source cannot do this: the case is skipped.
template <typename... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return NewFailure(absl::StatusCode::kUnimplemented, {parts...});
}

// The source claimed success and gave the wrong answer: the case fails.
template <typename... Parts>
absl::Status WrongBytes(const Parts&... parts) {
  return NewFailure(absl::StatusCode::kDataLoss, {"wrong bytes: ", parts...});
}
inline constexpr char kRepeatedOutput[] =
    "two requests gave the same output, so an IV or a random value repeats";

// The session, login, device or process is gone: only a fresh runner helps.
template <typename... Parts>
absl::Status SourceLost(const Parts&... parts) {
  return NewFailure(absl::StatusCode::kAborted, {parts...});
}

// Any other failure. kUnavailable is the kind that is worth another try.
template <typename... Parts>
absl::Status Failure(const Parts&... parts) {
  return NewFailure(absl::StatusCode::kInternal, {parts...});
}

inline absl::Status Suspended() {
  return absl::FailedPreconditionError("suspended");
}

inline absl::Status Interrupted() {
  return absl::CancelledError("interrupted");
}

// Puts `context` in front of an error's message.
absl::Status Annotate(const absl::Status& status, absl::string_view context);

// Says which part of a mix, or which request of a visit, has failed.
absl::Status InPart(const absl::Status& status, const std::string& part);

inline bool RefusesCredential(const absl::Status& status) {
  return HasCause(status, Cause::Kind::kRefusedCredential);
}

inline bool IsThrottled(const absl::Status& status) {
  return HasCause(status, Cause::Kind::kThrottled);
}

inline bool IsInterrupted(const absl::Status& status) {
  return HasCause(status, Cause::Kind::kInterrupted);
}

inline bool HasWrongBytes(const absl::Status& status) {
  return HasCause(status, Cause::Kind::kWrongBytes);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_BASE_ERRORS_H_
