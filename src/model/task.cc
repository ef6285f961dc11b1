#include "src/model/task.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "src/model/catalogue.h"
#include "src/model/units.h"

namespace p11bench {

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
  add(FindAlgorithm(task.algorithm)->default_payload > 0, "bytes",
      task.payload_bytes);
  add(task.aad_bytes > 0, "aad", task.aad_bytes);
  add(task.documents > 1, "documents", task.documents);
  add(task.fields > 1, "fields", task.fields);
  add(task.population > 0, "population", task.population);
  add(task.chunk_bytes > 0, "chunk", task.chunk_bytes);
  add(task.batch > 1, "batch", task.batch);
  add(task.keys > 1, "keys", task.keys);
  add(task.key_choice != KeyChoice::kUniform, "choice",
      NameOf(task.key_choice));
  add(task.api != Api::kClassic, "api", NameOf(task.api));
  add(task.hash_chosen, "hash", task.oaep_hash);
  add(task.on_token(), "storage", NameOf(task.key_storage));
  add(task.finds_key(), "lookup", NameOf(task.key_lookup));
  add(task.added_rtt > 0, "rtt", FormatDuration(task.added_rtt));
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
