#include "src/source/pkcs11/implementation.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "src/base/errors.h"
#include "src/plan/catalogue.h"
#include "src/source/registry.h"
#include "src/source/verification.h"

namespace p11bench::pkcs11 {
namespace {

constexpr char kCleanUp[] = "C_DestroyObject, after a request";

}  // namespace

bool Register(std::initializer_list<const char*> algorithms,
              const Implementation& implementation) {
  return Registry<Implementation>::Add(algorithms, implementation);
}

Implementation FindImplementation(const std::string& algorithm) {
  const Implementation* found = Registry<Implementation>::Find(algorithm);
  return found != nullptr ? *found : Implementation{};
}

Outcome TokenPrimitive::Release() {
  Outcome outcome;
  while (made_count_ > 0) {
    if (const Outcome destroyed = session_.Destroy(made_[--made_count_]);
        !destroyed.ok())
      outcome = {kCleanUp, destroyed.code};
  }
  return outcome;
}

absl::Status TokenPrimitive::Explain(Outcome outcome) const {
  absl::Status status = session_.Explain(outcome);
  // Going on would fill the token; ending the runner frees its session objects.
  return outcome.call == &kCleanUp[0] ? SourceLost(status.message()) : status;
}

void SetReference(const CaseKey& key, openssl::Recipe recipe, Scheme& scheme) {
  if (!key.known) return;
  recipe.key = *key.known;
  const bool signs =
      FindAlgorithm(recipe.task.algorithm)->Has(Algorithm::kSignature);
  scheme.reference = {.make = openssl::Primitives(recipe),
                      .produces = recipe.key.has_private || !signs,
                      .consumes = recipe.key.has_private || signs};
}

void Trials::Try(const std::string& name, Standing standing,
                 const std::function<absl::StatusOr<Scheme>()>& build) {
  if (winner_ || absl::IsAborted(fault_)) return;
  absl::StatusOr<Scheme> scheme = build();
  const absl::Status status =
      scheme.ok() ? Verify(task_, *scheme).status() : scheme.status();
  if (status.ok()) {
    winner_ = *std::move(scheme);
  } else if (absl::IsAborted(status)) {
    fault_ = status;
  } else if (standing == kStandard && !absl::IsUnimplemented(status)) {
    fault_.Update(status);
  } else if (std::none_of(refusals_.begin(), refusals_.end(),
                          [&](const auto& refusal) {
                            return refusal.first == name ||
                                   refusal.second == status.message();
                          })) {
    refusals_.emplace_back(name, status.message());
  }
}

absl::StatusOr<Scheme> Trials::Result() && {
  if (winner_) return *std::move(winner_);
  if (!fault_.ok()) return fault_;
  if (refusals_.size() == 1) return Unsupported(refusals_.front().second);
  return Unsupported(absl::StrJoin(refusals_, "; ", absl::PairFormatter(": ")));
}

}  // namespace p11bench::pkcs11
