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
  if (added.is_aggregate()) return added;
  std::vector<const Record*>& all = repetitions_[added.name];
  // --precision adds repetitions as it goes.
  for (const Record* earlier : all) {
    if (earlier->repetitions >= added.repetitions) break;
    const_cast<Record*>(earlier)->repetitions = added.repetitions;
    earlier->line.clear();
  }
  all.push_back(&added);
  return added;
}

void Results::AddSkipped(Absence absence) {
  skipped_names_.insert(absence.name);
  skipped_.push_back(std::move(absence));
}

void Results::AddFailed(Absence absence) {
  failed_names_.insert(absence.name);
  failed_.push_back(absence);
  if (absence.has_wrong_bytes() &&
      wrong_bytes_
          .try_emplace({absence.id.source, absence.id.task.algorithm}, absence)
          .second)
    Withdraw(absence);
}

const Absence* Results::WrongBytesOf(const CaseId& id) const {
  const auto found = wrong_bytes_.find({id.source, id.task.algorithm});
  return found == wrong_bytes_.end() ? nullptr : &found->second;
}

void Results::Withdraw(const Absence& cause) {
  std::erase_if(partials, [this](const Partial& partial) {
    return WrongBytesOf(partial.id) != nullptr;
  });
  for (auto next = records_.begin(); next != records_.end();) {
    const auto record = next++;
    if (WrongBytesOf(record->id) == nullptr) continue;
    repetitions_.erase(record->name);
    if (failed_names_.insert(record->name).second)
      failed_.push_back(
          {record->name, record->id,
           "withdrawn after " + cause.reason + " (in " + cause.name + ")"});
    withdrawn_.splice(withdrawn_.end(), records_, record);
  }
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
