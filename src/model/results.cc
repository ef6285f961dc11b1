#include "src/model/results.h"

#include <algorithm>

namespace p11bench {

const Record& Results::Add(Record record) {
  record.family = families_
                      .emplace(record.name,
                               record.family < 0 ? next_family_ : record.family)
                      .first->second;
  next_family_ = std::max(next_family_, record.family + 1);
  const Record& added = records_.emplace_back(std::move(record));
  if (!added.is_aggregate()) repetitions_[added.name].push_back(&added);
  return added;
}

void Results::AddSkipped(Absence absence) {
  skipped_names_.insert(absence.name);
  skipped_.push_back(std::move(absence));
}

void Results::AddFailed(Absence absence) {
  failed_names_.insert(absence.name);
  failed_.push_back(std::move(absence));
}

void Results::Withdraw(const std::string& name) {
  if (Repetitions(name).empty()) return;
  const Record whole = *Repetitions(name).front();
  records_.remove_if([&](const Record& record) {
    CaseId id = record.id;
    if (whole.id.task.operation == kWholeMix) id.task.operation = kWholeMix;
    const bool withdrawn =
        record.search == whole.search && id.Name() == whole.id.Name();
    if (withdrawn) repetitions_.erase(record.name);
    return withdrawn;
  });
}

const std::vector<const Record*>& Results::Repetitions(
    const std::string& name) const {
  static const auto& none = *new std::vector<const Record*>;
  const auto found = repetitions_.find(name);
  return found == repetitions_.end() ? none : found->second;
}

bool Results::IsAggregated(const Record& record) const {
  return !record.is_aggregate() && record.repetitions > 1 &&
         std::ssize(Repetitions(record.name)) == record.repetitions;
}

}  // namespace p11bench
