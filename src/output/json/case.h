#ifndef P11BENCH_SRC_OUTPUT_JSON_CASE_H_
#define P11BENCH_SRC_OUTPUT_JSON_CASE_H_

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "src/base/json.h"
#include "src/model/catalogue.h"
#include "src/model/dimensions.h"
#include "src/model/record.h"
#include "src/model/units.h"
#include "src/output/json/migration.h"

namespace p11bench {

// The fields that every entry about a case has, whatever its list.

inline Nanos NanosOf(double micros) {
  Require(micros <= ToMicros(kLargest<Nanos>), "a time is too long");
  return std::llround(micros * kMicrosecond);
}

inline Json WholeIfItIs(double number) {
  return number == std::floor(number) ? Json(std::llround(number))
                                      : Json(number);
}

template <typename Visitor>
void Micros(Visitor& field, const char* key, Nanos& time) {
  double micros = ToMicros(time);
  field.Optional(key, micros);
  if constexpr (Visitor::kReads) time = NanosOf(micros);
}

// A case is known by the storage that it asked for, and shows what it got.
template <typename Visitor>
void StorageFields(Visitor& field, Task& task) {
  constexpr char kAsked[] = "key_storage_asked";
  const bool differs = Visitor::kReads ? field.json.contains(kAsked)
                                       : task.stored_as != KeyStorage::kNone;
  field.Optional("key_storage", differs ? task.stored_as : task.key_storage);
  if (differs) field(kAsked, task.key_storage);
}

void WorkFields(auto& field, Task& task) {
  field("algorithm", task.algorithm);
  Require(FindAlgorithm(task.algorithm) != nullptr,
          "its algorithm is none that this release knows");
  field("operation", task.operation);
  field("key_bits", task.key_bits);
  field("payload_bytes", task.payload_bytes);
}

// A part's own limits, as --slo takes them; "none" if it is held to none.
template <typename Visitor>
void LimitFields(Visitor& field, Task& task) {
  std::vector<std::string> texts;
  texts.reserve(task.slos.size());
  for (const Slo& slo : task.slos)
    texts.push_back(slo == kNoLimit ? "none" : FormatSlo(slo));
  field.Optional("part_slo", texts);
  if constexpr (Visitor::kReads) {
    for (const std::string& text : texts) {
      Require(text == "none" || ParseSlo(text).ok(),
              "part_slo should hold limits such as p90:250ms");
      task.slos.push_back(ParseSlo(text).value_or(kNoLimit));
    }
  }
}

// Each is left out at its default.
void OptionFields(auto& field, Task& task) {
  field.Optional("parameter_set", task.parameter_set);
  ForEachDimension([&](const auto& dimension) {
    if (dimension.json_key != nullptr)
      field.Optional(dimension.json_key, task.*dimension.member,
                     dimension.unset());
  });
  if (std::remove_reference_t<decltype(field)>::kReads || task.hash_chosen)
    field.Optional("oaep_hash", task.oaep_hash);
  StorageFields(field, task);
  Micros(field, "added_rtt_us", task.added_rtt);
  field.Optional("mix_id", task.mix_id);
  field.Optional("mix_setup", task.mix_setup);
  field.Optional("weight", task.weight);
  if (task.weight > 0) field.Derived("weight", WholeIfItIs(task.weight));
  LimitFields(field, task);
}

// The parts of a mix, in its own entry.
Json PartsJson(const std::vector<Task>& parts);
std::vector<Task> PartsFromJson(const Json& json);

template <typename Visitor>
void TaskFields(Visitor& field, CaseId& id) {
  field("source", id.source);
  WorkFields(field, id.task);
  field.Optional("workload", id.workload);
  OptionFields(field, id.task);
  field.Optional("processes", id.processes, 1);
  field.Optional("run", id.run);
  if constexpr (Visitor::kReads) {
    MigrateHash(field.json, id.task);
    id.task.hash_chosen = !id.task.oaep_hash.empty();
  }
  if (!id.task.is_mix()) return;
  if constexpr (Visitor::kReads) {
    id.task.parts = PartsFromJson(field.json.value("parts", Json()));
  } else {
    field.json["parts"] = PartsJson(id.task.parts);
  }
}

void IdentityFields(auto& field, CaseId& id, bool with_level = true) {
  TaskFields(field, id);
  field("load", id.load.kind);
  const bool by_rate = id.load.kind == LoadKind::kRate;
  if (with_level || by_rate) field("concurrency", id.load.concurrency);
  if (with_level && by_rate) field("offered_rate", id.load.rate);
  if (by_rate) field.Defaulted("arrivals", id.load.arrivals);
  Micros(field, "think_us", id.load.think);
}

void Fields(auto& field, Method& method) {
  field.Defaulted("variant", method.variant);
  field.Defaulted("verified", method.verified);
  field.Optional("fallbacks", method.fallbacks);
}

// As KEY_low and KEY_high, each followed by `unit`.
void IntervalFields(auto& field, const std::string& key,
                    const std::optional<Interval>& interval,
                    const char* unit = "") {
  if (!interval) return;
  field.Derived(key + "_low" + unit, interval->low);
  field.Derived(key + "_high" + unit, interval->high);
}

inline void EstimateFields(FieldWriter& field, const std::string& key,
                           const std::optional<Estimate>& estimate,
                           const char* unit = "") {
  if (!estimate) return;
  field(key + unit, estimate->value);
  IntervalFields(field, key, estimate->interval, unit);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_CASE_H_
