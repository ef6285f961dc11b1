#include "src/run/loss_count.h"

#include "src/base/errors.h"

namespace p11bench {
namespace {

// One task that crashes a module must not cost the others their turn.
constexpr int kMostLossesOfATask = 3;
constexpr int kMostLossesOfASource = 7;

}  // namespace

absl::Status LossCount::Check(const std::string& task) const {
  if (of_source_.count >= kMostLossesOfASource)
    return Failure(
        "not tried, since the source could no longer be used: it was lost "
        "again and again: ",
        of_source_.last);
  const auto own = by_task_.find(task);
  if (own == by_task_.end() || own->second.count < kMostLossesOfATask)
    return absl::OkStatus();
  return Failure("not tried, since the source was lost ", own->second.count,
                 " times in a row: ", own->second.last);
}

void LossCount::NoteLoss(const std::string& task, const absl::Status& loss) {
  for (Losses* losses : {&of_source_, &by_task_[task]})
    *losses = {losses->count + 1, loss};
}

void LossCount::NoteSuccess(const std::string& task) {
  of_source_ = {};
  by_task_.erase(task);
}

}  // namespace p11bench
