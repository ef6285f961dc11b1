#include "src/crypto/mix.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <string>
#include <utility>

#include "src/base/errors.h"
#include "src/base/status_macros.h"
#include "src/crypto/deck.h"

namespace p11bench {
namespace {

struct Recipe {
  std::vector<MixedPart> parts;
  std::unique_ptr<Deck> deck;
};

class Mix final : public Operation {
 public:
  Mix(std::shared_ptr<const Recipe> recipe,
      std::vector<std::unique_ptr<Operation>> operations, Deck::Hand hand)
      : operations_(std::move(operations)),
        hand_(hand),
        recipe_(std::move(recipe)) {}

  Outcome Run() override {
    const uint32_t part = hand_.Draw();
    set_part(part);
    current_ = operations_[part].get();
    return current_->Run();
  }

  Outcome Finish(bool succeeded) override {
    if (succeeded && current_->SkipsFinish()) return {};
    current_->set_measuring(measuring());
    return current_->Finish(succeeded);
  }

  absl::Status SetChecking(Checking checking) override {
    for (const auto& operation : operations_)
      RETURN_IF_ERROR(operation->SetChecking(checking));
    return absl::OkStatus();
  }

  absl::Status Audit(const AuditBudget& budget) override {
    for (size_t index = 0; index < operations_.size(); ++index) {
      const Part& part = recipe_->parts[index].part;
      AuditBudget own = budget;
      own.requests =
          std::llround(part.share * static_cast<double>(budget.requests));
      own.time /= std::ssize(operations_);
      RETURN_IF_ERROR(InPart(part.task, operations_[index]->Audit(own)));
    }
    return absl::OkStatus();
  }

  absl::Status Explain(Outcome outcome) const override {
    const absl::Status status = current_->Explain(outcome);
    // Other errors are counted by their words, in the part's own row.
    return absl::IsDataLoss(status)
               ? InPart(recipe_->parts[part()].part.task, status)
               : status;
  }

  bool FinishCallsSource() const override {
    return std::ranges::any_of(operations_, &Operation::FinishCallsSource);
  }

  std::vector<std::string> Parts() const override {
    std::vector<std::string> keys;
    keys.reserve(operations_.size());
    for (const MixedPart& each : recipe_->parts) keys.push_back(each.part.key);
    return keys;
  }

  std::vector<Checks> checks() const override {
    std::vector<Checks> all;
    for (const auto& operation : operations_) {
      Checks& sum = all.emplace_back();
      for (const Checks& own : operation->checks())
        sum = {sum.outputs + own.outputs, sum.upkeep_calls + own.upkeep_calls};
    }
    return all;
  }

 private:
  Operation* current_ = nullptr;
  const std::vector<std::unique_ptr<Operation>> operations_;
  Deck::Hand hand_;
  const std::shared_ptr<const Recipe> recipe_;
};

}  // namespace

OperationFactory Mixed(std::vector<MixedPart> parts, bool in_process) {
  std::vector<double> shares;
  shares.reserve(parts.size());
  for (const MixedPart& each : parts) shares.push_back(each.part.share);
  const auto recipe = std::make_shared<const Recipe>(
      Recipe{std::move(parts),
             std::make_unique<Deck>(shares, std::random_device()())});
  return [recipe, in_process](
             int worker) -> absl::StatusOr<std::unique_ptr<Operation>> {
    std::vector<std::unique_ptr<Operation>> operations;
    for (const MixedPart& each : recipe->parts) {
      ASSIGN_OR_RETURN(operations.emplace_back(), each.new_operation(worker));
    }
    return std::make_unique<Mix>(recipe, std::move(operations),
                                 recipe->deck->HandFor(worker, !in_process));
  };
}

absl::Status InPart(const Task& part, const absl::Status& status) {
  return status.ok() ? status : InPart(status, PartName(part));
}

}  // namespace p11bench
