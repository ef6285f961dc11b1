#include "src/runner/operation_pool.h"

#include <string>
#include <utility>

#include "src/base/cause.h"
#include "src/base/semaphore.h"

namespace p11bench {

class OperationPool::Borrower final : public Operation {
 public:
  explicit Borrower(OperationPool& pool) : pool_(pool) {}

  bool NeedsLease() const override { return true; }
  bool Lease() override { return pool_.Lend(*this); }
  void Return() override {
    if (lent != nullptr) pool_.TakeBack(*std::exchange(lent, nullptr));
  }

  Outcome Run() override {
    const Outcome ran = lent->Run();
    set_part(lent->part());
    return ran;
  }
  Outcome Finish(bool succeeded) override {
    lent->set_measuring(measuring());
    return lent->Finish(succeeded);
  }
  absl::Status Explain(Outcome outcome) const override {
    return lent->Explain(outcome);
  }

  bool FinishCallsSource() const override {
    return pool_.first_.FinishCallsSource();
  }
  std::vector<std::string> Parts() const override {
    return pool_.first_.Parts();
  }

  Operation* lent = nullptr;
  Semaphore wake;  // With nothing lent, it is this one's turn to open.

 private:
  OperationPool& pool_;
};

OperationPool::OperationPool(Operations& operations, int most, Open open)
    : all_(operations),
      first_(*operations.front()),
      most_(most),
      open_(std::move(open)) {
  free_.reserve(most);
  for (const auto& operation : all_) free_.push_back(operation.get());
}

std::unique_ptr<Operation> OperationPool::NewBorrower() {
  return std::make_unique<Borrower>(*this);
}

bool OperationPool::Lend(Borrower& borrower) {
  std::unique_lock lock(mutex_);
  const bool grows = free_.empty() && MayGrow();
  for (bool waited = false; free_.empty(); waited = true) {
    if (opening_ || !MayGrow()) {
      waiting_.insert(waited ? waiting_.begin() : waiting_.end(), &borrower);
      lock.unlock();
      borrower.wake.Wait();
      if (borrower.lent != nullptr) return grows;
      lock.lock();
      continue;
    }
    opening_ = true;
    const int index = static_cast<int>(all_.size());
    lock.unlock();
    absl::StatusOr<std::unique_ptr<Operation>> opened = open_(index);
    lock.lock();
    opening_ = false;
    if (!opened.ok()) {
      refusal_ = Unshared(opened.status());
      continue;
    }
    free_.push_back(all_.emplace_back(*std::move(opened)).get());
  }
  borrower.lent = free_.back();
  free_.pop_back();
  if (!waiting_.empty() && !opening_ && MayGrow()) {
    waiting_.front()->wake.Post();
    waiting_.pop_front();
  }
  return grows;
}

void OperationPool::TakeBack(Operation& operation) {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) return free_.push_back(&operation);
  waiting_.front()->lent = &operation;
  waiting_.front()->wake.Post();
  waiting_.pop_front();
}

}  // namespace p11bench
