#include "src/sources/key_source.h"

#include <utility>

#include "src/base/status_macros.h"
#include "src/crypto/checked_operation.h"
#include "src/crypto/verification.h"
#include "src/model/catalogue.h"
#include "src/sources/envelope.h"

namespace p11bench {

absl::StatusOr<PreparedTask> SchemeSource::Prepare(const Task& task) {
  if (!HasSchemeFor(task)) {
    cached_scheme_ = nullptr;
    const bool envelope =
        FindAlgorithm(task.algorithm)->Has(Algorithm::kDocuments);
    ASSIGN_OR_RETURN(Scheme built,
                     envelope ? EnvelopeScheme(task,
                                               [this](const Task& part) {
                                                 return BuildScheme(part);
                                               })
                              : BuildScheme(task));
    if (!task.oaep_hash.empty()) built.variant["oaep_hash"] = task.oaep_hash;
    more_samples_.clear();
    repeats_ = std::make_shared<Repeats>();
    cached_task_ = task;
    cached_scheme_ = std::make_shared<const Scheme>(std::move(built));
  }
  ASSIGN_OR_RETURN(const Proof proof, Verify(task, *cached_scheme_));
  PreparedTask prepared{.new_operation = {},
                        .variant = cached_scheme_->variant,
                        .verified = proof.verified,
                        .in_process = cached_scheme_->in_process,
                        .fallbacks = cached_scheme_->fallbacks,
                        .makes_objects = cached_scheme_->makes_objects};
  if (task.Consumes()) {
    if (more_samples_.empty()) {
      ASSIGN_OR_RETURN(more_samples_, MoreSamples(task, *cached_scheme_));
    }
    std::vector<Sample> samples = more_samples_;
    samples.push_back(proof.sample);
    prepared.new_operation =
        Consumers(task, cached_scheme_, std::move(samples));
    return prepared;
  }
  prepared.new_operation =
      Producers(task, cached_scheme_, proof.sample, repeats_);
  prepared.repeats = repeats_;
  return prepared;
}

}  // namespace p11bench
