#include "src/sources/key_source.h"

#include <utility>

#include "src/base/status_macros.h"
#include "src/crypto/checked_operation.h"
#include "src/crypto/verification.h"
#include "src/model/catalogue.h"
#include "src/sources/envelope.h"

namespace p11bench {

absl::StatusOr<PreparedTask> SchemeSource::Prepare(const Task& task) {
  if (cached_scheme_ == nullptr || task != cached_task_) {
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
    cached_task_ = task;
    cached_scheme_ = std::make_shared<const Scheme>(std::move(built));
  }
  ASSIGN_OR_RETURN(const Proof proof, Verify(task, *cached_scheme_));
  return PreparedTask{.new_operation =
                          [task, scheme = cached_scheme_, proof](int worker) {
                            return NewCheckedOperation(task, *scheme, proof,
                                                       worker);
                          },
                      .variant = cached_scheme_->variant,
                      .verified = proof.verified,
                      .in_process = cached_scheme_->in_process};
}

}  // namespace p11bench
