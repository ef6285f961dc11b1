#include "src/base/errors.h"

#include <algorithm>

namespace p11bench {

absl::Status NewFailure(absl::StatusCode code,
                        std::initializer_list<MessagePart> parts) {
  std::string message;
  absl::Status earlier;
  for (const MessagePart& part : parts) {
    message += part.text;
    if (part.failure != nullptr) earlier = Worse(earlier, *part.failure);
  }
  absl::Status failure(code, message);
  if (earlier.ok()) return failure;
  Cause cause = CauseOf(earlier);
  // A skip is a skip whatever led to it, and a stop never turns into a fault.
  if (absl::IsUnimplemented(failure)) {
    cause.kind = Cause::Kind::kUnsupported;
  } else if (cause.kind != Cause::Kind::kInterrupted &&
             code != earlier.code()) {
    cause.kind = std::max(cause.kind, CauseOf(failure).kind);
  }
  return WithCause(failure, cause);
}

absl::Status Annotate(const absl::Status& status, absl::string_view context) {
  return status.ok() ? status
                     : NewFailure(status.code(), {context, ": ", status});
}

absl::Status InPart(const absl::Status& status, const std::string& part) {
  if (status.ok()) return status;
  Cause cause = CauseOf(status);
  cause.part = part;
  return WithCause(Annotate(status, "in its part " + part), cause);
}

}  // namespace p11bench
