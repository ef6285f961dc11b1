#ifndef P11BENCH_SRC_RUN_LOSS_COUNT_H_
#define P11BENCH_SRC_RUN_LOSS_COUNT_H_

#include <map>
#include <string>

#include "absl/status/status.h"

namespace p11bench {

// Counts how often in a row a source is lost, and knows when to give up.
class LossCount {
 public:
  // Why the task is not worth another try, or OK.
  absl::Status Check(const std::string& task) const;

  void NoteLoss(const std::string& task, const absl::Status& loss);
  void NoteSuccess(const std::string& task);

 private:
  struct Losses {
    int count = 0;
    absl::Status last;
  };

  Losses of_source_;
  std::map<std::string, Losses> by_task_;
};

}  // namespace p11bench

#endif  // P11BENCH_SRC_RUN_LOSS_COUNT_H_
