#ifndef P11BENCH_SRC_RUNNER_OPERATION_POOL_H_
#define P11BENCH_SRC_RUNNER_OPERATION_POOL_H_

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/operation.h"

namespace p11bench {

// A paced load has many workers, of which few are busy at once. They share
// operations, each with its session, and add one only when all are taken.
class OperationPool {
 public:
  using Operations = std::vector<std::unique_ptr<Operation>>;
  // Makes the operation with this index. Calls never overlap.
  using Open = std::function<absl::StatusOr<std::unique_ptr<Operation>>(int)>;

  // `operations` has at least one, and grows to `most`.
  OperationPool(Operations& operations, int most, Open open);

  // What one worker drives in place of an operation of its own.
  std::unique_ptr<Operation> NewBorrower();

  // Why it could not grow. For after the load.
  const absl::Status& refusal() const { return refusal_; }

 private:
  class Borrower;

  bool Lend(Borrower& borrower);
  void TakeBack(Operation& operation);
  bool MayGrow() const { return refusal_.ok() && std::ssize(all_) < most_; }

  Operations& all_;
  const Operation& first_;
  const int most_;
  const Open open_;
  std::mutex mutex_;
  std::vector<Operation*> free_;   // The last to come back is warmest.
  std::deque<Borrower*> waiting_;  // First come, first served.
  // One at a time, since hundreds of sessions opened at once can time out.
  bool opening_ = false;
  absl::Status refusal_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUNNER_OPERATION_POOL_H_
