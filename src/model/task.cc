#include "src/model/task.h"

#include <algorithm>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "src/model/catalogue.h"
#include "src/model/dimensions.h"
#include "src/model/units.h"

namespace p11bench {

namespace {

// Empty for a value that a name leaves out.
template <typename T>
std::string NamedValue(const Task& task, const Algorithm& algorithm,
                       const Dimension<T>& dimension) {
  const T& value = task.*dimension.member;
  if constexpr (std::is_enum_v<T>) {
    return value == dimension.usual ? "" : NameOf(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return task.hash_chosen ? value : "";
  } else if (dimension.member == &Task::payload_bytes ||
             dimension.member == &Task::population) {
    return dimension.applies_to(algorithm) ? absl::StrCat(value) : "";
  } else if (value <= dimension.usual) {
    return "";
  } else {
    return dimension.member == &Task::added_rtt ? FormatDuration(value)
                                                : absl::StrCat(value);
  }
}

}  // namespace

bool Task::Consumes() const {
  return operation != FindAlgorithm(algorithm)->operations.front();
}

bool Task::NeedsOnlyPublicKey() const {
  const Algorithm& found = *FindAlgorithm(algorithm);
  return found.Has(Algorithm::kKeyPair) &&
         Consumes() == found.Has(Algorithm::kSignature);
}

bool Task::LogsIn() const {
  return FindAlgorithm(algorithm)->Has(Algorithm::kLogsIn);
}

int64_t Task::BytesPerRequest() const {
  return payload_bytes * (documents == 0 ? batch : documents * fields);
}

int64_t Task::InputBytes() const {
  constexpr int64_t kFitsCache = int64_t{256} << 10;
  return is_streamed()
             ? std::max<int64_t>(1, kFitsCache / chunk_bytes) * chunk_bytes
             : payload_bytes * batch;
}

std::string TaskName(const Task& task) {
  std::string name = absl::StrCat(task.algorithm, "/", task.operation);
  const auto add = [&](bool applies, const char* key,
                       const absl::AlphaNum& value) {
    if (applies) absl::StrAppend(&name, "/", key, ":", value);
  };
  add(task.is_mix(), "id", task.mix_id);
  add(task.key_bits > 0, "bits", task.key_bits);
  add(!task.parameter_set.empty(), "set", task.parameter_set);
  const Algorithm& algorithm = *FindAlgorithm(task.algorithm);
  ForEachDimension([&](const auto& dimension) {
    const std::string value = NamedValue(task, algorithm, dimension);
    add(!value.empty(), dimension.label, value);
  });
  add(!task.is_mix() && !task.mix_id.empty(), "mix",
      task.mix_id + (task.mix_setup.empty() ? "" : ",") + task.mix_setup);
  return name;
}

std::string CaseId::SweepName() const {
  constexpr int64_t kDefaultInFlight = 1000;
  std::string name = absl::StrCat(source, "/", TaskName(task));
  if (processes > 1) absl::StrAppend(&name, "/processes:", processes);
  if (!workload.empty()) absl::StrAppend(&name, "/workload:", workload);
  if (load.think > 0)
    absl::StrAppend(&name, "/think:", FormatDuration(load.think));
  if (load.poisson()) absl::StrAppend(&name, "/arrivals:poisson");
  if (load.kind == LoadKind::kRate && load.concurrency != kDefaultInFlight) {
    absl::StrAppend(&name, "/in_flight:", load.concurrency);
  }
  return absl::StrCat(name, "/", NameOf(load.kind));
}

std::string CaseId::Name() const {
  return absl::StrCat(SweepName(), ":", FormatNumber(load.level()));
}

}  // namespace p11bench
