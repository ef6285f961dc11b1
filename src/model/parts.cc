#include "src/model/parts.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "src/model/catalogue.h"

namespace p11bench {

std::vector<Part> PartsOf(const Task& whole) {
  std::vector<Part> parts;
  double total = 0;
  for (const Task& part : whole.parts) total += part.weight;
  for (const Task& part : whole.parts)
    parts.push_back({absl::StrCat(parts.size()), part, part.weight / total});

  const Algorithm* algorithm = FindAlgorithm(whole.algorithm);
  if (algorithm == nullptr || whole.operation != kWholeMix || whole.weight > 0)
    return parts;
  for (const std::string& name : algorithm->parts) {
    parts.push_back({name, whole,
                     algorithm->Has(Algorithm::kSteps)
                         ? 0
                         : 1 / static_cast<double>(algorithm->parts.size())});
    parts.back().task.operation = name;
  }
  return parts;
}

Trial TrialOfPart(Trial trial, const std::string& key) {
  for (const Part& part : PartsOf(trial.id.task)) {
    if (part.key == key) trial.id.task = part.task;
  }
  return trial;
}

std::span<const Task> Ingredients(const Task& task) {
  return task.is_mix() ? std::span(task.parts) : std::span(&task, 1);
}

bool IsStep(const Task& task) {
  return task.operation != kWholeMix &&
         FindAlgorithm(task.algorithm)->Has(Algorithm::kSteps);
}

bool IsPart(const Task& task) {
  return task.weight > 0 || (task.operation != kWholeMix &&
                             !FindAlgorithm(task.algorithm)->parts.empty());
}

std::string KindOf(const Task& task) {
  return task.mix_id.empty() ? task.algorithm : "mix " + task.mix_id;
}

std::string FamilyOf(const CaseId& id) {
  return absl::StrCat(id.source, "/", id.workload, "/", KindOf(id.task), "/",
                      NameOf(id.load.kind), id.load.level());
}

std::string PartName(Task part) {
  part.mix_id.clear();
  return TaskName(part);
}

Slo Loosest(const std::vector<Slo>& slos) {
  return {std::ranges::min(slos, {}, &Slo::percentile).percentile,
          std::ranges::max(slos, {}, &Slo::limit).limit};
}

int64_t ManyKeysOf(const Task& task) {
  int64_t keys = 0;
  for (const Task& each : Ingredients(task))
    keys += each.keys > 1 ? each.keys : 0;
  return keys;
}

Task WithFewKeys(Task task, int64_t most) {
  task.keys = std::min(task.keys, most);
  for (Task& part : task.parts) part.keys = std::min(part.keys, most);
  return task;
}

}  // namespace p11bench
