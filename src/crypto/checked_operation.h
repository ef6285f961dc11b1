// A verified scheme's operations, which check every output that they can.

#ifndef P11BENCH_SRC_CRYPTO_CHECKED_OPERATION_H_
#define P11BENCH_SRC_CRYPTO_CHECKED_OPERATION_H_

#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/operation.h"
#include "src/crypto/deck.h"
#include "src/crypto/primitive.h"
#include "src/crypto/repeats.h"
#include "src/crypto/verification.h"
#include "src/model/task.h"

namespace p11bench {

// Each worker calls it on its own thread.
using OperationFactory =
    std::function<absl::StatusOr<std::unique_ptr<Operation>>(int worker)>;

// With `keys`, a request draws one, and there is a sample for each.

// Workers open the samples in turn and compare each result. Verifiers are
// slipped a forgery now and then.
OperationFactory Consumers(const Task& task,
                           std::shared_ptr<const Scheme> scheme,
                           std::vector<Sample> samples,
                           std::shared_ptr<KeyDeck> keys);

// Workers compare each output with `known_good` if it must be the same, and
// else keep it to open afterwards and add it to `repeats`.
OperationFactory Producers(const Task& task,
                           std::shared_ptr<const Scheme> scheme,
                           std::vector<Sample> known_good,
                           std::shared_ptr<Repeats> repeats,
                           std::shared_ptr<KeyDeck> keys);

// What the two have in common.
class CheckedOperation : public Operation {
 public:
  absl::Status Explain(Outcome outcome) const override {
    return primitive_->Explain(outcome);
  }
  std::vector<Checks> checks() const override { return {checks_}; }

 protected:
  CheckedOperation(std::unique_ptr<Primitive> primitive, int worker,
                   KeyDeck* keys, bool in_process)
      : primitive_(std::move(primitive)),
        keys_(keys),
        hand_(keys != nullptr ? keys->HandFor(worker, !in_process)
                              : Deck::Hand()),
        requests_(worker) {}

  // Whether this request gets a check that costs the source `calls`. They come
  // to one call in 32 requests.
  bool IsSampled(int calls);

  // Runs `upkeep`, and counts its calls if the request is in the window.
  template <typename Upkeep>
  Outcome Counted(Upkeep upkeep) {
    const int64_t before = primitive_->Calls();
    const Outcome outcome = upkeep();
    if (measuring()) checks_.upkeep_calls += primitive_->Calls() - before;
    return outcome;
  }

  Outcome ReleaseAfter(Outcome checked);

  const std::unique_ptr<Primitive> primitive_;
  KeyDeck* const keys_;  // Null for one key.
  Deck::Hand hand_;
  Checks checks_;

 private:
  uint64_t requests_;  // Staggered, or every worker would check its first.
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_CRYPTO_CHECKED_OPERATION_H_
