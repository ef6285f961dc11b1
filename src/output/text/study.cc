#include "src/output/text/study.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "src/base/groups.h"
#include "src/base/text.h"
#include "src/judge/ratios.h"
#include "src/model/parts.h"
#include "src/output/text/labels.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

// Three ways to name a work, from the briefest to the fullest.
std::string WorkName(CaseId id, int way) {
  const LoadKind kind = id.load.kind;
  if (way == 0 && id.task.is_mix()) return "the mixed traffic";
  if (way == 0) {
    id.task.payload_bytes = id.task.aad_bytes = 0;
    id.load.kind = LoadKind::kUsers;
  }
  std::vector<std::string> words = WorkWords(id);
  const std::string head = std::exchange(words.front(), "");
  words.push_back(If(way == 2, kind == LoadKind::kBurst   ? "bursts"
                               : kind == LoadKind::kUsers ? "sustained users"
                                                          : "offered rate"));
  words.push_back(id.workload);
  const std::string rest = Joined(words, ", ");
  return head + If(!rest.empty(), " (" + rest + ")");
}

}  // namespace

Study::Study(const Results& judged)
    : results(judged), curves(CurvesOf(judged)) {
  std::map<std::string, const CaseId*> works;
  const auto add = [&](const CaseId& id) {
    if (IsPart(id.task)) return;
    setups_[id.source].insert(SetupLabel(id));
    works[WorkOf(id)] = &id;
  };
  for (const Curve& curve : curves) add(curve.id);
  for (const Capacity& capacity : results.capacities) add(capacity.id);
  for (const Partial& partial : results.partials) add(partial.id);
  for (const int way : {0, 1, 2}) {
    std::map<std::string, std::vector<std::string>> by_name;
    for (const auto& [work, id] : works)
      by_name[WorkName(*id, way)].push_back(work);
    for (const auto& [name, own] : by_name) {
      if (own.size() == 1) works_.emplace(own.front(), name);
    }
  }
}

std::string Study::Who(const CaseId& id) const {
  const std::string setup = SetupLabel(id);
  return id.source + If(!setup.empty() && setups_.contains(id.source) &&
                            setups_.at(id.source).size() > 1,
                        " (" + setup + ")");
}

std::string Study::What(const CaseId& id) const {
  const auto found = works_.find(WorkOf(id));
  return found != works_.end() ? found->second : WorkName(id, 1);
}

std::string Study::Sources(const std::vector<std::string>& sources) const {
  constexpr size_t kMostNamed = 3;
  const auto in_run = [&](const std::string& source) {
    return results.SourceNamed(source).name_in_run();
  };
  const std::vector<std::string> names =
      Mapped(GroupBy(Distinct(sources), in_run),
             [&](const std::vector<std::string>& own) {
               return own.size() == 1 ? own.front() : in_run(own.front());
             });
  return names.size() <= kMostNamed ? Listed(names)
                                    : Counted(std::ssize(names), "source");
}

std::string ForKinds(int64_t count, size_t total, const char* noun) {
  if (total == 1) return "";
  return absl::StrCat(" for ",
                      static_cast<size_t>(count) < total
                          ? absl::StrCat(count, " of ", total)
                      : total == 2 ? "both"
                                   : absl::StrCat("all ", total),
                      " ", noun);
}

std::string RequestAt(const Load& load) {
  if (load.kind != LoadKind::kRate && load.level() == 1)
    return "a single request";
  return (load.kind == LoadKind::kBurst ? "a request in a " : "a request at ") +
         LevelLabel(load.kind, load.level());
}

std::string Served(const Point& point) {
  return RequestsASecond(LargeNumber(ThroughputOf(point), EarnedDigits(point)));
}

}  // namespace p11bench
