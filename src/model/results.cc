#include "src/model/results.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "src/model/parts.h"
#include "src/model/units.h"

namespace p11bench {

std::optional<int64_t> Context::Date() const { return ParseUtc(Value("date")); }

std::string Context::Value(const std::string& key) const {
  for (const auto& [own, value] : values) {
    if (own == key) return value;
  }
  return "";
}

const SourceEntry& Results::SourceNamed(const std::string& name) const {
  static const auto& unknown = *new SourceEntry;
  const auto found =
      std::ranges::find(context.sources, name, &SourceEntry::name);
  return found == context.sources.end() ? unknown : *found;
}

const Record& Results::Add(Record record) {
  NoteMix(record.id.task);
  if (const auto used = record.method.variant.find("operate");
      used != record.method.variant.end())
    visits_use_[record.id.source] =
        used->second.substr(0, used->second.find('/'));
  record.family = families_
                      .emplace(record.name,
                               record.family < 0 ? next_family_ : record.family)
                      .first->second;
  next_family_ = std::max(next_family_, record.family + 1);
  const Record& added = records_.emplace_back(std::move(record));
  if (added.is_aggregate()) return added;
  std::vector<const Record*>& all = repetitions_[added.name];
  // --precision adds repetitions as it goes, even to a case that had ended.
  if (all.size() > 1 && all.back()->repetitions == std::ssize(all) &&
      added.repetitions > std::ssize(all))
    records_.remove_if([&](const Record& each) {
      return each.is_aggregate() && each.name == added.name;
    });
  for (const Record* earlier : all) {
    if (earlier->repetitions >= added.repetitions) break;
    auto& changed = const_cast<Record&>(*earlier);
    changed.repetitions = added.repetitions;
    std::erase_if(changed.details.warnings, [](const Warning& warning) {
      return warning.code == Warning::Code::kImprecise;
    });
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
  if (!absence.has_wrong_bytes()) return;
  NoteMix(absence.id.task);
  std::vector<std::string> algorithms;
  if (const std::string& part = absence.cause.part; !part.empty()) {
    algorithms.push_back(part.substr(0, part.find('/')));
    if (absence.id.task.algorithm == "visit")
      visits_use_[absence.id.source] = algorithms.front();
  } else if (WrongBytesOf(absence.id) == nullptr) {
    // Otherwise it failed for an earlier case's bytes, and is no witness
    // against its other parts.
    for (const Task& task : Ingredients(absence.id.task))
      algorithms.push_back(task.algorithm);
  }
  bool is_news = false;
  for (const std::string& algorithm : algorithms)
    is_news |= wrong_bytes_.try_emplace({absence.id.source, algorithm}, absence)
                   .second;
  if (is_news) Withdraw(absence);
}

void Results::NoteMix(const Task& task) {
  for (const Task& part : task.parts)
    mixed_[task.mix_id].insert(part.algorithm);
}

const Absence* Results::WrongBytesOf(const CaseId& id) const {
  if (wrong_bytes_.empty()) return nullptr;
  std::set<std::string> algorithms;
  if (mixed_.contains(id.task.mix_id)) algorithms = mixed_.at(id.task.mix_id);
  for (const Task& task : Ingredients(id.task))
    algorithms.insert(task.algorithm);
  // Until a row says otherwise, it is the one that a visit tries first.
  if (id.task.algorithm == "visit")
    algorithms.insert(visits_use_.contains(id.source)
                          ? visits_use_.at(id.source)
                          : "aes-gcm");
  for (const std::string& algorithm : algorithms) {
    const auto found = wrong_bytes_.find({id.source, algorithm});
    if (found != wrong_bytes_.end()) return &found->second;
  }
  return nullptr;
}

void Results::Withdraw(const Absence& witness) {
  for (const Partial& partial : partials) NoteMix(partial.id.task);
  std::erase_if(partials, [this](const Partial& partial) {
    return WrongBytesOf(partial.id) != nullptr;
  });
  for (auto next = records_.begin(); next != records_.end();) {
    const auto record = next++;
    if (WrongBytesOf(record->id) == nullptr) continue;
    repetitions_.erase(record->name);
    if (!IsPeakRun(record->search) && failed_names_.insert(record->name).second)
      failed_.push_back(
          {record->name, record->id,
           "withdrawn after " + witness.reason + " (in " + witness.name + ")",
           witness.cause});
    withdrawn_.splice(withdrawn_.end(), records_, record);
  }
}

const std::vector<const Record*>& Results::Repetitions(
    const std::string& name) const {
  static const auto& none = *new std::vector<const Record*>;
  const auto found = repetitions_.find(name);
  return found == repetitions_.end() ? none : found->second;
}

std::vector<Point> Results::CasesOf(const std::string& sweep_name) const {
  const std::string start = sweep_name + ":";
  std::vector<Point> cases;
  for (auto each = repetitions_.lower_bound(start);
       each != repetitions_.end() && each->first.starts_with(start); ++each)
    cases.push_back(each->second);
  return cases;
}

bool Results::IsAggregated(const Record& record) const {
  return !record.is_aggregate() && record.repetitions > 1 &&
         std::ssize(Repetitions(record.name)) == record.repetitions;
}

}  // namespace p11bench
