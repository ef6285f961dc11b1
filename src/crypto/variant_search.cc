#include "src/crypto/variant_search.h"

#include <algorithm>

#include "src/base/errors.h"
#include "src/crypto/verification.h"

namespace p11bench {

void VariantSearch::Try(const std::string& name, Kind kind,
                        const std::function<absl::StatusOr<Scheme>()>& build) {
  if (ended_) return;
  absl::StatusOr<Scheme> scheme = build();
  const absl::Status status =
      scheme.ok() ? Verify(task_, *scheme).status() : scheme.status();
  ended_ = status.ok() || absl::IsAborted(status) || IsInterrupted(status) ||
           (kind == kStandard && absl::IsDataLoss(status));
  if (status.ok()) {
    winner_ = *std::move(scheme);
  } else if (ended_) {
    fault_ = status;
  } else if (!absl::IsUnimplemented(status)) {
    fault_.Update(status);
  } else if (std::none_of(refusals_.begin(), refusals_.end(),
                          [&](const auto& refusal) {
                            return refusal.first == name ||
                                   refusal.second.message() == status.message();
                          })) {
    refusals_.emplace_back(name, status);
  }
}

absl::StatusOr<Scheme> VariantSearch::Result() && {
  if (winner_) return *std::move(winner_);
  if (!fault_.ok()) return fault_;
  if (refusals_.size() == 1) return refusals_.front().second;
  absl::Status all;
  for (const auto& [name, refusal] : refusals_)
    all = Unsupported(all, all.ok() ? "" : "; ", name, ": ", refusal);
  return all.ok() ? Unsupported("the source has no mechanism for it") : all;
}

}  // namespace p11bench
