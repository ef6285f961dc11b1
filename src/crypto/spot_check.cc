#include "src/crypto/spot_check.h"

#include <algorithm>

#include "src/base/status_macros.h"

namespace p11bench {

absl::Status SpotCheck::GetReady(const Scheme& scheme, Primitive& own,
                                 const Sample& known_good) {
  const std::lock_guard lock(in_use_);
  if (opener_) return absl::OkStatus();
  ASSIGN_OR_RETURN(opener_, Opener::For(scheme, own, 0));
  return opener_->Open(*known_good.input, *known_good.message);
}

std::optional<absl::Status> SpotCheck::OpenIfDue(Nanos now,
                                                 const Sample& known_good,
                                                 const Message& message) {
  if (now < due_.load(std::memory_order_relaxed)) return std::nullopt;
  const std::unique_lock lock(in_use_, std::try_to_lock);
  if (!lock) return std::nullopt;
  const absl::Status opened = opener_->OpenLike(known_good, message);
  // The least, since this thread may lose its core meanwhile.
  const Nanos cost = cost_ = std::min(cost_, MonotonicNow() - now);
  // A slow one holds up the requests behind it, so it must be rarer.
  due_ = now + cost * (cost < 100 * kMicrosecond ? 200 : 2000);
  return opened;
}

}  // namespace p11bench
