#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/checked_operation.h"
#include "src/model/catalogue.h"

namespace p11bench {
namespace {

struct SharedInputs {
  std::shared_ptr<const Scheme> scheme;
  std::vector<Sample> samples;
  std::optional<Message> forgery;  // Of the first sample.
  std::shared_ptr<KeyDeck> keys;
};

class Consumer final : public CheckedOperation {
 public:
  Consumer(std::unique_ptr<Primitive> primitive,
           std::shared_ptr<const SharedInputs> shared, int worker)
      : CheckedOperation(std::move(primitive), worker, shared->keys.get(),
                         shared->scheme->in_process),
        shared_(std::move(shared)),
        scheme_(*shared_->scheme),
        sample_(&shared_->samples[worker % shared_->samples.size()]),
        // OpenSSL's own verifier is tried after the load, at no cost to it.
        forges_(shared_->forgery && !scheme_.in_process),
        has_upkeep_(scheme_.makes_objects || forges_) {
    primitive_->ExpectToOpen(sample_->input->size());
  }

  Outcome Run() override {
    if (keys_ != nullptr) [[unlikely]] {
      key_ = hand_.Draw();
      sample_ = &shared_->samples[key_];
      RETURN_IF_FAILED(primitive_->UseKey(key_));
    }
    return primitive_->Consume(*sample_->input, *sample_->message);
  }

  Outcome Finish(bool succeeded) override {
    const Sample& sample = *sample_;
    if (keys_ != nullptr && succeeded && measuring()) [[unlikely]]
      keys_->NoteUsed(key_);
    if (++sample_ == std::to_address(shared_->samples.end()))
      sample_ = shared_->samples.data();
    if (!has_upkeep_) [[likely]]
      return succeeded ? Confirm(sample) : Outcome{};
    return Counted([&] {
      Outcome checked = succeeded && IsSampled(scheme_.check_calls)
                            ? Confirm(sample)
                            : Outcome{};
      if (forges_ && succeeded && checked.ok() && IsSampled(1))
        checked = TryForgery();
      return ReleaseAfter(checked);
    });
  }

  absl::Status Audit(const AuditBudget& budget) override {
    if (!shared_->forgery || forges_ || !budget.may_call_source())
      return absl::OkStatus();
    return TryForgery().ok() ? absl::OkStatus() : WrongBytes(kForgeryAccepted);
  }

  bool FinishCallsSource() const override { return has_upkeep_; }

 private:
  Outcome Confirm(const Sample& sample) {
    const Outcome confirmed =
        primitive_->Confirm(*sample.input, *sample.message);
    checks_.outputs += measuring() && confirmed.ok() ? 1 : 0;
    return confirmed;
  }

  Outcome TryForgery() {
    RETURN_IF_FAILED(primitive_->UseKey(0));
    return primitive_
                   ->ConsumeForgery(*shared_->samples.front().input,
                                    *shared_->forgery)
                   .ok()
               ? Outcome::Wrong(kForgeryAccepted)
               : Outcome{};
  }

  const std::shared_ptr<const SharedInputs> shared_;
  const Scheme& scheme_;
  const Sample* sample_;
  size_t key_ = 0;
  const bool forges_;
  const bool has_upkeep_;
};

}  // namespace

OperationFactory Consumers(const Task& task,
                           std::shared_ptr<const Scheme> scheme,
                           std::vector<Sample> samples,
                           std::shared_ptr<KeyDeck> keys) {
  const auto shared = std::make_shared<SharedInputs>(
      SharedInputs{std::move(scheme), std::move(samples), {}, std::move(keys)});
  if (FindAlgorithm(task.algorithm)->Has(Algorithm::kSignature))
    shared->forgery = Forged(*shared->samples.front().message);
  return [shared](int worker) -> absl::StatusOr<std::unique_ptr<Operation>> {
    ASSIGN_OR_RETURN(std::unique_ptr<Primitive> primitive,
                     shared->scheme->make(worker));
    return std::make_unique<Consumer>(std::move(primitive), shared, worker);
  };
}

}  // namespace p11bench
