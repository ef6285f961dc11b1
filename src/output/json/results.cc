#include "src/output/json/results.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/groups.h"
#include "src/output/json/case.h"
#include "src/output/json/entries.h"
#include "src/output/json/findings.h"
#include "src/output/json/record.h"

namespace p11bench {

static void Fields(FieldWriter& field, ProbedTask& task) {
  field("name", TaskName(task.id.task));
  TaskFields(field, task.id);
  field("status", task.status);
  if (task.status == ProbedTask::Status::kWorks) Fields(field, task.method);
  field("max_payload_bytes", task.max_payload);
  field.Optional("reason", task.reason);
}

static void Fields(FieldWriter& field, ProbedSource& source) {
  Fields(field, source.entry);
  field("algorithms", source.tasks);
  field.Optional("error", source.error);
}

namespace {

template <typename Entries>
std::vector<std::string> LinesOf(const Entries& entries) {
  std::vector<std::string> lines;
  lines.reserve(entries.size());
  for (const auto& entry : entries) lines.push_back(Dump(ToJson(entry)));
  return lines;
}

template <typename Lines>
void AppendSection(const char* key, const Lines& lines, std::string& text) {
  absl::StrAppend(&text, ",\n  \"", key, "\": [");
  const char* separator = "\n    ";
  for (const auto& line : lines)
    absl::StrAppend(&text, std::exchange(separator, ",\n    "), line);
  text += lines.empty() ? "]" : "\n  ]";
}

Json TokenJson(const SourceInfo& token) {
  Json json = ToJson(token.details);
  json["needs_pin"] = token.needs_secret;
  return json;
}

// What says which case a row is of, and then what kind of row it is.
constexpr const char* kIdentityColumns[] = {
    "source",           "algorithm",     "operation",
    "key_bits",         "payload_bytes", "load",
    "concurrency",      "workload",      "parameter_set",
    "aad_bytes",        "think_us",      "added_rtt_us",
    "processes",        "keys",          "key_choice",
    "chunk_bytes",      "api",           "batch",
    "key_storage",      "key_lookup",    "key_storage_asked",
    "offered_rate",     "arrivals",      "documents",
    "fields",           "population",    "mix_id",
    "weight",           "part_slo",      "mix",
    "mix_setup",        "run_type",      "aggregate_name",
    "repetition_index", "search"};

TextField TextOf(const std::string& key, const Json& value) {
  return {key,
          value.is_string() ? value.get<std::string>()
          : value.is_null() ? ""
                            : Dump(value),
          value.is_string()};
}

std::vector<TextField> TextOf(const Json& object) {
  std::vector<TextField> fields;
  for (const auto& item : object.items())
    fields.push_back(TextOf(item.key(), item.value()));
  return fields;
}

}  // namespace

std::string ResultsJson(const Results& results, const Style& style) {
  std::vector<std::string> context;
  Json context_json = ContextJson(results.context);
  // What has been merged or judged afresh is not one run, to be resumed.
  if (!results.runs.empty()) context_json.erase("plan_digest");
  for (const auto& item : context_json.items())
    context.push_back(absl::StrCat(Dump(item.key()), ": ", Dump(item.value())));
  std::string text = absl::StrCat("{\n  \"context\": {\n    ",
                                  absl::StrJoin(context, ",\n    "), "\n  }");
  if (!results.runs.empty())
    AppendSection(
        "runs",
        Mapped(
            results.runs,
            [](const Context& run) {
              return Dump({{"file", run.file}, {"context", ContextJson(run)}});
            }),
        text);
  std::vector<absl::string_view> listed;
  std::vector<absl::string_view> set_aside;
  std::vector<absl::string_view> peak_runs;
  for (const Record& record : results.records())
    (IsPeakRun(record.search)                                ? peak_runs
     : style.aggregates_only && results.IsAggregated(record) ? set_aside
                                                             : listed)
        .emplace_back(LineOf(record, style));
  // Growing by steps would take a long run's memory several times over.
  size_t bytes = text.size() + 1000;
  for (const Record& record : results.records())
    bytes += record.line.size() + 1000;
  text.reserve(bytes);
  AppendSection("benchmarks", listed, text);
  if (!set_aside.empty()) AppendSection("repetitions", set_aside, text);
  std::vector<absl::string_view> withdrawn;
  for (const Record& record : results.withdrawn())
    withdrawn.emplace_back(LineOf(record, style));
  if (!withdrawn.empty()) AppendSection("withdrawn", withdrawn, text);
  if (!peak_runs.empty()) AppendSection("peak_runs", peak_runs, text);
  if (!results.partials.empty())
    AppendSection("partial", LinesOf(results.partials), text);
  AppendSection("skipped", LinesOf(results.skipped()), text);
  AppendSection("failed", LinesOf(results.failed()), text);
  for (const auto& [key, entries] : FindingsJson(results))
    AppendSection(key.c_str(), Mapped(entries, &Dump), text);
  if (!results.left_on_token.empty())
    AppendSection("left_on_token", LinesOf(results.left_on_token), text);
  for (const auto& [key, json] : results.unknown)
    absl::StrAppend(&text, ",\n  ", Dump(key), ": ", json);
  text += "\n}\n";
  return text;
}

std::string JudgedJson(const Results& results) {
  for (const auto* list : {&results.records(), &results.withdrawn()})
    std::ranges::for_each(*list, &RenewLine);
  return ResultsJson(results, {});
}

std::string JournalLine(const Results& results, size_t records, size_t skipped,
                        size_t failed, const Style& style) {
  std::vector<absl::string_view> lines;
  for (auto record =
           std::prev(results.records().end(), static_cast<ptrdiff_t>(records));
       record != results.records().end(); ++record)
    lines.emplace_back(LineOf(*record, style));
  const auto last = [](const std::vector<Absence>& all, size_t count) {
    return Dump(ToJson(
        std::vector(all.end() - static_cast<ptrdiff_t>(count), all.end())));
  };
  return absl::StrCat(kJournalStart, Dump(RunId(results.context)),
                      R"(,"benchmarks":[)", absl::StrJoin(lines, ","),
                      R"(],"skipped":)", last(results.skipped(), skipped),
                      R"(,"failures":)", last(results.failed(), failed), "}\n");
}

std::string WrongBytesLine(const Results& results) {
  std::vector<Absence> failed = results.failed();
  std::erase_if(failed, std::not_fn(&Absence::has_wrong_bytes));
  return absl::StrCat(kJournalStart, Dump(RunId(results.context)),
                      R"(,"benchmarks":[],"skipped":[],"failed":)",
                      Dump(ToJson(failed)), "}\n");
}

std::optional<std::pair<size_t, std::string>> OutdatedMark(
    const std::string& text) {
  re2::StringPiece value;
  if (!RE2::PartialMatch(text, R"("complete":\s*(true|false))", &value))
    return std::nullopt;
  return std::pair(value.data() - text.data(),
                   std::string("null ", value.size()));
}

absl::Status CheckNotes(const Context& context) {
  Context full = context;
  full.notes.clear();
  full.description.clear();  // The user's own takes its place.
  full.window_scale = 0;
  full.governor = full.plan_digest = full.oaep_hash = "any";
  full.switches["any"];
  full.allows_busy_client = true;
  Json taken = ContextJson(full);
  for (const auto& [key, text] : context.notes) {
    if (!taken.emplace(key, text).second)
      return UsageError("the key ", Quoted(key), " is taken; choose another");
  }
  return absl::OkStatus();
}

std::string ContextOf(absl::string_view file) {
  const Json json = Parse(file);
  return json.contains("context") ? Dump(json["context"]) : "";
}

std::string ProbeJson(const std::vector<ProbedSource>& sources) {
  Json json = {{"sources", ToJson(sources)}};
  for (const ProbedSource& source : sources) {
    if (source.left) json["left_on_token"].push_back(ToJson(*source.left));
  }
  return Indented(json);
}

std::string ProbeJson(const std::vector<SourceInfo>& tokens) {
  Json list = Json::array();
  for (const SourceInfo& token : tokens) list.push_back(TokenJson(token));
  return Indented({{"tokens", list}});
}

std::vector<TextField> TextFields(const SourceEntry& source) {
  Json json = ToJson(source);
  json.erase("start_up_us");  // A run gives it a line of its own.
  return TextOf(json);
}
std::vector<TextField> TextFields(const SourceInfo& token) {
  return TextOf(TokenJson(token));
}

std::vector<TextField> CsvFields(const Record& record, const Style& style) {
  Json row = record.name.empty() ? Json() : Parse(LineOf(record, style));
  std::vector<TextField> fields;
  for (const char* key :
       {"name", "iterations", "real_time", "cpu_time", "time_unit",
        "bytes_per_second", "items_per_second", "latency_mean_us",
        "latency_p50_us", "latency_p90_us", "latency_p99_us", "errors",
        "workers", "verified", "checked_outputs", "upkeep_calls"})
    fields.push_back(TextOf(key, row[key]));
  std::vector<std::string> codes;
  for (const Warning& warning : record.details.warnings)
    codes.push_back(warning.Name());
  fields.push_back(TextOf("latency_lower_bounds",
                          absl::StrJoin(record.details.lower_bounds, " ")));
  fields.push_back(TextOf("warnings", absl::StrJoin(codes, " ")));
  // New columns go last, since scripts may read the others by position.
  if (row["part_slo"].is_array())
    row["part_slo"] =
        absl::StrJoin(row["part_slo"].get<std::vector<std::string>>(), " ");
  for (const char* key : kIdentityColumns)
    fields.push_back(TextOf(key, row[key]));
  return fields;
}

}  // namespace p11bench
