#include "src/base/cause.h"

#include <tuple>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace p11bench {
namespace {

constexpr char kPayload[] = "p11bench/cause";
constexpr char kSeparator[] = "\x1F";

Cause::Kind KindOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kCancelled:
      return Cause::Kind::kInterrupted;
    case absl::StatusCode::kFailedPrecondition:
      return Cause::Kind::kSuspended;
    case absl::StatusCode::kUnimplemented:
      return Cause::Kind::kUnsupported;
    case absl::StatusCode::kResourceExhausted:
      return Cause::Kind::kNoRoom;
    case absl::StatusCode::kAborted:
      return Cause::Kind::kLost;
    case absl::StatusCode::kPermissionDenied:
      return Cause::Kind::kRefusedCredential;
    case absl::StatusCode::kDataLoss:
      return Cause::Kind::kWrongBytes;
    default:
      return Cause::Kind::kError;
  }
}

}  // namespace

Cause CauseOf(const absl::Status& failure) {
  const auto payload = failure.GetPayload(kPayload);
  if (!payload) return {KindOf(failure.code())};
  const std::vector<std::string> fields =
      absl::StrSplit(std::string(*payload), kSeparator);
  return {static_cast<Cause::Kind>(std::stoi(fields[0])),
          fields[4],
          fields[5],
          fields[6],
          fields[1] == "1",
          fields[2] == "1",
          fields[3] == "1"};
}

absl::Status WithCause(absl::Status failure, const Cause& cause) {
  failure.SetPayload(
      kPayload,
      absl::Cord(absl::StrJoin(
          std::tuple(static_cast<int>(cause.kind), int{cause.code_is_unknown},
                     int{cause.under_load}, int{cause.after_idling}, cause.call,
                     cause.code, cause.part),
          kSeparator)));
  return failure;
}

absl::Status Worse(const absl::Status& first, const absl::Status& second) {
  if (first.ok() || second.ok()) return first.ok() ? second : first;
  return CauseOf(second).kind > CauseOf(first).kind ? second : first;
}

absl::Status Unshared(const absl::Status& status) {
  return WithCause({status.code(), status.message()}, CauseOf(status));
}

}  // namespace p11bench
