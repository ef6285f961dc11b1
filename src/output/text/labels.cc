#include "src/output/text/labels.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "src/base/groups.h"
#include "src/model/catalogue.h"
#include "src/model/parts.h"
#include "src/model/units.h"
#include "src/output/text/numbers.h"

namespace p11bench {
namespace {

std::string KeySizeOf(const Task& task) {
  return !task.parameter_set.empty()
             ? task.parameter_set
             : If(task.key_bits > 0, absl::StrCat(task.key_bits, "-bit"));
}

std::string CountOf(int64_t count, const char* noun) {
  return ExactCount(static_cast<double>(count), noun);
}

}  // namespace

std::vector<std::string> WorkWords(const CaseId& id) {
  const Task& task = id.task;
  const bool has_steps =
      FindAlgorithm(task.algorithm)->Has(Algorithm::kSteps) && !IsPart(task);
  const bool by_rate = id.load.kind == LoadKind::kRate;
  return {task.is_mix() ? KindOf(task)
          : has_steps   ? task.algorithm
                        : task.algorithm + " " + task.operation,
          KeySizeOf(task),
          If(task.payload_bytes > 0, SizeText(task.payload_bytes)),
          If(task.chunk_bytes > 0, "chunks of " + SizeText(task.chunk_bytes)),
          If(task.batch > 1,
             "batches of " + Exact(static_cast<double>(task.batch))),
          If(task.aad_bytes > 0, SizeText(task.aad_bytes) + " AAD"),
          If(task.documents > 1 || task.fields > 1,
             CountOf(task.documents, "document") + " of " +
                 CountOf(task.fields, "field")),
          If(task.population > 0, CountOf(task.population, "key") + " kept"),
          If(task.keys > 1, CountOf(task.keys, "key")),
          If(task.key_choice != KeyChoice::kUniform, NameOf(task.key_choice)),
          If(task.weight > 0, "in " + KindOf(task)),
          If(id.load.think > 0, ExactTime(id.load.think) + " think time"),
          If(by_rate, absl::StrCat(NameOf(id.load.arrivals), " arrivals")),
          If(by_rate && id.load.concurrency > 0,
             "at most " + Exact(static_cast<double>(id.load.concurrency)) +
                 " in flight")};
}

std::string WorkLabel(const CaseId& id) {
  return If(!id.workload.empty(), id.workload + ": ") +
         Joined(WorkWords(id), ", ");
}

std::string LevelLabel(LoadKind kind, double level) {
  return kind == LoadKind::kBurst   ? "burst of " + Exact(level)
         : kind == LoadKind::kUsers ? ExactCount(level, "user")
                                    : Exact(level) + "/s offered";
}

std::string SetupLabel(const CaseId& id) {
  const Task& task = id.task;
  return Joined(
      {If(task.on_token(), "token keys"),
       If(task.finds_key(), "per-request lookup"),
       If(task.added_rtt > 0, "+" + ExactTime(task.added_rtt) + " simulated"),
       If(task.hash_chosen, task.oaep_hash),
       If(task.api == Api::kMessage, "message API"),
       If(id.processes > 1, absl::StrCat(id.processes, " processes")),
       If(!task.mix_setup.empty(),
          "its mix with " + absl::StrReplaceAll(task.mix_setup, {{",", " "}}))},
      ", ");
}

std::string SeriesLabel(const CaseId& id) {
  return Joined({id.source, SetupLabel(id)}, ", ");
}

std::string LimitLabel(const Slo& slo) {
  return slo == kNoLimit ? "any latency"
                         : absl::StrCat("p", FormatNumber(slo.percentile),
                                        " ≤ ", ExactTime(slo.limit));
}

std::string MixDefinition(const Task& mix) {
  std::vector<Part> parts = PartsOf(mix);
  std::ranges::stable_sort(parts, {}, [](const Part& part) {
    return std::tuple(-part.share, part.task.algorithm, part.task.operation);
  });
  return absl::StrCat(
      KindOf(mix), " is ",
      Listed(Mapped(parts,
                    [](const Part& part) {
                      const Task& task = part.task;
                      const std::string sizes = Joined(
                          {KeySizeOf(task), If(task.payload_bytes > 0,
                                               SizeText(task.payload_bytes))},
                          " ");
                      return absl::StrFormat(
                          "%.3g%% %s %s%s", 100 * part.share, task.algorithm,
                          task.operation,
                          If(!sizes.empty(), " (" + sizes + ")"));
                    })),
      ".");
}

int64_t CountCases(const std::vector<CaseId>& ids) {
  std::map<std::string, std::set<std::string>> wholes;
  for (const CaseId& id : ids) {
    std::set<std::string>& own = wholes[FamilyOf(id)];
    if (!IsPart(id.task)) own.insert(id.Name());
  }
  int64_t count = 0;
  for (const auto& [family, own] : wholes)
    count += std::max<int64_t>(1, std::ssize(own));
  return count;
}

}  // namespace p11bench
