#ifndef P11BENCH_SRC_OUTPUT_CASE_JSON_H_
#define P11BENCH_SRC_OUTPUT_CASE_JSON_H_

#include <cmath>
#include <optional>
#include <string>

#include "src/base/json.h"
#include "src/model/catalogue.h"
#include "src/model/record.h"

namespace p11bench {

// The fields that every entry about a case has, whatever its list.

inline Nanos NanosOf(double micros) {
  Require(micros <= ToMicros(2 * Histogram::kLongest));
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

void TaskFields(auto& field, CaseId& id) {
  field("source", id.source);
  field("algorithm", id.task.algorithm);
  Require(FindAlgorithm(id.task.algorithm) != nullptr);
  field("operation", id.task.operation);
  field("key_bits", id.task.key_bits);
  field("payload_bytes", id.task.payload_bytes);
  field.Optional("workload", id.workload);
  field.Optional("parameter_set", id.task.parameter_set);
  field.Optional("aad_bytes", id.task.aad_bytes);
  field.Optional("documents", id.task.documents);
  field.Optional("fields", id.task.fields);
  field.Optional("population", id.task.population);
  StorageFields(field, id.task);
  field.Optional("key_lookup", id.task.key_lookup);
  Micros(field, "added_rtt_us", id.task.added_rtt);
  field.Optional("processes", id.processes, 1);
}

void IdentityFields(auto& field, CaseId& id, bool with_level = true) {
  TaskFields(field, id);
  field("load", id.load.kind);
  const bool by_rate = id.load.kind == LoadKind::kRate;
  if (with_level || by_rate) field("concurrency", id.load.concurrency);
  if (with_level && by_rate) field("offered_rate", id.load.rate);
  if (by_rate) field("arrivals", id.load.arrivals);
  Micros(field, "think_us", id.load.think);
}

void Fields(auto& field, Method& method) {
  field("variant", method.variant);
  field("verified", method.verified);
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

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_CASE_JSON_H_
