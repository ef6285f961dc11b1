// The fields of a file's context, and of its entries that are no rows.

#ifndef P11BENCH_SRC_OUTPUT_JSON_ENTRIES_H_
#define P11BENCH_SRC_OUTPUT_JSON_ENTRIES_H_

#include <string>

#include "src/base/text.h"
#include "src/output/json/case.h"
#include "src/output/json/migration.h"

namespace p11bench {

inline constexpr int kSchemaVersion = 1;

template <typename Visitor>
void Fields(Visitor& field, Absence& absence) {
  field("name", absence.name);
  field("source", absence.id.source);
  if (Visitor::kReads ? field.json.contains("algorithm")
                      : !absence.id.task.algorithm.empty())
    IdentityFields(field, absence.id);
  field.Optional("run", absence.id.run);
  field("reason", absence.reason);
  field.Defaulted("cause", absence.cause.kind);
  field.Optional("call", absence.cause.call);
  field.Optional("code", absence.cause.code);
  field.Optional("part", absence.cause.part);
  field.Optional("stopped_in", absence.stopped_in);
  field("repetition_index", absence.repetition);
  if constexpr (Visitor::kReads) MigrateAbsence(field.json, absence);
}

void Fields(auto& field, LeftOnToken& left) {
  field("source", left.source);
  field("reason", left.reason);
  field.Defaulted("label_prefixes", left.tags);
  field.Optional("names", left.names);
  field.Optional("keys_made", left.made);
  field.Optional("keys_destroyed", left.destroyed);
  field.Optional("at_most", left.at_most);
  field.Optional("unmarked", left.unmarked);
  field.Optional("command", left.command);
}

template <typename Visitor>
void Fields(Visitor& field, SourceEntry& source) {
  field("name", source.name);
  field("kind", source.kind);
  field.Defaulted("spec", source.spec);
  field.Optional("given_name", source.given_name);
  field.Optional("run", source.run);
  if constexpr (Visitor::kReads) {
    for (const auto& item : field.json.items()) {
      if (item.value().is_string())
        source.info.details[item.key()] = item.value();
    }
    for (const char* own : {"name", "kind", "spec", "given_name"})
      source.info.details.erase(own);
  }
  for (const auto& [key, text] : source.info.details) field.Derived(key, text);
  field.Optional("in_process", source.in_process);
  field.Optional("service", source.is_service);
  field.Optional("throwaway", source.is_throwaway);
  field.Optional("profiled", source.is_profiled);
  field("hardware", source.info.hardware);
  field("high_availability", source.info.high_availability);
  field.Optional("max_sessions", source.info.max_sessions);
  if constexpr (Visitor::kReads) {
    const Json steps = field.json.value("start_up_us", Json::object());
    for (const auto& step : steps.items())
      FromJson(
          step.value(),
          source.info.start_up.emplace_back(StartUpStep{step.key()}).micros);
  } else {
    for (const auto& [step, micros] : source.info.start_up)
      field.json["start_up_us"][step] = micros;
  }
}

void Fields(auto& field, Context& context) {
  field.Optional("p11bench_version", context.version);
  field.Derived("p11bench_schema", kSchemaVersion);
  field("complete", context.complete);
  field.Optional("dry_run", context.dry_run);
  field.Optional("allow_busy_client", context.allows_busy_client);
  field.Optional("window_scale", context.window_scale, 1.0);
  field.Optional("command", context.command);
  field.Optional("suite", context.suite);
  field.Optional("description", context.description);
  field.Optional("cpu_model", context.cpu_model);
  field.Optional("kernel", context.kernel);
  field.Optional("governor", context.governor);
  field.Optional("usable_cores", context.usable_cores);
  field.Optional("ranks", context.ranks);
  field.Optional("hosts", context.hosts);
  for (const auto& [key, text] : context.notes) field.Derived(key, text);
  field.Optional("plan_digest", context.plan_digest);
  field.Optional("switches", context.switches);
  field("sources", context.sources);
  field.Optional("oaep_hash", context.oaep_hash);
}

inline Json ContextJson(const Context& context) {
  Json json =
      context.verbatim.empty() ? Json::object() : Parse(context.verbatim);
  json.update(ToJson(context));
  return json;
}

// Ties a journal's lines to the results that they continue.
inline std::string RunId(const Context& context) {
  return Digest(Dump(ContextJson(context)["date"]) + context.command)
      .substr(0, 16);
}

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_JSON_ENTRIES_H_
