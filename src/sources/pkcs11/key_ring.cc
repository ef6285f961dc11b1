#include "src/sources/pkcs11/key_ring.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "src/base/errors.h"

namespace p11bench::pkcs11 {

KeyRing::~KeyRing() {
  for (Nanos told_at = MonotonicNow(); !objects.empty(); objects.pop_back()) {
    if (MonotonicNow() - told_at < kSecond / 4) continue;
    told_at = MonotonicNow();
    on_progress(absl::StrCat("removing keys, ", objects.size(), " left"));
  }
}

absl::Status RoomGauge::Check(int64_t made) {
  // Memory is handed out in blocks, so a few keys say little of what each
  // takes.
  constexpr int64_t kTelling = 32;
  if (made > 2 * kTelling && made % kTelling != 0) return absl::OkStatus();
  CK_TOKEN_INFO info{};
  if (!MODULE_CALL(*token_.slot().module, C_GetTokenInfo, token_.slot().id,
                   &info)
           .ok())
    return absl::OkStatus();
  const std::array<CK_ULONG, 2> free = {info.ulFreePrivateMemory,
                                        info.ulFreePublicMemory};
  if (!at_start_) at_start_ = free;
  for (size_t kind = 0; kind < free.size(); ++kind) {
    const CK_ULONG start = (*at_start_)[kind];
    if (made < 2 || start == CK_UNAVAILABLE_INFORMATION || free[kind] >= start)
      continue;
    const auto fit = static_cast<int64_t>(
        1 + 0.9 * static_cast<double>(start) * static_cast<double>(made - 1) /
                static_cast<double>(start - free[kind]));
    if (fit < wanted_ && (made >= kTelling || fit <= made))
      return absl::ResourceExhaustedError(absl::StrCat(
          "the token has room for about ", fit, " of the ", wanted_,
          " keys, if a tenth of its free memory is left to others; one unit "
          "cannot hold them all, so lower --keys"));
  }
  return absl::OkStatus();
}

absl::Status RoomGauge::Full(int64_t made, const absl::Status& refusal) const {
  if (absl::IsAborted(refusal) || absl::IsDataLoss(refusal)) return refusal;
  const bool is_full = HasCause(refusal, Cause::Kind::kNoRoom);
  return NewFailure(is_full ? absl::StatusCode::kResourceExhausted
                            : absl::StatusCode::kInternal,
                    {"the token took only ", made, " of the ", wanted_,
                     " keys (", refusal, "); ",
                     is_full ? "one unit cannot hold them all, so lower --keys"
                             : "if it is full, lower --keys"});
}

}  // namespace p11bench::pkcs11
