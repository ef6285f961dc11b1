#include "src/output/json/results.h"

#include <functional>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "src/base/errors.h"
#include "src/base/json.h"
#include "src/base/text.h"
#include "src/model/units.h"
#include "src/output/json/case.h"
#include "src/output/json/migration.h"
#include "src/output/json/record.h"
#include "src/output/text/bottlenecks.h"
#include "src/output/text/capacity.h"

namespace p11bench {

constexpr int kSchemaVersion = 1;

static void EstimateFields(FieldWriter& field, const std::string& key,
                           const std::optional<Estimate>& estimate,
                           const char* unit = "") {
  if (!estimate) return;
  field(key + unit, estimate->value);
  IntervalFields(field, key, estimate->interval, unit);
}

template <typename Visitor>
static void Fields(Visitor& field, Absence& absence) {
  field("name", absence.name);
  field("source", absence.id.source);
  if (Visitor::kReads || !absence.id.task.algorithm.empty())
    IdentityFields(field, absence.id);
  field("reason", absence.reason);
  if (Visitor::kReads && !field.json.contains("cause")) {
    absence.cause = CauseFromReason(absence.reason);
  } else {
    field("cause", absence.cause.kind);
    field.Optional("call", absence.cause.call);
    field.Optional("code", absence.cause.code);
    field.Optional("part", absence.cause.part);
  }
  field("repetition_index", absence.repetition);
}

static void Fields(auto& field, LeftOnToken& left) {
  field("source", left.source);
  field("reason", left.reason);
  field("label_prefixes", left.tags);
  field.Optional("names", left.names);
  field.Optional("keys_made", left.made);
  field.Optional("keys_destroyed", left.destroyed);
  field.Optional("at_most", left.at_most);
  field.Optional("unmarked", left.unmarked);
  field.Optional("command", left.command);
}

static void Fields(FieldWriter& field, Capacity::LoadVerdict& load) {
  field("level", WholeIfItIs(load.level));
  field("verdict", load.verdict);
}

static void Fields(FieldWriter& field, Capacity& capacity) {
  field("name", capacity.id.SweepName());
  IdentityFields(field, capacity.id, /*with_level=*/false);
  if (capacity.slo != kNoLimit) field("slo", FormatSlo(capacity.slo));
  field("met", capacity.met);
  field("searched", capacity.searched);
  if (capacity.met) {
    field("items_per_second", capacity.items_per_second);
    if (capacity.id.load.kind == LoadKind::kRate) {
      field("max_rate", capacity.max_level);
    } else if (!capacity.users_were_held) {
      field("max_concurrency", WholeIfItIs(capacity.max_level));
    }
  }
  field("items_per_second_high", capacity.items_per_second_high);
  if (capacity.failed_level)
    field("failed_level", WholeIfItIs(*capacity.failed_level));
  field.Optional("failed_part", capacity.failed_part);
  field("certainty", capacity.certainty);
  field("limited_by", capacity.limited_by);
  field.Optional("note", capacity.note);
  field.Optional("outages", capacity.outages);
  field("loads", capacity.loads);
  const Goals& goals = capacity.goals;
  field("required_rate", goals.required_rate);
  if (goals.required_rate)
    field("required_rate_met",
          capacity.required_rate_verdict == RateVerdict::kMet);
  field("required_rate_verdict", capacity.required_rate_verdict);
  if (goals.required_rate) {
    field("headroom", goals.headroom);
    field("spares", goals.spares);
    field("units_needed", capacity.units_needed);
    field.Optional("fewer_units_may_do", capacity.fewer_units_may_do);
    field("sizing", SizingText(capacity));
  }
  field("per_person_rate", goals.per_person_rate);
  field("people_supported", capacity.people_supported);
}

static void Fields(FieldWriter& field, Ratio& ratio) {
  field("baseline", ratio.baseline.source);
  field("baseline_name", ratio.baseline.Name());
  field("ratio", ratio.value);
  IntervalFields(field, "ratio", ratio.interval);
  field("verdict", ratio.verdict());
  EstimateFields(field, "added_time", ratio.added_time, "_us");
  field.Optional("no_interval", ratio.no_interval);
  field.Optional("withheld", ratio.withheld);
  field.Optional("variants_differ", ratio.variants_differ);
  field.Optional("client_busy", ratio.client_busy);
}

static void Fields(FieldWriter& field, Comparison& comparison) {
  field("name", comparison.id.Name());
  IdentityFields(field, comparison.id);
  Fields(field, comparison.ratio);
}

static void Fields(FieldWriter& field, Peak& peak) {
  field("name", peak.id.Name());
  IdentityFields(field, peak.id);
  field("items_per_second", peak.items_per_second);
  field.Optional("measured_again", peak.measured_again);
  field("lightest_latency_us", peak.lightest_latency);
  field.Optional("latency_is_lower_bound", peak.latency_is_lower_bound);
  if (peak.ratio) Fields(field, *peak.ratio);
  if (!peak.latency) return;
  EstimateFields(field, "latency_ratio", peak.latency->ratio);
  EstimateFields(field, "added_latency", peak.latency->added, "_us");
}

static void Fields(FieldWriter& field, Bottleneck& bottleneck) {
  field("name", bottleneck.id.Name());
  IdentityFields(field, bottleneck.id);
  field("hsm", bottleneck.hsm.source);
  field("hsm_name", bottleneck.hsm.Name());
  if (bottleneck.slo != kNoLimit) field("slo", FormatSlo(bottleneck.slo));
  EstimateFields(field, "added_latency", bottleneck.added_latency, "_us");
  field("items_per_second", bottleneck.service_ceiling.items_per_second);
  field("items_per_second_high", bottleneck.service_ceiling.high);
  field("hsm_items_per_second", bottleneck.hsm_ceiling.items_per_second);
  field("hsm_items_per_second_high", bottleneck.hsm_ceiling.high);
  field("gives_out_first", bottleneck.gives_out);
  field("depends_on_setup", bottleneck.depends_on_setup);
  field("summary", BottleneckText(bottleneck));
}

template <typename Visitor>
static void Fields(Visitor& field, SourceEntry& source) {
  field("name", source.name);
  field("kind", source.kind);
  field("spec", source.spec);
  if constexpr (Visitor::kReads) {
    for (const auto& item : field.json.items()) {
      if (item.value().is_string())
        source.info.details[item.key()] = item.value();
    }
  }
  for (const auto& [key, text] : source.info.details) field.Derived(key, text);
  field.Optional("in_process", source.in_process);
  field.Optional("service", source.is_service);
  field("hardware", source.info.hardware);
  field("high_availability", source.info.high_availability);
  field.Optional("max_sessions", source.info.max_sessions);
  if constexpr (Visitor::kReads) {
    const Json steps = field.json.value("start_up_us", Json::object());
    for (const auto& step : steps.items())
      source.info.start_up.push_back({step.key(), step.value()});
  } else {
    for (const auto& [step, micros] : source.info.start_up)
      field.json["start_up_us"][step] = micros;
  }
}

static void Fields(auto& field, Context& context) {
  field.Optional("p11bench_version", context.version);
  field.Derived("p11bench_schema", kSchemaVersion);
  field("complete", context.complete);
  field.Optional("dry_run", context.dry_run);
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

Json ContextJson(const Context& context) {
  Json json =
      context.verbatim.empty() ? Json::object() : Parse(context.verbatim);
  json.update(ToJson(context));
  return json;
}

// Ties a journal's lines to the results that they continue.
std::string RunId(const Context& context) {
  return Digest(Dump(ContextJson(context)["date"]) + context.command)
      .substr(0, 16);
}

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

void AddEntries(const Json& json, Results& results, bool may_repeat) {
  std::vector<Record> records;
  std::vector<Record> peak_runs;
  std::vector<Absence> skipped;
  FieldReader field{json};
  if (json.contains("repetitions")) field("repetitions", records);
  field("benchmarks", records);
  field.Optional("peak_runs", peak_runs);
  field("skipped", skipped);
  // A kill between saving the file and emptying the journal leaves both.
  const auto last = std::find_if_not(records.rbegin(), records.rend(),
                                     std::mem_fn(&Record::is_aggregate));
  if (may_repeat && last != records.rend() &&
      last->details.repetition != std::ssize(results.Repetitions(last->name)))
    return;
  std::ranges::move(peak_runs, std::back_inserter(records));
  // A peak run that lost its partner is measured again with it.
  std::vector<bool> dropped;
  dropped.reserve(records.size());
  for (const Record& record : records)
    dropped.push_back(record.details.errors == 0 &&
                      IsLonePeakRun(record, records));
  for (size_t index = 0; index < records.size(); ++index) {
    if (!dropped[index]) results.Add(std::move(records[index]));
  }
  for (Absence& absence : skipped) {
    if (!results.IsSkipped(absence.name))
      results.AddSkipped(std::move(absence));
  }
}

// Other failures are dropped, so that their cases are tried again.
void AddWrongBytes(const Json& file, Results& results) {
  std::vector<Record> withdrawn;
  FieldReader{file}.Optional("withdrawn", withdrawn);
  for (Record& record : withdrawn) results.AddWithdrawn(std::move(record));
  for (const Json& entry : file.value("failed", Json::array())) {
    if (!entry.contains("algorithm")) continue;
    Absence absence;
    FromJson(entry, absence);
    if (absence.has_wrong_bytes() && !results.IsFailed(absence.name))
      results.AddFailed(std::move(absence));
  }
}

Json TokenJson(const SourceInfo& token) {
  Json json = ToJson(token.details);
  json["needs_pin"] = token.needs_secret;
  return json;
}

std::string Indented(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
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
  const Json context_json = ContextJson(results.context);
  for (const auto& item : context_json.items())
    context.push_back(absl::StrCat(Dump(item.key()), ": ", Dump(item.value())));
  std::string text = absl::StrCat("{\n  \"context\": {\n    ",
                                  absl::StrJoin(context, ",\n    "), "\n  }");
  std::vector<absl::string_view> listed;
  std::vector<absl::string_view> set_aside;
  std::vector<absl::string_view> peak_runs;
  for (const Record& record : results.records())
    (record.search == SearchRole::kPeak                      ? peak_runs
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
  AppendSection("capacity", LinesOf(results.capacities), text);
  AppendSection("comparisons", LinesOf(results.comparisons), text);
  AppendSection("peaks", LinesOf(results.peaks), text);
  if (!results.bottlenecks.empty())
    AppendSection("bottlenecks", LinesOf(results.bottlenecks), text);
  if (!results.left_on_token.empty())
    AppendSection("left_on_token", LinesOf(results.left_on_token), text);
  text += "\n}\n";
  return text;
}

std::string JournalLine(const Results& results, size_t records, size_t skipped,
                        const Style& style) {
  std::vector<absl::string_view> lines;
  for (auto record =
           std::prev(results.records().end(), static_cast<ptrdiff_t>(records));
       record != results.records().end(); ++record)
    lines.emplace_back(LineOf(*record, style));
  const std::vector<Absence> absences(
      results.skipped().end() - static_cast<ptrdiff_t>(skipped),
      results.skipped().end());
  return absl::StrCat(kJournalStart, Dump(RunId(results.context)),
                      R"(,"benchmarks":[)", absl::StrJoin(lines, ","),
                      R"(],"skipped":)", Dump(ToJson(absences)), "}\n");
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

absl::StatusOr<Results> ParseResults(absl::string_view text,
                                     absl::string_view journal) {
  Json file = Parse(DecodeTextFile(text));
  if (file.is_discarded()) return UsageError("it is not valid JSON");
  if (!file.contains("context") || !file["context"].contains("p11bench_schema"))
    return UsageError("it is not a p11bench results file");
  if (file["context"]["p11bench_schema"] != kSchemaVersion)
    return UsageError("a newer p11bench wrote it");
  try {
    Results results;
    bool lacks_wrong_bytes =
        file["context"].value("complete", Json(false)).is_null();
    if (lacks_wrong_bytes) file["context"]["complete"] = false;
    FieldReader{file}("context", results.context);
    results.context.verbatim = Dump(file["context"]);
    AddEntries(file, results, /*may_repeat=*/false);
    const std::string run = RunId(results.context);
    for (const absl::string_view line : absl::StrSplit(journal, '\n')) {
      // A kill or a full disk can tear a line; its case is measured again.
      const Json entries = Parse(line);
      if (!entries.is_object() || entries.value("p11bench_journal", "") != run)
        continue;
      AddEntries(entries, results, /*may_repeat=*/true);
      for (const Json& failure : entries.value("failed", Json::array())) {
        file["failed"].push_back(failure);
        lacks_wrong_bytes = false;
      }
    }
    if (lacks_wrong_bytes)
      return UsageError(
          "its run found wrong bytes and could not save that, so some of its "
          "rows are void; choose another --out");
    if (file.contains("partial"))
      FieldReader{file}("partial", results.partials);
    AddWrongBytes(file, results);
    if (file.contains("left_on_token"))
      FieldReader{file}("left_on_token", results.left_on_token);
    return results;
  } catch (const std::exception& error) {
    return UsageError("it is damaged (", Printable(error.what()), ")");
  }
}

absl::Status CheckNotes(const Context& context) {
  Context full = context;
  full.notes.clear();
  full.description.clear();  // The user's own takes its place.
  full.window_scale = 0;
  full.governor = full.plan_digest = full.oaep_hash = "any";
  full.switches["any"];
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
    codes.emplace_back(NameOf(warning.code));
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
